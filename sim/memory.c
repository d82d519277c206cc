/* Device memory: host memory, poisoned and guarded. */
#include "sim.h"

#include <stdlib.h>
#include <string.h>

#define ALIGNMENT 256 /* as hipMalloc gives */
/* Poison commits memory, so a buffer that is mostly left unused gets it only at its start. */
#define MAX_POISON_BYTES ((size_t)1 << 30)

/* At the start of the host allocation, before the first guard. */
struct sim_allocation {
    sim_allocation *next;
    unsigned char *buffer;
    size_t bytes;
};

ws_status sim_alloc(void *handle, size_t bytes, void **out, ws_error *err)
{
    sim_device *device = handle;
    const size_t before = ALIGNMENT + SIM_GUARD_BYTES;
    void *memory = NULL;
    if (bytes > SIZE_MAX / 2 || posix_memalign(&memory, ALIGNMENT, before + bytes + SIM_GUARD_BYTES) != 0)
        return ws_fail(err, WS_NO_MEMORY, "sim: out of memory for %zu bytes", bytes);

    sim_allocation *allocation = memory;
    allocation->buffer = (unsigned char *)memory + before;
    allocation->bytes = bytes;
    memset(allocation->buffer, SIM_POISON, bytes < MAX_POISON_BYTES ? bytes : MAX_POISON_BYTES);
    sim_guards_set(allocation->buffer, bytes);

    pthread_mutex_lock(&device->lock);
    allocation->next = device->allocations;
    device->allocations = allocation;
    pthread_mutex_unlock(&device->lock);
    *out = allocation->buffer;
    return WS_OK;
}

void sim_free(void *handle, void *pointer)
{
    sim_device *device = handle;
    pthread_mutex_lock(&device->lock);
    sim_allocation **link = &device->allocations;
    while (*link && (*link)->buffer != pointer) link = &(*link)->next;
    sim_allocation *allocation = *link;
    if (allocation) *link = allocation->next;
    pthread_mutex_unlock(&device->lock);
    free(allocation);
}

void sim_free_all(sim_device *device)
{
    while (device->allocations) sim_free(device, device->allocations->buffer);
}

/* Memory that the caller got elsewhere has no known end. */
static bool overruns(sim_device *device, const void *pointer, size_t bytes)
{
    bool found = false;
    pthread_mutex_lock(&device->lock);
    for (const sim_allocation *a = device->allocations; a && !found; a = a->next) {
        const uintptr_t offset = (uintptr_t)pointer - (uintptr_t)a->buffer;
        found = offset <= a->bytes && bytes > a->bytes - offset;
    }
    pthread_mutex_unlock(&device->lock);
    return found;
}

ws_status sim_copy(void *device, void *to, const void *from, size_t bytes, ws_direction direction,
                   ws_error *err)
{
    if (overruns(device, direction == WS_TO_DEVICE ? to : from, bytes))
        return ws_fail(err, WS_BAD_ARGUMENT, "sim: a copy of %zu bytes passes its buffer's end", bytes);
    if (bytes) memmove(to, from, bytes);
    return WS_OK;
}

ws_status sim_check_allocations(sim_device *device, const char *kernel, ws_error *err)
{
    ws_status status = WS_OK;
    pthread_mutex_lock(&device->lock);
    for (const sim_allocation *a = device->allocations; a; a = a->next) {
        ptrdiff_t offset;
        if (sim_guards_broken(a->buffer, a->bytes, &offset))
            status = ws_fail(err, WS_DEVICE_FAILED,
                             "sim: %s: store out of bounds, at byte %td of a buffer of %zu bytes", kernel,
                             offset, a->bytes);
    }
    pthread_mutex_unlock(&device->lock);
    return status;
}
