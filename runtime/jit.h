/* Turns a build's source into an image, through the cache. */
#ifndef WS_JIT_H
#define WS_JIT_H

#include "bundle.h"
#include "device.h"

typedef struct ws_jit_image {
    void *bytes; /* the caller frees them */
    size_t size;
    bool cached;
} ws_jit_image;

ws_status ws_jit(const ws_bundle *bundle, const wsb_build *build, const ws_device *device,
                 const char *cache_dir, ws_jit_image *out, ws_error *err);

#endif
