/* The CUDA driver's calls. Handles differ from ordinals here, and only the _v2 names exist. */
#include "mock.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

enum { NO_DEVICE = 100, INVALID_VALUE = 1, FIRST_HANDLE = 40, DEFAULT_LDS = 48 * 1024, MOST_LDS = 99 * 1024 };

/* A device's primary context is the address of its count of owners. */
static atomic_int owners[MOCK_MAX_CONTEXTS];

static int ordinal(int handle)
{
    REQUIRE(handle >= FIRST_HANDLE && handle < FIRST_HANDLE + mock_device_count());
    return handle - FIRST_HANDLE;
}

MOCK_API int cuCtxGetCurrent(void **context)
{
    const mock_thread *thread = mock_this_thread();
    *context = thread->context_depth ? thread->contexts[thread->context_depth - 1] : NULL;
    return 0;
}

static int current(void)
{
    void *context;
    cuCtxGetCurrent(&context);
    REQUIRE(context && atomic_load_explicit((atomic_int *)context, memory_order_relaxed) > 0);
    return (int)((atomic_int *)context - owners);
}

MOCK_API int cuInit(unsigned flags)
{
    REQUIRE(flags == 0);
    return mock_device_count() ? 0 : NO_DEVICE;
}

/* The real NVRTC calls this in any driver that it finds. */
MOCK_API int cuGetExportTable(const void **table, const void *id)
{
    (void)id;
    *table = NULL;
    return INVALID_VALUE;
}

MOCK_API int cuDeviceGetCount(int *count)
{
    *count = mock_device_count();
    return mock_fails() ? MOCK_FAILURE : 0;
}

MOCK_API int cuGetErrorString(int code, const char **text)
{
    *text = code == 2 ? "out of memory" : NULL;
    return *text ? 0 : INVALID_VALUE;
}

MOCK_API int cuDeviceGet(int *handle, int index)
{
    *handle = FIRST_HANDLE + ordinal(FIRST_HANDLE + index);
    return mock_fails() ? MOCK_FAILURE : 0;
}

MOCK_API int cuDeviceGetName(char *name, int capacity, int handle)
{
    snprintf(name, (size_t)capacity, "Mock GeForce %d", ordinal(handle));
    return mock_fails() ? MOCK_FAILURE : 0;
}

MOCK_API int cuDeviceGetAttribute(int *value, int attribute, int handle)
{
    char chip[64];
    mock_chip(ordinal(handle), chip, sizeof chip);
    const int digits = (int)strtol(chip + 3, NULL, 10);
    REQUIRE(attribute == 16 || attribute == 75 || attribute == 76);
    if (attribute == 16) *value = MOCK_UNITS;
    if (attribute == 75) *value = digits / 10;
    if (attribute == 76) *value = digits % 10;
    return mock_fails() ? MOCK_FAILURE : 0;
}

MOCK_API int cuDevicePrimaryCtxRetain(void **context, int handle)
{
    if (mock_fails()) return MOCK_FAILURE;
    *context = &owners[ordinal(handle)];
    atomic_fetch_add_explicit(&owners[ordinal(handle)], 1, memory_order_relaxed);
    mock_hold(1);
    return 0;
}

MOCK_API int cuDevicePrimaryCtxRelease_v2(int handle)
{
    const int before = atomic_fetch_sub_explicit(&owners[ordinal(handle)], 1, memory_order_relaxed);
    REQUIRE(before > 0);
    mock_hold(-1);
    return 0;
}

MOCK_API int cuCtxPushCurrent_v2(void *context)
{
    mock_thread *thread = mock_this_thread();
    REQUIRE(context && thread->context_depth < MOCK_MAX_CONTEXTS);
    thread->contexts[thread->context_depth++] = context;
    return 0;
}

MOCK_API int cuCtxPopCurrent_v2(void **context)
{
    mock_thread *thread = mock_this_thread();
    REQUIRE(context && thread->context_depth > 0);
    *context = thread->contexts[--thread->context_depth];
    return 0;
}

MOCK_API int cuModuleLoadData(void **module, const void *image)
{
    return mock_load(current(), module, image);
}

MOCK_API int cuModuleUnload(void *module)
{
    return mock_unload(current(), module);
}

MOCK_API int cuModuleGetFunction(void **function, void *module, const char *symbol)
{
    return mock_find(current(), function, module, symbol, DEFAULT_LDS);
}

MOCK_API int cuFuncSetAttribute(void *function, int attribute, int value)
{
    REQUIRE(attribute == 8 && mock_owner(function) == current());
    return value > MOST_LDS ? INVALID_VALUE : mock_allow_lds(function, (unsigned)value);
}

MOCK_API int cuLaunchKernel(void *function, unsigned x, unsigned y, unsigned z, unsigned block_x,
                            unsigned block_y, unsigned block_z, unsigned lds, void *stream, void **params,
                            void **extra)
{
    REQUIRE(block_y == 1 && block_z == 1);
    return mock_queue(current(), (mock_launch){function, NULL, {x, y, z}, block_x, lds, stream, {0}}, params,
                      extra);
}

MOCK_API int cuMemAlloc_v2(void **pointer, size_t bytes)
{
    return mock_alloc(current(), pointer, bytes);
}

MOCK_API int cuMemFree_v2(void *pointer)
{
    return mock_free(current(), pointer);
}

MOCK_API int cuMemcpyHtoD_v2(void *to, const void *from, size_t bytes)
{
    return mock_copy(current(), to, from, bytes, true);
}

MOCK_API int cuMemcpyDtoH_v2(void *to, const void *from, size_t bytes)
{
    return mock_copy(current(), to, from, bytes, false);
}

MOCK_API int cuStreamSynchronize(void *stream)
{
    (void)stream;
    REQUIRE(current() >= 0);
    return mock_sync();
}
