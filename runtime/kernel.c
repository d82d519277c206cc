#include "kernel.h"

#include "choose.h"
#include "error.h"
#include "signature.h"
#include "sized.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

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
    const bool shipped = kernel->origin == WS_FROM_OBJECT;
    const void *image = shipped ? ws_bundle_at(kernel->bundle, build->object) : kernel->compiled.bytes;
    const size_t size = shipped ? build->object.count : kernel->compiled.size;
    void *module = NULL;
    ws_status status = backend->load(state, image, size, (uint32_t)build->wave, &module, err);
    if (status == WS_OK) kernel->module = module;

    const wsb_entry *entries = ws_bundle_at(kernel->bundle, build->entries);
    for (uint64_t i = 0; status == WS_OK && i < build->entries.count; i++)
        status = backend->function(state, module, ws_bundle_text(kernel->bundle, entries[i].symbol),
                                   entries[i].dynamic_lds, &kernel->functions[i], err);
    return status;
}

static ws_status choose_variants(ws_kernel *kernel, const char *name, ws_error *err)
{
    const wsb_variant *all = kernel->variants = ws_bundle_at(kernel->bundle, kernel->build->variants);
    const uint64_t count = kernel->variant_count = kernel->build->variants.count;
    if (!name) return WS_OK;
    for (uint64_t i = 0; i < count; i++) {
        if (strcmp(ws_bundle_text(kernel->bundle, all[i].name), name) != 0) continue;
        kernel->variants = &all[i];
        kernel->variant_count = 1;
        kernel->pinned = true;
        return WS_OK;
    }
    ws_set_error(err, "%s has no variant \"%s\" for %s; it has", ws_kernel_name(kernel), name,
                 ws_bundle_text(kernel->bundle, kernel->build->target));
    for (uint64_t i = 0; i < count; i++)
        ws_extend_error(err, "%s %s", i ? "," : "", ws_bundle_text(kernel->bundle, all[i].name));
    return WS_BAD_ARGUMENT;
}

static ws_status prepare(ws_kernel *kernel, const ws_load_options *options, ws_error *err)
{
    ws_error cause = {""};
    ws_status status = WS_OK;
    if (kernel->origin != WS_FROM_OBJECT)
        status = ws_jit(kernel->bundle, kernel->build, kernel->device, options->cache_dir, &kernel->compiled,
                        &cause);
    if (status == WS_UNAVAILABLE)
        return no_code(kernel->bundle, kernel->record, kernel->device, cause.message, err);
    if (status == WS_OK) status = load_module(kernel, &cause);
    return status == WS_OK ? WS_OK : ws_fail(err, status, "%s: %s", ws_kernel_name(kernel), cause.message);
}

ws_status ws_kernel_load(ws_bundle *bundle, ws_device *device, const char *name,
                         const ws_load_options *options, ws_kernel **out, ws_error *err)
{
    if (out) *out = NULL;
    if (!bundle || !device || !out)
        return ws_fail(err, WS_BAD_ARGUMENT, "ws_kernel_load: bundle, device or out is NULL");
    ws_load_options chosen = {0};
    const wsb_kernel *record = NULL;
    ws_status status = WS_OK;
    if (options)
        status = ws_sized_read(&chosen, options, offsetof(ws_load_options, variant), sizeof chosen,
                               "ws_load_options", err);
    if (status == WS_OK) status = ws_bundle_find(bundle, name, &record, err);
    if (status != WS_OK) return status;

    ws_origin origin;
    const wsb_build *build = ws_choose_build(bundle, record, device, chosen.portable, &origin);
    if (!build) return no_code(bundle, record, device, "no code object or source suits it", err);
    if (origin != WS_FROM_OBJECT && chosen.no_jit && !device->backend->simulated)
        return no_code(bundle, record, device, "that needs a compile, and the JIT is off", err);

    ws_kernel *kernel = calloc(1, sizeof *kernel + build->entries.count * sizeof kernel->functions[0]);
    if (!kernel) return ws_fail(err, WS_NO_MEMORY, "%s: out of memory", name);
    atomic_fetch_add(&bundle->owners, 1);
    atomic_fetch_add(&device->owners, 1);
    *kernel =
        (ws_kernel){.bundle = bundle, .device = device, .record = record, .build = build, .origin = origin};
    kernel->digest = ws_signature_digest(bundle, record);
    status = choose_variants(kernel, chosen.variant, err);
    if (status == WS_OK) status = prepare(kernel, &chosen, err);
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
    free(kernel->compiled.bytes);
    ws_device_close(kernel->device);
    ws_bundle_close(kernel->bundle);
    free(kernel);
}

ws_status ws_kernel_describe(const ws_kernel *kernel, ws_kernel_info *out, ws_error *err)
{
    if (!kernel) return ws_fail(err, WS_BAD_ARGUMENT, "ws_kernel_describe: kernel is NULL");
    const ws_kernel_info info = {.origin = kernel->origin,
                                 .cached = kernel->compiled.cached,
                                 .target = ws_bundle_text(kernel->bundle, kernel->build->target)};
    return ws_sized_fill(out, &info, sizeof info, sizeof info, "ws_kernel_info", err);
}

ws_status ws_kernel_check_signature(const ws_kernel *kernel, uint64_t digest, ws_error *err)
{
    if (!kernel) return ws_fail(err, WS_BAD_ARGUMENT, "ws_kernel_check_signature: kernel is NULL");
    if (digest == kernel->digest) return WS_OK;
    ws_set_error(err,
                 "%s: the program was compiled against a header for other tensors; use the header that was "
                 "built with this bundle. The kernel takes",
                 ws_kernel_name(kernel));
    ws_signature_list(kernel->bundle, kernel->record, err);
    return WS_BAD_ARGUMENT;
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

    const wsb_variant *variants = kernel->variants;
    uint64_t most = 0;
    for (uint64_t i = 0; tokens > 0 && i < kernel->variant_count; i++) {
        const uint64_t top =
            (uint64_t)tokens < variants[i].max_tokens ? (uint64_t)tokens : variants[i].max_tokens;
        const uint64_t need = ws_rule_value(&variants[i].scratch, top, kernel->device->info.multiprocessors);
        if (ws_variant_min_tokens(kernel, &variants[i]) <= top && need > most) most = need;
    }
    if (most == WS_RULE_OVERFLOW)
        return ws_fail(err, WS_BAD_ARGUMENT, "%s: the scratch for %" PRId64 " tokens passes 2^63 bytes",
                       ws_kernel_name(kernel), tokens);
    *bytes = most;
    return WS_OK;
}
