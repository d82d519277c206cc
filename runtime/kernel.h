/* The inside of a loaded kernel. Nothing in it changes after the load, so launches need no lock. */
#ifndef WS_KERNEL_H
#define WS_KERNEL_H

#include "bundle.h"
#include "device.h"
#include "jit.h"

struct ws_kernel {
    ws_bundle *bundle;
    ws_device *device;
    const wsb_kernel *record;
    uint64_t digest; /* of the signature */
    const wsb_build *build;
    const wsb_variant *variants; /* those that a launch may take */
    uint64_t variant_count;
    bool pinned; /* to one variant, which then starts at 1 token */
    ws_origin origin;
    ws_jit_image compiled; /* which the driver reads until the module is unloaded */
    void *module;
    void *functions[]; /* one per entry */
};

static inline const char *ws_kernel_name(const ws_kernel *kernel)
{
    return ws_bundle_text(kernel->bundle, kernel->record->name);
}

static inline uint64_t ws_variant_min_tokens(const ws_kernel *kernel, const wsb_variant *variant)
{
    return kernel->pinned ? 1 : variant->min_tokens;
}

#endif
