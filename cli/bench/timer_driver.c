#include "cli/bench/timer_driver.h"

#include "runtime/device.h"
#include "runtime/error.h"
#include "runtime/gpu.h"

static const struct {
    const char *hip, *cuda;
    size_t offset;
} calls[] = {
    {"hipRuntimeGetVersion", "cuDriverGetVersion", offsetof(timer_driver, version)},
    {"hipStreamCreateWithFlags", "cuStreamCreate", offsetof(timer_driver, stream_create)},
    {"hipStreamDestroy", "cuStreamDestroy_v2", offsetof(timer_driver, stream_destroy)},
    {"hipStreamBeginCapture", "cuStreamBeginCapture_v2", offsetof(timer_driver, begin_capture)},
    {"hipStreamEndCapture", "cuStreamEndCapture", offsetof(timer_driver, end_capture)},
    {"hipGraphInstantiateWithFlags", "cuGraphInstantiateWithFlags", offsetof(timer_driver, instantiate)},
    {"hipGraphDestroy", "cuGraphDestroy", offsetof(timer_driver, graph_destroy)},
    {"hipGraphLaunch", "cuGraphLaunch", offsetof(timer_driver, replay)},
    {"hipGraphExecDestroy", "cuGraphExecDestroy", offsetof(timer_driver, replay_destroy)},
    {"hipEventCreateWithFlags", "cuEventCreate", offsetof(timer_driver, event_create)},
    {"hipEventRecord", "cuEventRecord", offsetof(timer_driver, event_record)},
    {"hipEventSynchronize", "cuEventSynchronize", offsetof(timer_driver, event_wait)},
    {"hipEventElapsedTime", "cuEventElapsedTime", offsetof(timer_driver, elapsed_ms)},
    {"hipEventDestroy", "cuEventDestroy_v2", offsetof(timer_driver, event_destroy)},
};
enum { CALL_COUNT = sizeof calls / sizeof calls[0] };

ws_status timer_driver_check(const timer_driver *driver, int result, const char *what, ws_error *err)
{
    if (!result) return WS_OK;
    const ws_gpu *gpu = driver->gpu;
    return ws_fail(err, WS_DEVICE_FAILED, "cannot %s: %s (%d)", what, gpu->vendor->error_text(gpu, result),
                   result);
}

ws_status timer_driver_open(const ws_device *device, timer_driver *driver, ws_error *err)
{
    const ws_gpu *gpu = device->state;
    *driver = (timer_driver){.gpu = gpu, .undo = WS_GPU_UNCHANGED};
    ws_symbol symbols[CALL_COUNT + 1] = {0};
    for (size_t i = 0; i < CALL_COUNT; i++)
        symbols[i] = (ws_symbol){device->backend->nvidia ? calls[i].cuda : calls[i].hip, calls[i].offset};
    const ws_status status = ws_library_bind(&gpu->vendor->library, gpu->library, symbols, driver, err);
    if (status) return status;
    return timer_driver_check(driver, gpu->vendor->enter(gpu, &driver->undo), "select the device", err);
}

ws_status timer_driver_repeat(const ws_device *device, char *data, size_t period, size_t bytes, ws_error *err)
{
    const ws_gpu *gpu = device->state;
    const ws_symbol symbols[] = {{device->backend->nvidia ? "cuMemcpyDtoD_v2" : "hipMemcpyDtoD", 0}, {0}};
    int (*copy)(void *to, const void *from, size_t bytes) = NULL;
    ws_status status = ws_library_bind(&gpu->vendor->library, gpu->library, symbols, (void *)&copy, err);
    for (size_t done = period; done < bytes && !status; done *= 2) {
        const int result = copy(data + done, data, done < bytes - done ? done : bytes - done);
        status = timer_driver_check(&(timer_driver){.gpu = gpu}, result, "copy on the device", err);
    }
    return status;
}

void timer_driver_close(const timer_driver *driver)
{
    if (driver->gpu && driver->undo != WS_GPU_UNCHANGED)
        driver->gpu->vendor->leave(driver->gpu, driver->undo);
}
