/* The back end for NVIDIA's driver. It works in the device's primary context, which is the one that CUDA's
 * runtime and PyTorch use, so their pointers and streams are valid here. */
#include "gpu.h"
#include "library_names.h"
#include "vendors.h"

#include <stdio.h>

enum { ATTRIBUTE_MULTIPROCESSORS = 16, ATTRIBUTE_MAJOR = 75, ATTRIBUTE_MINOR = 76 };
enum { FUNCTION_MAX_DYNAMIC_SHARED = 8, WARP_SIZE = 32, STUB_LIBRARY = 34 };

typedef struct cuda_gpu {
    ws_gpu gpu;
    int handle;
    void *context;
    int (*error_text)(int code, const char **text);
    int (*get_device)(int *handle, int index);
    int (*get_name)(char *name, int capacity, int handle);
    int (*retain)(void **context, int handle);
    int (*release)(int handle);
    int (*current)(void **context);
    int (*push)(void *context);
    int (*pop)(void **context);
    int (*copy[2])(void *to, const void *from, size_t bytes); /* by ws_direction */
    int (*set_attribute)(void *function, int attribute, int value);
} cuda_gpu;

#define CALL(member) offsetof(cuda_gpu, member)

/* Without _v2 a name finds an older interface. */
static const ws_symbol symbols[] = {{"cuInit", CALL(gpu.init)},
                                    {"cuDeviceGetCount", CALL(gpu.count_devices)},
                                    {"cuDeviceGetAttribute", CALL(gpu.attribute)},
                                    {"cuModuleLoadData", CALL(gpu.load)},
                                    {"cuModuleUnload", CALL(gpu.unload)},
                                    {"cuModuleGetFunction", CALL(gpu.function)},
                                    {"cuLaunchKernel", CALL(gpu.launch)},
                                    {"cuMemAlloc_v2", CALL(gpu.alloc)},
                                    {"cuMemFree_v2", CALL(gpu.free)},
                                    {"cuStreamSynchronize", CALL(gpu.sync)},
                                    {"cuGetErrorString", CALL(error_text)},
                                    {"cuDeviceGet", CALL(get_device)},
                                    {"cuDeviceGetName", CALL(get_name)},
                                    {"cuDevicePrimaryCtxRetain", CALL(retain)},
                                    {"cuDevicePrimaryCtxRelease_v2", CALL(release)},
                                    {"cuCtxGetCurrent", CALL(current)},
                                    {"cuCtxPushCurrent_v2", CALL(push)},
                                    {"cuCtxPopCurrent_v2", CALL(pop)},
                                    {"cuMemcpyHtoD_v2", CALL(copy[WS_TO_DEVICE])},
                                    {"cuMemcpyDtoH_v2", CALL(copy[WS_TO_HOST])},
                                    {"cuFuncSetAttribute", CALL(set_attribute)},
                                    {NULL, 0}};

static const char *error_text(const ws_gpu *gpu, int code)
{
    const char *text = NULL;
    ((const cuda_gpu *)gpu)->error_text(code, &text);
    if (text) return text;
    return code == STUB_LIBRARY ? "it is the toolkit's stub, which only serves for linking" : "unknown error";
}

static int attach(ws_gpu *gpu, ws_device_info *info)
{
    cuda_gpu *cuda = (cuda_gpu *)gpu;
    int major = 0;
    int minor = 0;
    int units = 0;
    int code = cuda->get_device(&cuda->handle, gpu->index);
    if (!code) code = cuda->get_name(info->product, (int)sizeof info->product - 1, cuda->handle);
    if (!code) code = gpu->attribute(&major, ATTRIBUTE_MAJOR, cuda->handle);
    if (!code) code = gpu->attribute(&minor, ATTRIBUTE_MINOR, cuda->handle);
    if (!code) code = gpu->attribute(&units, ATTRIBUTE_MULTIPROCESSORS, cuda->handle);
    snprintf(info->chip, sizeof info->chip, "sm_%d%d", major, minor);
    info->wave = WARP_SIZE;
    info->multiprocessors = (uint32_t)units;
    return code ? code : cuda->retain(&cuda->context, cuda->handle);
}

static void detach(ws_gpu *gpu)
{
    const cuda_gpu *cuda = (const cuda_gpu *)gpu;
    cuda->release(cuda->handle);
}

static int enter(const ws_gpu *gpu, int *undo)
{
    const cuda_gpu *cuda = (const cuda_gpu *)gpu;
    void *current = NULL;
    int code = cuda->current(&current);
    if (code || current == cuda->context) return code;
    code = cuda->push(cuda->context);
    if (!code) *undo = 0;
    return code;
}

static void leave(const ws_gpu *gpu, int undo)
{
    (void)undo;
    void *popped;
    ((const cuda_gpu *)gpu)->pop(&popped);
}

static int copy(const ws_gpu *gpu, void *to, const void *from, size_t bytes, ws_direction direction)
{
    return ((const cuda_gpu *)gpu)->copy[direction](to, from, bytes);
}

/* The default limit of 48 KiB counts static memory too, so even a smaller amount may need this. */
static int allow_lds(const ws_gpu *gpu, void *function, uint32_t bytes)
{
    return ((const cuda_gpu *)gpu)->set_attribute(function, FUNCTION_MAX_DYNAMIC_SHARED, (int)bytes);
}

static const ws_gpu_vendor vendor = {
    .name = "cuda",
    .library = {WS_CUDA_TITLE, NULL, {WS_CUDA_FILES}},
    .symbols = symbols,
    .size = sizeof(cuda_gpu),
    .compiler = WS_RTC_NVIDIA,
    .error_text = error_text,
    .attach = attach,
    .detach = detach,
    .enter = enter,
    .leave = leave,
    .copy = copy,
    .allow_lds = allow_lds,
};

static ws_status count_gpus(int *count, ws_error *err)
{
    cuda_gpu blank = {0};
    return ws_gpu_count(&blank.gpu, &vendor, count, err);
}

static ws_status open_gpu(const char *which, void **device, ws_device_info *info, ws_error *err)
{
    return ws_gpu_open(&vendor, which, device, info, err);
}

const ws_backend ws_cuda_backend = {
    .name = "cuda", .nvidia = 1, .count = count_gpus, .open = open_gpu, WS_GPU_SHARED_CALLS};
