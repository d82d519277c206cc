/* Every element type and weight format that a signature can name, read and written as doubles.
 *
 * The wsr_ library serves generated tests and benchmarks, and is no stable interface. Link it with
 * -pthread -lm. */
#ifndef WAVESMITH_TYPES_H
#define WAVESMITH_TYPES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct wsr_type wsr_type;
struct wsr_type {
    const char *name;
    int values, bytes; /* of a block; a plain type's block is one value */
    double rounding;   /* a float type's largest relative rounding error */
    void (*decode)(const uint8_t *block, double *values);
    /* Rounds to nearest even. Block formats have none. */
    void (*encode)(uint8_t *element, double value);
    /* Turns a block of random bits into finite values of about that root mean square. Plain types have none,
     * nor have codes of which every pattern is finite. */
    void (*tame)(const wsr_type *type, uint8_t *block, double rms, uint64_t noise);
    struct {
        int scale_at, min_at; /* bytes into the block */
        double min_per_scale; /* the minimum that centres the values on 0, or 0 where there is none */
        double rms;           /* of random quants under a scale of 1 */
    } layout;
    /* How the tensors NAME_scale, NAME_zero and NAME_global go with a matrix NAME of this type. `decode`
     * gives the codes without them. */
    struct {
        int square;   /* the side of the squares that share a scale. With 0, groups divide each row equally */
        bool per_row; /* whether the scales are [experts, rows] */
        double zero;  /* taken from each code where there is no plane of zeros */
        /* Where scales are bytes: a byte's value, and a random byte of about that size. */
        double (*read_scale)(uint8_t byte);
        uint8_t (*draw_scale)(double size, uint64_t noise);
        double rms_before_global; /* where the scales' range asks for one */
    } planes;
};

/* NULL for an unknown name. */
const wsr_type *wsr_type_named(const char *name);

/* `count` is a multiple of the block's values, and `data` may have any alignment. */
size_t wsr_bytes(const wsr_type *type, int64_t count);
void wsr_decode(const wsr_type *type, const void *data, int64_t count, double *values);
void wsr_encode(const wsr_type *type, void *data, int64_t count, const double *values);
/* The nearest value that a plain type holds. */
double wsr_round(const wsr_type *type, double value);

#endif
