/* Loads an image, which is a shared object, straight from memory. */
#include "sim.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

typedef struct sim_module {
    int file; /* stays open, since the loader knows a library by its path, which holds this number */
    void *library;
    uint32_t wave;
    sim_function *functions;
} sim_module;

static ws_status open_image(sim_module *module, const void *image, size_t size, ws_error *err)
{
    module->file = memfd_create("wavesmith-sim", MFD_CLOEXEC);
    if (module->file < 0 || write(module->file, image, size) != (ssize_t)size)
        return ws_fail(err, WS_DEVICE_FAILED, "sim: cannot hold a compiled kernel: %s", strerror(errno));

    /* A sanitizer's symbolizer is another process, to which "self" means something else. */
    char path[64];
    if (sim_under_asan())
        snprintf(path, sizeof path, "/proc/%d/fd/%d", (int)getpid(), module->file);
    else
        snprintf(path, sizeof path, "/proc/self/fd/%d", module->file);
    module->library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (!module->library)
        return ws_fail(err, WS_DEVICE_FAILED, "sim: cannot load a compiled kernel: %s", dlerror());
    return WS_OK;
}

ws_status sim_load(void *device, const void *image, size_t size, uint32_t wave, void **out, ws_error *err)
{
    if (wave != 32 && wave != 64) return ws_fail(err, WS_BAD_ARGUMENT, "sim: no wave has %u lanes", wave);
    sim_module *module = calloc(1, sizeof *module);
    if (!module) return ws_fail(err, WS_NO_MEMORY, "sim: out of memory");
    module->wave = wave;
    const ws_status status = open_image(module, image, size, err);
    if (status == WS_OK)
        *out = module;
    else
        sim_unload(device, module);
    return status;
}

void sim_unload(void *device, void *handle)
{
    (void)device;
    sim_module *module = handle;
    if (!module) return;
    for (sim_function *function = module->functions, *next; function; function = next) {
        next = function->next;
        free(function);
    }
    if (module->library) dlclose(module->library);
    if (module->file >= 0) close(module->file);
    free(module);
}

ws_status sim_find_function(void *device, void *handle, const char *symbol, uint32_t dynamic_lds, void **out,
                            ws_error *err)
{
    (void)device;
    (void)dynamic_lds; /* HIP checks it at launch */
    sim_module *module = handle;
    char name[1024];
    snprintf(name, sizeof name, "ws_sim_kernel_%s", symbol);
    const ws_sim_kernel *kernel = dlsym(module->library, name);
    if (!kernel) return ws_fail(err, WS_DEVICE_FAILED, "sim: the source has no kernel named %s", symbol);

    sim_function *function = malloc(sizeof *function);
    if (!function) return ws_fail(err, WS_NO_MEMORY, "sim: out of memory");
    *function = (sim_function){kernel, module->wave, module->functions};
    module->functions = function;
    *out = function;
    return WS_OK;
}
