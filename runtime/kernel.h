/* The inside of a loaded kernel. Nothing in it changes after the load, so launches need no lock. */
#ifndef WS_KERNEL_H
#define WS_KERNEL_H

#include "bundle.h"
#include "device.h"

struct ws_kernel {
    ws_bundle *bundle;
    ws_device *device;
    const wsb_kernel *record;
    const wsb_build *build;
    ws_origin origin;
    bool cached;
    void *compiled; /* the JIT's image, which the driver reads until the module is unloaded */
    size_t compiled_size;
    void *module;
    void *functions[]; /* one per entry */
};

static inline const char *ws_kernel_name(const ws_kernel *kernel)
{
    return ws_bundle_text(kernel->bundle, kernel->record->name);
}

/* The options for this device's compiler. Empty if the build is not for it. */
static inline wsb_span ws_build_flags(const wsb_build *build, const ws_device *device)
{
    return device->backend->nvidia ? build->nvidia_flags : build->amd_flags;
}

/* The first build in the load order, or NULL. */
const wsb_build *ws_choose_build(const ws_bundle *bundle, const wsb_kernel *record, const ws_device *device,
                                 bool portable, ws_origin *origin);
/* Fills `compiled` and `cached`. */
ws_status ws_jit(ws_kernel *kernel, const char *cache_dir, ws_error *err);

#endif
