/* What the hip and cuda back ends share. The two drivers have the same calls under different names, and
 * differ in how a device is described and made current. */
#ifndef WS_GPU_H
#define WS_GPU_H

#include "library.h"
#include "rtc.h"

typedef struct ws_gpu ws_gpu;

/* Each returns the driver's own code, 0 for success. */
typedef struct ws_gpu_vendor {
    const char *name;
    ws_library library;
    const ws_symbol *symbols; /* offsets into the vendor's struct, which starts with a ws_gpu */
    size_t size;              /* of that struct */
    ws_rtc_kind compiler;
    /* May be NULL. Refuses an open library that is too old, before any other call. */
    ws_status (*check_version)(void *library, ws_error *err);
    const char *(*error_text)(const ws_gpu *gpu, int code);
    /* May be NULL. Follows each failed call, so that the caller's own checks do not meet that failure. */
    void (*clear_error)(const ws_gpu *gpu);
    int (*attach)(ws_gpu *gpu, ws_device_info *info);
    void (*detach)(ws_gpu *gpu); /* may be NULL */
    /* Makes the device current on this thread. `*undo` stays WS_GPU_UNCHANGED if it already was. */
    int (*enter)(const ws_gpu *gpu, int *undo);
    void (*leave)(const ws_gpu *gpu, int undo);
    int (*copy)(const ws_gpu *gpu, void *to, const void *from, size_t bytes, ws_direction direction);
    int (*allow_lds)(const ws_gpu *gpu, void *function, uint32_t bytes);
} ws_gpu_vendor;

enum { WS_GPU_UNCHANGED = -1 };

struct ws_gpu {
    const ws_gpu_vendor *vendor;
    void *library;
    int index, count;
    int (*init)(unsigned flags);
    int (*count_devices)(int *count);
    int (*attribute)(int *value, int attribute, int device);
    int (*load)(void **module, const void *image);
    int (*unload)(void *module);
    int (*function)(void **function, void *module, const char *symbol);
    int (*launch)(void *function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,
                  unsigned block_y, unsigned block_z, unsigned dynamic_lds, void *stream, void **params,
                  void **extra);
    int (*alloc)(void **pointer, size_t bytes);
    int (*free)(void *pointer);
    int (*sync)(void *stream);
};

ws_status ws_gpu_count(ws_gpu *blank, const ws_gpu_vendor *vendor, int *count, ws_error *err);
ws_status ws_gpu_open(const ws_gpu_vendor *vendor, const char *which, void **device, ws_device_info *info,
                      ws_error *err);

/* The rest of a ws_backend. */
void ws_gpu_close(void *device);
ws_status ws_gpu_compiler_id(void *device, char *id, size_t capacity, ws_error *err);
ws_status ws_gpu_compile(void *device, const ws_compile_job *job, void **image, size_t *size, ws_error *err);
ws_status ws_gpu_load(void *device, const void *image, size_t size, uint32_t wave, void **module,
                      ws_error *err);
void ws_gpu_unload(void *device, void *module);
ws_status ws_gpu_function(void *device, void *module, const char *symbol, uint32_t dynamic_lds,
                          void **function, ws_error *err);
ws_status ws_gpu_launch(void *device, const ws_dispatch *dispatch, ws_error *err);
ws_status ws_gpu_alloc(void *device, size_t bytes, void **out, ws_error *err);
void ws_gpu_free(void *device, void *pointer);
ws_status ws_gpu_copy(void *device, void *to, const void *from, size_t bytes, ws_direction direction,
                      ws_error *err);
ws_status ws_gpu_sync(void *device, void *stream, ws_error *err);

#define WS_GPU_SHARED_CALLS                                                                                  \
    .close = ws_gpu_close, .compiler_id = ws_gpu_compiler_id, .compile = ws_gpu_compile,                     \
    .load = ws_gpu_load, .unload = ws_gpu_unload, .function = ws_gpu_function, .launch = ws_gpu_launch,      \
    .alloc = ws_gpu_alloc, .free = ws_gpu_free, .copy = ws_gpu_copy, .sync = ws_gpu_sync

#endif
