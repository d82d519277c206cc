#include "kernel.h"

#include "error.h"
#include "sized.h"

#include <inttypes.h>
#include <stdlib.h>

static ws_status no_code(const ws_bundle *bundle, const wsb_kernel *record, const ws_device *device,
                         const char *reason, ws_error *err)
{
    const wsb_build *builds = ws_bundle_at(bundle, record->builds);
    ws_set_error(err, "%s: cannot load for %s on %s: %s. The bundle's targets are",
                 ws_bundle_text(bundle, record->name), device->info.chip, device->info.name, reason);
    for (uint64_t i = 0; i < record->builds.count; i++)
        ws_extend_error(err, "%s %s%s", i ? "," : "", ws_bundle_text(bundle, builds[i].target),
                        builds[i].object.count ? "" : " (source)");
    return WS_UNAVAILABLE;
}

static ws_status load_module(ws_kernel *kernel, ws_error *err)
{
    const ws_backend *backend = kernel->device->backend;
    void *state = kernel->device->state;
    const wsb_build *build = kernel->build;
    const void *image = kernel->compiled ? kernel->compiled : ws_bundle_at(kernel->bundle, build->object);
    const size_t size = kernel->compiled ? kernel->compiled_size : build->object.count;
    void *module = NULL;
    ws_status status = backend->load(state, image, size, (uint32_t)build->wave, &module, err);
    if (status == WS_OK) kernel->module = module;

    const wsb_entry *entries = ws_bundle_at(kernel->bundle, build->entries);
    for (uint64_t i = 0; status == WS_OK && i < build->entries.count; i++)
        status = backend->function(state, module, ws_bundle_text(kernel->bundle, entries[i].symbol),
                                   entries[i].dynamic_lds, &kernel->functions[i], err);
    return status;
}

static ws_status prepare(ws_kernel *kernel, const ws_load_options *options, ws_error *err)
{
    ws_error cause = {""};
    ws_status status = kernel->origin == WS_FROM_OBJECT ? WS_OK : ws_jit(kernel, options->cache_dir, &cause);
    if (status == WS_UNAVAILABLE)
        return no_code(kernel->bundle, kernel->record, kernel->device, cause.message, err);
    if (status == WS_OK) status = load_module(kernel, &cause);
    return status == WS_OK ? WS_OK : ws_fail(err, status, "%s: %s", ws_kernel_name(kernel), cause.message);
}

ws_status ws_kernel_load(ws_bundle *bundle, ws_device *device, const char *name,
                         const ws_load_options *options, ws_kernel **out, ws_error *err)
{
    static const ws_load_options defaults = {.size = sizeof defaults};
    if (out) *out = NULL;
    if (!bundle || !device || !out)
        return ws_fail(err, WS_BAD_ARGUMENT, "ws_kernel_load: bundle, device or out is NULL");
    if (!options) options = &defaults;
    const wsb_kernel *record = NULL;
    ws_status status = ws_sized_check(options, sizeof *options, "ws_load_options", err);
    if (status == WS_OK) status = ws_bundle_find(bundle, name, &record, err);
    if (status != WS_OK) return status;

    ws_origin origin;
    const wsb_build *build = ws_choose_build(bundle, record, device, options->portable, &origin);
    if (!build) return no_code(bundle, record, device, "no code object or source suits it", err);
    if (origin != WS_FROM_OBJECT && options->no_jit && !device->backend->simulated)
        return no_code(bundle, record, device, "that needs a compile, and the JIT is off", err);

    ws_kernel *kernel = calloc(1, sizeof *kernel + build->entries.count * sizeof kernel->functions[0]);
    if (!kernel) return ws_fail(err, WS_NO_MEMORY, "%s: out of memory", name);
    atomic_fetch_add(&bundle->owners, 1);
    atomic_fetch_add(&device->owners, 1);
    *kernel =
        (ws_kernel){.bundle = bundle, .device = device, .record = record, .build = build, .origin = origin};
    status = prepare(kernel, options, err);
    if (status == WS_OK)
        *out = kernel;
    else
        ws_kernel_close(kernel);
    return status;
}

void ws_kernel_close(ws_kernel *kernel)
{
    if (!kernel) return;
    if (kernel->module) kernel->device->backend->unload(kernel->device->state, kernel->module);
    free(kernel->compiled);
    ws_device_close(kernel->device);
    ws_bundle_close(kernel->bundle);
    free(kernel);
}

ws_status ws_kernel_describe(const ws_kernel *kernel, ws_kernel_info *out, ws_error *err)
{
    if (!kernel) return ws_fail(err, WS_BAD_ARGUMENT, "ws_kernel_describe: kernel is NULL");
    const ws_kernel_info info = {.origin = kernel->origin,
                                 .cached = kernel->cached,
                                 .target = ws_bundle_text(kernel->bundle, kernel->build->target)};
    return ws_sized_fill(out, &info, sizeof info, "ws_kernel_info", err);
}

/* No rule falls as tokens rise, so each variant needs most at the top of its range. */
ws_status ws_kernel_scratch_size(const ws_kernel *kernel, int64_t tokens, size_t *bytes, ws_error *err)
{
    if (bytes) *bytes = 0;
    if (!kernel || !bytes)
        return ws_fail(err, WS_BAD_ARGUMENT, "ws_kernel_scratch_size: kernel or bytes is NULL");
    if (tokens < 0)
        return ws_fail(err, WS_BAD_ARGUMENT, "%s: the token count is %" PRId64, ws_kernel_name(kernel),
                       tokens);

    const wsb_variant *variants = ws_bundle_at(kernel->bundle, kernel->build->variants);
    uint64_t most = 0;
    for (uint64_t i = 0; tokens > 0 && i < kernel->build->variants.count; i++) {
        const uint64_t top =
            (uint64_t)tokens < variants[i].max_tokens ? (uint64_t)tokens : variants[i].max_tokens;
        const uint64_t need = ws_rule_value(&variants[i].scratch, top, kernel->device->info.multiprocessors);
        if (variants[i].min_tokens <= top && need > most) most = need;
    }
    if (most == WS_RULE_OVERFLOW)
        return ws_fail(err, WS_BAD_ARGUMENT, "%s: the scratch for %" PRId64 " tokens passes 2^63 bytes",
                       ws_kernel_name(kernel), tokens);
    *bytes = most;
    return WS_OK;
}
