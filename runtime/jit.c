/* Turns a build's source into an image, through the cache. */
#include "cache.h"
#include "error.h"
#include "kernel.h"

#include <stdlib.h>

enum { COMPILER_ID_SIZE = 8192 };

static ws_status key_for(const ws_device *device, const ws_compile_job *job, ws_digest *key, ws_error *err)
{
    char compiler[COMPILER_ID_SIZE];
    const ws_status status = device->backend->compiler_id(device->state, compiler, sizeof compiler, err);
    if (status != WS_OK) return status;
    const char *const parts[] = {device->backend->name, compiler, job->chip, job->flags, job->source};
    *key = (ws_digest){0};
    for (size_t i = 0; i < sizeof parts / sizeof parts[0]; i++) ws_digest_add_text(key, parts[i]);
    for (size_t i = 0; i < job->symbol_count; i++) ws_digest_add_text(key, job->symbols[i]);
    return WS_OK;
}

static ws_status obtain(ws_kernel *kernel, const ws_compile_job *job, const char *cache_dir, ws_error *err)
{
    const ws_device *device = kernel->device;
    ws_digest key;
    ws_status status = key_for(device, job, &key, err);
    if (status != WS_OK) return status;

    ws_cache cache;
    ws_cache_locate(&cache, cache_dir);
    kernel->cached = ws_cache_get(&cache, key, &kernel->compiled, &kernel->compiled_size);
    if (kernel->cached) return WS_OK;
    void *image = NULL;
    status = device->backend->compile(device->state, job, &image, &kernel->compiled_size, err);
    if (status != WS_OK) return status;
    kernel->compiled = image;
    ws_cache_put(&cache, key, image, kernel->compiled_size);
    return WS_OK;
}

ws_status ws_jit(ws_kernel *kernel, const char *cache_dir, ws_error *err)
{
    const ws_bundle *bundle = kernel->bundle;
    const wsb_build *build = kernel->build;
    const wsb_entry *entries = ws_bundle_at(bundle, build->entries);
    const char **symbols = (const char **)calloc(build->entries.count + 1, sizeof *symbols);
    if (!symbols) return ws_fail(err, WS_NO_MEMORY, "out of memory for a compile");
    for (uint64_t i = 0; i < build->entries.count; i++)
        symbols[i] = ws_bundle_text(bundle, entries[i].symbol);

    const ws_compile_job job = {.source = ws_bundle_text(bundle, build->source),
                                .flags = ws_bundle_text(bundle, ws_build_flags(build, kernel->device)),
                                .chip = kernel->device->info.chip,
                                .symbols = symbols,
                                .symbol_count = build->entries.count};
    const ws_status status = obtain(kernel, &job, cache_dir, err);
    free((void *)symbols);
    return status;
}
