#include "gpu.h"

#include "elf_bounds.h"
#include "error.h"

#include <stdlib.h>
#include <string.h>

/* Both drivers use these numbers. */
enum { OUT_OF_MEMORY = 2, NO_DEVICE = 100, INVALID_DEVICE = 101, INVALID_HANDLE = 400 };

static void clear_error(const ws_gpu *gpu)
{
    if (gpu->vendor->clear_error) gpu->vendor->clear_error(gpu);
}

__attribute__((cold)) static ws_status failure(const ws_gpu *gpu, int code, const char *action, ws_error *err)
{
    clear_error(gpu);
    return ws_fail(err, code == OUT_OF_MEMORY ? WS_NO_MEMORY : WS_DEVICE_FAILED,
                   "%s:%d: %s failed: %s (error %d)", gpu->vendor->name, gpu->index, action,
                   gpu->vendor->error_text(gpu, code), code);
}

static ws_status start_driver(ws_gpu *gpu, const ws_gpu_vendor *vendor, ws_error *err)
{
    gpu->vendor = vendor;
    ws_status status = ws_library_open(&vendor->library, NULL, &gpu->library, err);
    if (status == WS_OK) status = ws_library_bind(&vendor->library, gpu->library, vendor->symbols, gpu, err);
    if (status == WS_OK && vendor->check_version) status = vendor->check_version(gpu->library, err);
    if (status != WS_OK) return status;

    int code = gpu->init(0);
    if (code == 0) code = gpu->count_devices(&gpu->count);
    if (code == 0 && gpu->count > 0) return WS_OK;
    if (code) clear_error(gpu);
    if (code == 0 || code == NO_DEVICE || code == INVALID_DEVICE)
        return ws_fail(err, WS_UNAVAILABLE, "%s finds no device", vendor->library.title);
    return ws_fail(err, WS_UNAVAILABLE, "%s cannot start: %s (error %d)", vendor->library.title,
                   vendor->error_text(gpu, code), code);
}

ws_status ws_gpu_count(ws_gpu *blank, const ws_gpu_vendor *vendor, int *count, ws_error *err)
{
    const ws_status status = start_driver(blank, vendor, err);
    *count = status == WS_OK ? blank->count : 0;
    return status;
}

static ws_status attach(ws_gpu *gpu, ws_device_info *info, ws_error *err)
{
    const char *name = gpu->vendor->name;
    if (gpu->index >= gpu->count)
        return ws_fail(err, WS_UNAVAILABLE, "there is no device %s:%d; the last is %s:%d", name, gpu->index,
                       name, gpu->count - 1);
    const int code = gpu->vendor->attach(gpu, info);
    return code ? failure(gpu, code, "opening the device", err) : WS_OK;
}

ws_status ws_gpu_open(const ws_gpu_vendor *vendor, const char *which, void **device, ws_device_info *info,
                      ws_error *err)
{
    const size_t digits = strspn(which, "0123456789");
    if (which[digits] || digits > 9)
        return ws_fail(err, WS_BAD_ARGUMENT, "\"%s:%s\" is not a device; use a number, as in %s:0",
                       vendor->name, which, vendor->name);
    ws_gpu *gpu = calloc(1, vendor->size);
    if (!gpu) return ws_fail(err, WS_NO_MEMORY, "out of memory for a device");
    gpu->index = (int)strtol(which, NULL, 10);
    ws_status status = start_driver(gpu, vendor, err);
    if (status == WS_OK) status = attach(gpu, info, err);
    if (status == WS_OK)
        *device = gpu;
    else
        free(gpu);
    return status;
}

void ws_gpu_close(void *device)
{
    ws_gpu *gpu = device;
    if (gpu->vendor->detach) gpu->vendor->detach(gpu);
    free(gpu);
}

ws_status ws_gpu_compiler_id(void *device, char *id, size_t capacity, ws_error *err)
{
    const ws_gpu *gpu = device;
    return ws_rtc_id(gpu->vendor->compiler, id, capacity, err);
}

