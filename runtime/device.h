/* The inside of an open device. */
#ifndef WS_DEVICE_H
#define WS_DEVICE_H

#include "backend.h"

#include <stdatomic.h>

struct ws_device {
    atomic_size_t owners; /* the caller, and each loaded kernel */
    const ws_backend *backend;
    void *state; /* the back end's */
    ws_device_info info;
};

#endif
