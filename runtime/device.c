#include "device.h"

#include "error.h"
#include "find_sim.h"
#include "sized.h"
#include "vendors.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const ws_backend *const gpu_backends[] = {&ws_hip_backend, &ws_cuda_backend};
enum { GPU_BACKENDS = sizeof gpu_backends / sizeof gpu_backends[0] };

static const ws_backend *gpu_backend(const char *name, size_t length)
{
    for (size_t i = 0; i < GPU_BACKENDS; i++)
        if (strlen(gpu_backends[i]->name) == length && strncmp(gpu_backends[i]->name, name, length) == 0)
            return gpu_backends[i];
    return NULL;
}

ws_status ws_device_count(const char *backend, int *count, ws_error *err)
{
    if (count) *count = 0;
    if (!backend || !count) return ws_fail(err, WS_BAD_ARGUMENT, "ws_device_count: backend or count is NULL");
    const ws_backend *found = gpu_backend(backend, strlen(backend));
    if (!found) return ws_fail(err, WS_BAD_ARGUMENT, "\"%s\" has no GPUs to count; use hip or cuda", backend);
    return found->count(count, err);
}

static ws_status open_on(const ws_backend *backend, const char *which, ws_device **out, ws_error *err)
{
    ws_device *device = calloc(1, sizeof *device);
    if (!device) return ws_fail(err, WS_NO_MEMORY, "out of memory for a device");
    const ws_status status = backend->open(which, &device->state, &device->info, err);
    if (status != WS_OK) {
        free(device);
        return status;
    }
    atomic_init(&device->owners, 1);
    device->backend = backend;
    snprintf(device->info.name, sizeof device->info.name, "%s:%s", backend->name, which);
    *out = device;
    return WS_OK;
}

static ws_status open_first_gpu(ws_device **out, ws_error *err)
{
    ws_error reasons[GPU_BACKENDS];
    for (size_t i = 0; i < GPU_BACKENDS; i++) {
        int count;
        if (gpu_backends[i]->count(&count, &reasons[i]) == WS_OK)
            return open_on(gpu_backends[i], "0", out, err);
    }
    ws_set_error(err, "there is no GPU; the device sim:ARCH simulates one");
    for (size_t i = 0; i < GPU_BACKENDS; i++)
        ws_extend_error(err, "\n  %s: %s", gpu_backends[i]->name, reasons[i].message);
    return WS_UNAVAILABLE;
}

ws_status ws_device_open(const char *name, ws_device **out, ws_error *err)
{
    if (!out) return ws_fail(err, WS_BAD_ARGUMENT, "ws_device_open: out is NULL");
    *out = NULL;
    if (!name) return open_first_gpu(out, err);

    const size_t length = strcspn(name, ":");
    const ws_backend *backend = gpu_backend(name, length);
    if (!name[length] || !name[length + 1] || (!backend && strncmp(name, "sim:", 4) != 0))
        return ws_fail(err, WS_BAD_ARGUMENT, "\"%s\" is not a device; use hip:N, cuda:N or sim:ARCH", name);
    const ws_status status = backend ? WS_OK : ws_find_sim_backend(&backend, err);
    return status == WS_OK ? open_on(backend, name + length + 1, out, err) : status;
}

ws_status ws_device_describe(const ws_device *device, ws_device_info *out, ws_error *err)
{
    if (!device) return ws_fail(err, WS_BAD_ARGUMENT, "ws_device_describe: device is NULL");
    return ws_sized_fill(out, &device->info, sizeof device->info, sizeof device->info, "ws_device_info", err);
}

void ws_device_close(ws_device *device)
{
    if (!device || atomic_fetch_sub(&device->owners, 1) > 1) return;
    device->backend->close(device->state);
    free(device);
}

ws_status ws_alloc(ws_device *device, size_t bytes, void **out, ws_error *err)
{
    if (out) *out = NULL;
    if (!device || !out) return ws_fail(err, WS_BAD_ARGUMENT, "ws_alloc: device or out is NULL");
    return bytes ? device->backend->alloc(device->state, bytes, out, err) : WS_OK;
}

void ws_free(ws_device *device, void *pointer)
{
    if (device && pointer) device->backend->free(device->state, pointer);
}

ws_status ws_copy(ws_device *device, void *to, const void *from, size_t bytes, ws_direction direction,
                  ws_error *err)
{
    if (!device || (bytes && (!to || !from)))
        return ws_fail(err, WS_BAD_ARGUMENT, "ws_copy: device, to or from is NULL");
    if (direction != WS_TO_DEVICE && direction != WS_TO_HOST)
        return ws_fail(err, WS_BAD_ARGUMENT, "ws_copy: %d is not a direction", (int)direction);
    return bytes ? device->backend->copy(device->state, to, from, bytes, direction, err) : WS_OK;
}

ws_status ws_sync(ws_device *device, void *stream, ws_error *err)
{
    if (!device) return ws_fail(err, WS_BAD_ARGUMENT, "ws_sync: device is NULL");
    return device->backend->sync(device->state, stream, err);
}
