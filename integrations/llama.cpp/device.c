#include "device.h"

#include "say.h"

#include "wavesmith_gen.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_DEVICES = 32 };

static device devices[MAX_DEVICES];
static int device_count;
static pthread_mutex_t kernels_lock = PTHREAD_MUTEX_INITIALIZER;

static const struct {
    const char *ggml_name;
    const char *name;
    vendor vendor;
} gpu_kinds[] = {{"ROCm", "hip", AMD}, {"CUDA", "cuda", NVIDIA}};

static void add_gpus(ggml_backend_reg_t gpus, const char *kind, vendor vendor, const char *wanted)
{
    for (size_t i = 0; gpus && i < ggml_backend_reg_dev_count(gpus) && device_count < MAX_DEVICES; i++) {
        device gpu = {.ggml = ggml_backend_reg_dev_get(gpus, i), .vendor = vendor, .index = (int)i};
        snprintf(gpu.name, sizeof gpu.name, "%s:%d", kind, gpu.index);
        if (!wanted || strcmp(wanted, gpu.name) == 0) devices[device_count++] = gpu;
    }
}

int devices_find(device **out)
{
    *out = devices;
    const char *wanted = getenv("WAVESMITH_DEVICE");
    if (wanted && !*wanted) wanted = NULL;
    if (wanted && strncmp(wanted, "sim:", strlen("sim:")) == 0) {
        devices[0] =
            (device){.ggml = ggml_backend_dev_by_type(GGML_BACKEND_DEVICE_TYPE_CPU), .vendor = SIMULATOR};
        snprintf(devices[0].name, sizeof devices[0].name, "%s", wanted);
        return device_count = 1;
    }
    for (size_t i = 0; i < sizeof gpu_kinds / sizeof gpu_kinds[0]; i++)
        add_gpus(ggml_backend_reg_by_name(gpu_kinds[i].ggml_name), gpu_kinds[i].name, gpu_kinds[i].vendor,
                 wanted);
    if (!device_count && wanted)
        say_once("took no layers: llama.cpp has no device %s (WAVESMITH_DEVICE)", wanted);
    if (!device_count && !wanted) say_once("took no layers: llama.cpp has no ROCm or CUDA device");
    return device_count;
}

device *device_for(ggml_backend_dev_t ggml)
{
    for (int i = 0; i < device_count; i++)
        if (devices[i].ggml == ggml) return &devices[i];
    return NULL;
}

device *device_holding(const tensor *weights)
{
    /* A view is a slice of llama.cpp's expert cache, whose contents change within a step. */
    ggml_backend_buffer_t buffer = weights->view_src ? NULL : weights->buffer;
    if (!buffer || ggml_backend_buffer_get_usage(buffer) != GGML_BACKEND_BUFFER_USAGE_WEIGHTS) return NULL;
    for (int i = 0; i < device_count; i++) {
        const bool own =
            ggml_backend_buffer_get_type(buffer) == ggml_backend_dev_buffer_type(devices[i].ggml);
        if (devices[i].vendor == SIMULATOR ? ggml_backend_buffer_is_host(buffer) : own) return &devices[i];
    }
    return NULL;
}

static ws_status read_signature(kernel *kernel, const ws_bundle *bundle, ws_error *err)
{
    ws_signature signature = {.size = sizeof signature};
    ws_status status = ws_bundle_signature(bundle, "layer", &signature, err);
    for (uint32_t i = 0; status == WS_OK && i < signature.tensor_count; i++) {
        ws_tensor_info info = {.size = sizeof info};
        if ((status = ws_bundle_tensor(bundle, "layer", i, &info, err)) != WS_OK) break;
        if (role_named(info.name) == ROLE_COUNT) {
            snprintf(err->message, sizeof err->message, "ggml has no tensor for %s", info.name);
            return WS_BAD_ARGUMENT;
        }
        kernel->tensors[i].role = role_named(info.name);
        kernel->tensors[i].rank = info.rank;
        kernel->tensors[i].alignment = info.alignment;
        kernel->tensor_count++;
    }
    return status;
}

static void compile(device *device, kernel *kernel)
{
    ws_error err;
    ws_bundle *bundle = NULL;
    ws_status status = device->opened ? WS_OK : ws_device_open(device->name, &device->opened, &err);
    const ws_generate_options options = {.size = sizeof options, .device = device->opened};
    if (status == WS_OK) status = ws_generate(kernel->spec, &options, &bundle, &err);
    if (status == WS_OK) status = read_signature(kernel, bundle, &err);
    if (status == WS_OK)
        status = ws_kernel_load(bundle, device->opened, "layer", NULL, &kernel->loaded, &err);
    ws_bundle_close(bundle);

    say_detail("%s: %s", status == WS_OK ? "loaded" : err.message, kernel->spec);
    if (status == WS_OK) return;
    enum { MAX_REASON_BYTES = 300 };
    err.message[strcspn(err.message, "\n")] = '\0';
    snprintf(kernel->failure.message, sizeof kernel->failure.message, "no kernel (%.*s)", MAX_REASON_BYTES,
             err.message);
}

static const char *find_kernel(device *device, const layer *layer, const kernel **out)
{
    char spec[MAX_SPEC_BYTES] = "";
    layer_spec(layer, spec);
    pthread_mutex_lock(&kernels_lock);
    kernel *found = device->kernels;
    while (found && strcmp(found->spec, spec) != 0) found = found->next;
    if (!found && (found = calloc(1, sizeof *found))) {
        memcpy(found->spec, spec, sizeof spec);
        compile(device, found);
        found->next = device->kernels;
        device->kernels = found;
    }
    pthread_mutex_unlock(&kernels_lock);
    if (!found) return "the host is out of memory";
    *out = found;
    return found->loaded ? NULL : found->failure.message;
}

static const char *try_extent(device *device, const graph *graph, int sum, extent extent, layer *layer,
                              const kernel **kernel)
{
    *kernel = NULL;
    const char *refusal = layer_match(layer, graph, sum, extent);
    if (refusal) return refusal;
    for (role role = FIRST_WEIGHT; role < Y; role++)
        if (layer->operands[role].tensor && device_holding(layer->operands[role].tensor) != device)
            return "some of their weights are on another device";
    /* The last layer may get no tokens, and llama.cpp measures memory on a model with no data. */
    if (layer->tokens == 0 || !layer->operands[DOWN].tensor->data) return NULL;
    return find_kernel(device, layer, kernel);
}

const char *device_choose(device *device, const graph *graph, int sum, layer *layer, const kernel **kernel)
{
    static const extent widest_first[] = {
        {.router = true, .shared = true}, {.router = true}, {.shared = true}, {.router = false}};
    const char *refusal = NULL;
    for (size_t i = 0; i < sizeof widest_first / sizeof widest_first[0]; i++)
        if (!(refusal = try_extent(device, graph, sum, widest_first[i], layer, kernel))) break;
    return refusal;
}
