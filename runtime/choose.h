/* The load order: which of a kernel's builds a device takes. */
#ifndef WS_CHOOSE_H
#define WS_CHOOSE_H

#include "bundle.h"
#include "device.h"

/* The options for this device's compiler. Empty if the build is not for it. */
static inline wsb_span ws_build_flags(const wsb_build *build, const ws_device *device)
{
    return device->backend->nvidia ? build->nvidia_flags : build->amd_flags;
}

/* The first build in the load order, or NULL. */
const wsb_build *ws_choose_build(const ws_bundle *bundle, const wsb_kernel *record, const ws_device *device,
                                 bool portable, ws_origin *origin);

#endif
