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

extern const ws_backend ws_hip_backend, ws_cuda_backend;

/* Loads the simulator's library. */
ws_status ws_find_sim_backend(const ws_backend **out, ws_error *err);

#endif
