#include "jit.h"

#include "cache.h"
#include "choose.h"
#include "error.h"

#include <stdlib.h>

enum { COMPILER_ID_SIZE = 256 };

static ws_status obtain(const ws_device *device, const ws_compile_job *job, const char *cache_dir,
                        ws_jit_image *out, ws_error *err)
{
    char compiler[COMPILER_ID_SIZE];
    ws_status status = device->backend->compiler_id(device->state, compiler, sizeof compiler, err);
    if (status != WS_OK) return status;

    ws_cache cache;
    ws_cache_locate(&cache, cache_dir);
    const ws_digest key = ws_cache_key(compiler, job);
    out->cached = ws_cache_get(&cache, key, &out->bytes, &out->size);
    if (out->cached) return WS_OK;
    void *image = NULL;
    status = device->backend->compile(device->state, job, &image, &out->size, err);
    if (status != WS_OK) return status;
    out->bytes = image;
    ws_cache_put(&cache, key, image, out->size);
    return WS_OK;
}

ws_status ws_jit(const ws_bundle *bundle, const wsb_build *build, const ws_device *device,
                 const char *cache_dir, ws_jit_image *out, ws_error *err)
{
    const wsb_entry *entries = ws_bundle_at(bundle, build->entries);
    const char **symbols = (const char **)calloc(build->entries.count + 1, sizeof *symbols);
    if (!symbols) return ws_fail(err, WS_NO_MEMORY, "out of memory for a compile");
    for (uint64_t i = 0; i < build->entries.count; i++)
        symbols[i] = ws_bundle_text(bundle, entries[i].symbol);

    const ws_compile_job job = {.source = ws_bundle_text(bundle, build->source),
                                .flags = ws_bundle_text(bundle, ws_build_flags(build, device)),
                                .chip = device->info.chip,
                                .symbols = symbols,
                                .symbol_count = build->entries.count};
    const ws_status status = obtain(device, &job, cache_dir, out, err);
    free((void *)symbols);
    return status;
}
