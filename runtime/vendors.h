/* The back ends that drive a GPU: hip.c and cuda.c. */
#ifndef WS_VENDORS_H
#define WS_VENDORS_H

#include "backend.h"

extern const ws_backend ws_hip_backend, ws_cuda_backend;

#endif
