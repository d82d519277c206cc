/* The table that a back end fills. hip and cuda are in the runtime; sim is a library of its own. */
#ifndef WS_BACKEND_H
#define WS_BACKEND_H

#include "wavesmith.h"

typedef struct ws_compile_job {
    const char *source;
    const char *flags; /* options between spaces, less the chip's */
    const char *chip;
    const char *const *symbols; /* the source's kernels */
    size_t symbol_count;
} ws_compile_job;

typedef struct ws_dispatch {
    void *function;
    uint32_t grid[3]; /* in blocks */
    uint32_t block, dynamic_lds;
    void *stream;
    void **params; /* a pointer to each argument */
} ws_dispatch;

/* `err` may be NULL everywhere. */
typedef struct ws_backend {
    const char *name;
    int nvidia;    /* takes a build's NVIDIA flags, not its AMD ones */
    int simulated; /* runs sources, never code objects */
    ws_status (*count)(int *count, ws_error *err);
    /* `which` is what follows the colon. Fills all of `info` but its size and name. A wave of 0 means that
     * the chip's wave size is whatever the bundle's source for it says. */
    ws_status (*open)(const char *which, void **device, ws_device_info *info, ws_error *err);
    void (*close)(void *device);
    /* Text that changes whenever the compiler's output may. */
    ws_status (*compiler_id)(void *device, char *id, size_t capacity, ws_error *err);
    /* The caller frees `image`. */
    ws_status (*compile)(void *device, const ws_compile_job *job, void **image, size_t *size, ws_error *err);
    /* `image` stays valid until `unload`. */
    ws_status (*load)(void *device, const void *image, size_t size, uint32_t wave, void **module,
                      ws_error *err);
    void (*unload)(void *device, void *module);
    ws_status (*function)(void *device, void *module, const char *symbol, uint32_t dynamic_lds,
                          void **function, ws_error *err);
    ws_status (*launch)(void *device, const ws_dispatch *dispatch, ws_error *err);
    ws_status (*alloc)(void *device, size_t bytes, void **out, ws_error *err);
    void (*free)(void *device, void *pointer);
    ws_status (*copy)(void *device, void *to, const void *from, size_t bytes, ws_direction direction,
                      ws_error *err);
    ws_status (*sync)(void *device, void *stream, ws_error *err);
} ws_backend;

/* What libwavesmith_sim.so exports. */
WS_API extern const ws_backend ws_sim_backend;

#endif
