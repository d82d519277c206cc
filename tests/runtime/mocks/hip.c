/* The HIP runtime's calls, as in ROCm 6 and 7. With MOCK_ROCM5 the versioned properties call is absent. */
#include "mock.h"

#include <stdio.h>
#include <string.h>

enum { NO_DEVICE = 100, LDS_BYTES = 65536 };

static int current(void)
{
    return mock_this_thread()->hip_device;
}

static int kept(int code)
{
    if (code) mock_this_thread()->hip_error = code;
    return code;
}

MOCK_API int hipGetLastError(void)
{
    const int code = mock_this_thread()->hip_error;
    mock_this_thread()->hip_error = 0;
    return code;
}

MOCK_API int hipGetDeviceCount(int *count)
{
    *count = mock_device_count();
    if (mock_fails()) return kept(MOCK_FAILURE);
    return kept(*count ? 0 : NO_DEVICE);
}

MOCK_API int hipInit(unsigned flags)
{
    REQUIRE(flags == 0);
    int count;
    return hipGetDeviceCount(&count);
}

MOCK_API const char *hipGetErrorString(int code)
{
    return code == 2 ? "out of memory" : "mock error";
}

MOCK_API int hipGetDevice(int *device)
{
    *device = current();
    return 0;
}

MOCK_API int hipSetDevice(int device)
{
    REQUIRE(device >= 0 && device < mock_device_count());
    mock_this_thread()->hip_device = device;
    return 0;
}

static int describe(char *properties, int device, size_t size, size_t chip_offset)
{
    if (mock_fails()) return kept(MOCK_FAILURE);
    memset(properties, '?', size);
    snprintf(properties, 256, "Mock Radeon %d", device);
    mock_chip(device, properties + chip_offset, 256);
    return 0;
}

MOCK_API int hipGetDeviceProperties(void *properties, int device)
{
    return describe(properties, device, 792, 396);
}

#ifndef MOCK_ROCM5
MOCK_API int hipGetDevicePropertiesR0600(void *properties, int device)
{
    return describe(properties, device, 1472, 1160);
}
#endif

MOCK_API int hipDeviceGetAttribute(int *value, int attribute, int device)
{
    char chip[64];
    mock_chip(device, chip, sizeof chip);
    REQUIRE(attribute == 63 || attribute == 87);
    if (attribute == 63) *value = MOCK_UNITS;
    if (attribute == 87) *value = strncmp(chip, "gfx9", 4) == 0 ? 64 : 32;
    return kept(mock_fails() ? MOCK_FAILURE : 0);
}

MOCK_API int hipModuleLoadData(void **module, const void *image)
{
    return kept(mock_load(current(), module, image));
}

MOCK_API int hipModuleUnload(void *module)
{
    return kept(mock_unload(current(), module));
}

MOCK_API int hipModuleGetFunction(void **function, void *module, const char *symbol)
{
    return kept(mock_find(current(), function, module, symbol, LDS_BYTES));
}

MOCK_API int hipFuncGetAttribute(int *value, int attribute, void *function)
{
    REQUIRE(value && attribute == 8 && mock_owner(function) == current());
    *value = (int)mock_lds_limit(function);
    return kept(mock_fails() ? MOCK_FAILURE : 0);
}

MOCK_API int hipModuleLaunchKernel(void *function, unsigned x, unsigned y, unsigned z, unsigned block_x,
                                   unsigned block_y, unsigned block_z, unsigned lds, void *stream,
                                   void **params, void **extra)
{
    REQUIRE(block_y == 1 && block_z == 1);
    return kept(mock_queue(current(), (mock_launch){function, NULL, {x, y, z}, block_x, lds, stream, {0}},
                           params, extra));
}

MOCK_API int hipMalloc(void **pointer, size_t bytes)
{
    return kept(mock_alloc(current(), pointer, bytes));
}

MOCK_API int hipFree(void *pointer)
{
    return kept(mock_free(current(), pointer));
}

MOCK_API int hipMemcpy(void *to, const void *from, size_t bytes, int kind)
{
    REQUIRE(kind == 1 || kind == 2);
    return kept(mock_copy(current(), to, from, bytes, kind == 1));
}

MOCK_API int hipMemcpyAsync(void *to, const void *from, size_t bytes, int kind, void *stream)
{
    REQUIRE(stream);
    return hipMemcpy(to, from, bytes, kind);
}

MOCK_API int hipStreamSynchronize(void *stream)
{
    (void)stream;
    return kept(mock_sync());
}