ws_status ws_gpu_compile(void *device, const ws_compile_job *job, void **image, size_t *size, ws_error *err)
{
    const ws_gpu *gpu = device;
    ws_rtc_output output;
    const ws_status status = ws_rtc_compile(gpu->vendor->compiler, job, &output, err);
    free(output.log);
    if (status != WS_OK) {
        free(output.image);
        return status;
    }
    *image = output.image;
    *size = output.size;
    return WS_OK;
}

/* Driver calls act on the thread's current device. A visit makes that ours, and then puts the caller's back.
 */
typedef struct visit {
    const ws_gpu *gpu;
    int undo;
    int code; /* of the first call that failed */
} visit;

static inline visit enter(const ws_gpu *gpu)
{
    visit v = {gpu, WS_GPU_UNCHANGED, 0};
    v.code = gpu->vendor->enter(gpu, &v.undo);
    return v;
}

static inline ws_status leave(visit v, const char *action, ws_error *err)
{
    if (v.undo != WS_GPU_UNCHANGED) v.gpu->vendor->leave(v.gpu, v.undo);
    return v.code ? failure(v.gpu, v.code, action, err) : WS_OK;
}

ws_status ws_gpu_load(void *device, const void *image, size_t size, uint32_t wave, void **module,
                      ws_error *err)
{
    (void)wave;
    /* The drivers take no length, and trust the image's own tables. */
    if (!ws_elf_is_whole(image, size))
        return ws_fail(err, WS_BAD_BUNDLE, "the code object is not a whole ELF file");
    visit v = enter(device);
    if (!v.code) v.code = v.gpu->load(module, image);
    return leave(v, "loading the code object", err);
}

void ws_gpu_unload(void *device, void *module)
{
    visit v = enter(device);
    if (!v.code) v.code = v.gpu->unload(module);
    leave(v, "unloading", NULL);
}

ws_status ws_gpu_function(void *device, void *module, const char *symbol, uint32_t dynamic_lds,
                          void **function, ws_error *err)
{
    visit v = enter(device);
    if (!v.code) v.code = v.gpu->function(function, module, symbol);
    if (!v.code && dynamic_lds) v.code = v.gpu->vendor->allow_lds(v.gpu, *function, dynamic_lds);
    const ws_status status = leave(v, "preparing a kernel", err);
    if (status != WS_OK) ws_extend_error(err, ": %s, with %u bytes of dynamic LDS", symbol, dynamic_lds);
    return status;
}

ws_status ws_gpu_launch(void *device, const ws_dispatch *dispatch, ws_error *err)
{
    const uint32_t *grid = dispatch->grid;
    visit v = enter(device);
    if (!v.code)
        v.code = v.gpu->launch(dispatch->function, grid[0], grid[1], grid[2], dispatch->block, 1, 1,
                               dispatch->dynamic_lds, dispatch->stream, dispatch->params, NULL);
    const ws_status status = leave(v, "a launch", err);
    if (v.code == INVALID_HANDLE) ws_extend_error(err, "; the stream must belong to the kernel's device");
    return status;
}

ws_status ws_gpu_alloc(void *device, size_t bytes, void **out, ws_error *err)
{
    visit v = enter(device);
    if (!v.code) v.code = v.gpu->alloc(out, bytes);
    const ws_status status = leave(v, "an allocation", err);
    if (status != WS_OK) ws_extend_error(err, ": %zu bytes", bytes);
    return status;
}

void ws_gpu_free(void *device, void *pointer)
{
    visit v = enter(device);
    if (!v.code) v.code = v.gpu->free(pointer);
    leave(v, "freeing", NULL);
}

ws_status ws_gpu_copy(void *device, void *to, const void *from, size_t bytes, ws_direction direction,
                      ws_error *err)
{
    visit v = enter(device);
    if (!v.code) v.code = v.gpu->vendor->copy(v.gpu, to, from, bytes, direction);
    /* A copy to the device may return once it is staged, and a non-blocking stream would overtake it. */
    if (!v.code && direction == WS_TO_DEVICE) v.code = v.gpu->sync(NULL);
    return leave(v, "a copy", err);
}

ws_status ws_gpu_sync(void *device, void *stream, ws_error *err)
{
    visit v = enter(device);
    if (!v.code) v.code = v.gpu->sync(stream);
    return leave(v, "waiting for the stream", err);
}
