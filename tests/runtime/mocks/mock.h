/* A driver with no GPU behind it. hip.c and cuda.c give it the vendors' names and rules.
 *
 * It aborts on any call that a real driver would refuse or mishandle, and at exit if anything is still held.
 * It runs one kernel, synthetic.py's axpy, and only records the others.
 *
 *   MOCK_DEVICES  the devices' chips, between commas
 *   MOCK_LOG      a file that gets a line for each load, compile and launch */
#ifndef MOCK_H
#define MOCK_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef _WIN32
#define MOCK_API __declspec(dllexport)
#else
#define MOCK_API __attribute__((visibility("default")))
#endif
/* NOLINTNEXTLINE(bugprone-macro-parentheses): `name` is being declared */
#define MOCK_ALIAS(name, twin) MOCK_API extern __typeof__(twin) name __attribute__((alias(#twin)))

enum {
    MOCK_MAX_LAUNCHES = 16,
    MOCK_MAX_ARGS = 192,
    MOCK_MAX_CONTEXTS = 8,
    MOCK_UNITS = 10,
    MOCK_FAILURE = 999
};

typedef struct mock_function mock_function;

typedef struct mock_launch {
    const mock_function *function;
    const char *symbol;
    unsigned grid[3], block, dynamic_lds;
    void *stream;
    uint64_t args[MOCK_MAX_ARGS]; /* copied, as a graph's node does */
} mock_launch;

/* All that a test may read or set belongs to one thread, so the mock adds no order between threads. */
typedef struct mock_thread {
    int hip_device;
    int hip_error; /* stays until hipGetLastError reads it, as in HIP 7 */
    void *contexts[MOCK_MAX_CONTEXTS];
    int context_depth;
    bool capturing;          /* launches are recorded and not run, and most other calls are faults */
    bool copy_pending;       /* a copy to the device has only been staged */
    void *foreign_stream;    /* belongs to another device */
    int calls_until_failure; /* 0 is never */
    int launch_count;
    mock_launch launches[MOCK_MAX_LAUNCHES]; /* the first ones */
} mock_thread;

MOCK_API mock_thread *mock_this_thread(void);
MOCK_API void mock_replay(const mock_launch *launch);
/* Modules, buffers and contexts. */
MOCK_API int mock_held(void);

/* For the vendors' files */

#define REQUIRE(condition) ((condition) ? (void)0 : mock_fault(__func__, #condition))
_Noreturn void mock_fault(const char *call, const char *condition);
__attribute__((format(printf, 1, 2))) void mock_log(const char *format, ...);

void mock_hold(int change);
/* Whether this is the call that the test wants to fail. */
bool mock_fails(void);
int mock_device_count(void);
/* With its features, as in gfx942:xnack-. */
void mock_chip(int device, char *name, size_t capacity);

/* `device` is the current one. */
int mock_load(int device, void **out, const void *image);
int mock_unload(int device, void *handle);
int mock_find(int device, void **out, void *handle, const char *symbol, unsigned lds_limit);
/* The device that the function was loaded on. */
int mock_owner(const mock_function *function);
/* For dynamic LDS. A synthetic kernel's static LDS takes 256 bytes of the device's limit. */
unsigned mock_lds_limit(const mock_function *function);
int mock_allow_lds(void *function, unsigned bytes);
int mock_queue(int device, mock_launch launch, void **params, void **extra);
int mock_alloc(int device, void **pointer, size_t bytes);
int mock_free(int device, void *pointer);
int mock_copy(int device, void *to, const void *from, size_t bytes, bool to_device);
int mock_sync(void);

#endif
