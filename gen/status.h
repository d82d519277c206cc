/* How the generator and the commands report failure. */
#ifndef GEN_STATUS_H
#define GEN_STATUS_H

/* The values are the program's exit statuses. */
typedef enum gen_status {
    GEN_OK = 0,
    GEN_TEST_FAILED = 1,
    GEN_BAD_INPUT = 2,
    GEN_MISSING = 3, /* a device, compiler or library */
    GEN_FAILED = 4   /* a compile, launch or write */
} gen_status;

typedef struct gen_error {
    char message[8192];
} gen_error;

/* Leaves the message in `err` and returns `status`. */
gen_status gen_fail(gen_error *err, gen_status status, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Returns its argument, or ends the program if an allocation gave NULL. */
void *gen_allocated(void *pointer) __attribute__((returns_nonnull));

/* printf into new memory, which the caller frees. */
char *gen_format(const char *format, ...) __attribute__((format(printf, 1, 2), returns_nonnull));

#endif
