/* The ggml devices that Wavesmith works on, and their kernels, which last as long as the process. */
#ifndef WS_LLAMA_DEVICE_H
#define WS_LLAMA_DEVICE_H

#include "match/layer.h"

#include "ggml-backend.h"
#include "wavesmith.h"

typedef enum vendor { SIMULATOR, AMD, NVIDIA } vendor;

/* One for each spec that was asked for, whether or not it compiled. */
typedef struct kernel {
    struct kernel *next;
    char spec[MAX_SPEC_BYTES];
    ws_kernel *loaded;
    ws_error failure;
    uint32_t tensor_count;
    struct {
        role role;
        uint32_t rank;
        uint32_t alignment;
    } tensors[ROLE_COUNT];
} kernel;

typedef struct device {
    ggml_backend_dev_t ggml;
    ggml_backend_t (*init_backend)(ggml_backend_dev_t ggml, const char *params); /* ggml's own */
    vendor vendor;
    int index;
    char name[64]; /* Wavesmith's: "hip:0" */
    ws_device *opened;
    kernel *kernels;
} device;

/* Finds the devices that WAVESMITH_DEVICE names, or else every GPU. Call it once. */
int devices_find(device **out);

device *device_for(ggml_backend_dev_t ggml);

/* The device that holds this tensor as a weight, in ggml's plain layout, or NULL. */
device *device_holding(const tensor *weights);

/* Matches as much of the layer at node `sum` as `device` has a kernel for, compiling it if need be.
 * A layer with nothing to compute succeeds with no kernel. */
const char *device_choose(device *device, const graph *graph, int sum, layer *layer, const kernel **kernel);

#endif
