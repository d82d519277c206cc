/* The back end for AMD's HIP runtime, from ROCm 6.0 on. */
#include "error.h"
#include "gpu.h"
#include "library_names.h"
#include "vendors.h"

#include <stdio.h>
#include <string.h>

enum { ATTRIBUTE_MULTIPROCESSORS = 63, ATTRIBUTE_WARP_SIZE = 87, FUNCTION_MAX_DYNAMIC_LDS = 8 };
enum { COPY_TO_DEVICE = 1, COPY_TO_HOST = 2 };
enum { INVALID_VALUE = 1, PROPERTIES_BYTES = 4096, PROPERTIES_CHIP_OFFSET = 1160 };

/* It came with ROCm 6.0. The name without the suffix still fills ROCm 5's struct. */
#define GET_PROPERTIES "hipGetDevicePropertiesR0600"

typedef struct hip_gpu {
    ws_gpu gpu;
    const char *(*error_text)(int code);
    int (*get_device)(int *index);
    int (*set_device)(int index);
    int (*copy)(void *to, const void *from, size_t bytes, int kind);
    int (*function_attribute)(int *value, int attribute, void *function);
} hip_gpu;

#define CALL(member) offsetof(hip_gpu, member)

static const ws_symbol symbols[] = {{"hipInit", CALL(gpu.init)},
                                    {"hipGetDeviceCount", CALL(gpu.count_devices)},
                                    {"hipDeviceGetAttribute", CALL(gpu.attribute)},
                                    {"hipModuleLoadData", CALL(gpu.load)},
                                    {"hipModuleUnload", CALL(gpu.unload)},
                                    {"hipModuleGetFunction", CALL(gpu.function)},
                                    {"hipModuleLaunchKernel", CALL(gpu.launch)},
                                    {"hipMalloc", CALL(gpu.alloc)},
                                    {"hipFree", CALL(gpu.free)},
                                    {"hipStreamSynchronize", CALL(gpu.sync)},
                                    {"hipGetErrorString", CALL(error_text)},
                                    {"hipGetDevice", CALL(get_device)},
                                    {"hipSetDevice", CALL(set_device)},
                                    {"hipMemcpy", CALL(copy)},
                                    {"hipFuncGetAttribute", CALL(function_attribute)},
                                    {NULL, 0}};

static const char *error_text(const ws_gpu *gpu, int code)
{
    return ((const hip_gpu *)gpu)->error_text(code);
}

/* HIP 7 keeps a failed call's error until someone reads it. */
static void clear_error(const ws_gpu *gpu)
{
    int (*read_error)(void) = (int (*)(void))ws_os_library_symbol(gpu->library, "hipGetLastError");
    if (read_error) read_error();
}

/* ROCm 5.2 loads none of a bundle's code objects, and its compiler lacks builtins that the sources use. */
static ws_status check_version(void *library, ws_error *err)
{
    char path[WS_OS_PATH_MAX] = "";
    if (ws_os_library_symbol(library, GET_PROPERTIES)) return WS_OK;
    ws_os_path_of_library(library, path);
    return ws_fail(err, WS_UNAVAILABLE, "the HIP runtime %s is too old: Wavesmith needs ROCm 6.0 or later",
                   path);
}

/* The chip's name is only in the properties struct, after the product's name at its start. */
static int read_names(const ws_gpu *gpu, ws_device_info *info)
{
    int (*describe)(void *, int) = (int (*)(void *, int))ws_os_library_symbol(gpu->library, GET_PROPERTIES);
    _Alignas(16) char properties[PROPERTIES_BYTES] = {0};
    const int code = describe(properties, gpu->index);
    const char *chip = properties + PROPERTIES_CHIP_OFFSET;
    /* Code built without features, as in gfx942:sramecc+:xnack-, loads in every mode. */
    snprintf(info->chip, sizeof info->chip, "%.*s", (int)strcspn(chip, ":"), chip);
    snprintf(info->product, sizeof info->product, "%.255s", properties);
    return code;
}

static int attach(ws_gpu *gpu, ws_device_info *info)
{
    int wave = 0;
    int units = 0;
    int code = read_names(gpu, info);
    if (!code) code = gpu->attribute(&wave, ATTRIBUTE_WARP_SIZE, gpu->index);
    if (!code) code = gpu->attribute(&units, ATTRIBUTE_MULTIPROCESSORS, gpu->index);
    info->wave = (uint32_t)wave;
    info->multiprocessors = (uint32_t)units;
    return code;
}

static int enter(const ws_gpu *gpu, int *undo)
{
    if (gpu->count == 1) return 0;
    const hip_gpu *hip = (const hip_gpu *)gpu;
    int current;
    int code = hip->get_device(&current);
    if (code || current == gpu->index) return code;
    code = hip->set_device(gpu->index);
    if (!code) *undo = current;
    return code;
}

static void leave(const ws_gpu *gpu, int undo)
{
    ((const hip_gpu *)gpu)->set_device(undo);
}

static int copy(const ws_gpu *gpu, void *to, const void *from, size_t bytes, ws_direction direction)
{
    return ((const hip_gpu *)gpu)
        ->copy(to, from, bytes, direction == WS_TO_DEVICE ? COPY_TO_DEVICE : COPY_TO_HOST);
}

/* HIP needs no permission. But it checks only at a launch, after the earlier steps, and that check leaves out
 * the kernel's static LDS. This attribute is what the static LDS leaves free. */
static int allow_lds(const ws_gpu *gpu, void *function, uint32_t bytes)
{
    int limit = 0;
    const int code = ((const hip_gpu *)gpu)->function_attribute(&limit, FUNCTION_MAX_DYNAMIC_LDS, function);
    return code == 0 && bytes > (uint32_t)limit ? INVALID_VALUE : code;
}

static const ws_gpu_vendor vendor = {
    .name = "hip",
    .library = {WS_HIP_TITLE, &ws_rocm, {WS_HIP_FILES}},
    .symbols = symbols,
    .size = sizeof(hip_gpu),
    .compiler = WS_RTC_HIP,
    .check_version = check_version,
    .error_text = error_text,
    .clear_error = clear_error,
    .attach = attach,
    .enter = enter,
    .leave = leave,
    .copy = copy,
    .allow_lds = allow_lds,
};

static ws_status count_gpus(int *count, ws_error *err)
{
    hip_gpu blank = {0};
    return ws_gpu_count(&blank.gpu, &vendor, count, err);
}

static ws_status open_gpu(const char *which, void **device, ws_device_info *info, ws_error *err)
{
    return ws_gpu_open(&vendor, which, device, info, err);
}

const ws_backend ws_hip_backend = {.name = "hip", .count = count_gpus, .open = open_gpu, WS_GPU_SHARED_CALLS};
