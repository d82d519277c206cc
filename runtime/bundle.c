#include "bundle.h"

#include "bundle_check.h"
#include "error.h"
#include "os.h"
#include "sized.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_BUNDLE_BYTES = 1 << 30 };

const char *ws_version(void)
{
    return WS_VERSION;
}

static ws_status too_large(const char *place, ws_error *err)
{
    return ws_fail(err, WS_BAD_BUNDLE, "%s: not a Wavesmith bundle, which is at most 1 GiB", place);
}

/* Owns `bytes` whatever the result. They are NULL where their allocation failed. */
static ws_status adopt(void *bytes, size_t size, const char *place, ws_bundle **out, ws_error *err)
{
    ws_bundle *bundle = bytes ? malloc(sizeof *bundle) : NULL;
    if (!bundle) {
        free(bytes);
        return ws_fail(err, WS_NO_MEMORY, "%s: out of memory", place);
    }
    atomic_init(&bundle->owners, 1);
    bundle->bytes = bytes;
    bundle->size = size;
    const ws_status status = ws_bundle_check(bytes, size, place, err);
    if (status == WS_OK)
        *out = bundle;
    else
        ws_bundle_close(bundle);
    return status;
}

ws_status ws_bundle_open(const char *path, ws_bundle **out, ws_error *err)
{
    if (out) *out = NULL;
    if (!path || !out) return ws_fail(err, WS_BAD_ARGUMENT, "ws_bundle_open: path or out is NULL");
    void *bytes;
    size_t size;
    const int code = ws_os_read_file(path, MAX_BUNDLE_BYTES, &bytes, &size);
    if (code == EFBIG) return too_large(path, err);
    if (code && code != ENOMEM)
        return ws_fail(err, WS_BAD_BUNDLE, "%s: cannot read the bundle: %s", path, ws_os_error_text(code));
    return adopt(bytes, size, path, out, err);
}

ws_status ws_bundle_open_memory(const void *bytes, size_t size, ws_bundle **out, ws_error *err)
{
    const char *place = "bundle in memory";
    if (out) *out = NULL;
    if (!bytes || !out) return ws_fail(err, WS_BAD_ARGUMENT, "ws_bundle_open_memory: bytes or out is NULL");
    if (size > MAX_BUNDLE_BYTES) return too_large(place, err);
    void *copy = malloc(size ? size : 1);
    if (copy) memcpy(copy, bytes, size);
    return adopt(copy, size, place, out, err);
}

void ws_bundle_close(ws_bundle *bundle)
{
    if (!bundle || atomic_fetch_sub(&bundle->owners, 1) > 1) return;
    free(bundle->bytes);
    free(bundle);
}

size_t ws_bundle_kernel_count(const ws_bundle *bundle)
{
    return bundle ? ws_bundle_header(bundle)->kernels.count : 0;
}

static const wsb_kernel *kernels_of(const ws_bundle *bundle)
{
    return ws_bundle_at(bundle, ws_bundle_header(bundle)->kernels);
}

const char *ws_bundle_kernel_name(const ws_bundle *bundle, size_t index)
{
    if (index >= ws_bundle_kernel_count(bundle)) return NULL;
    return ws_bundle_text(bundle, kernels_of(bundle)[index].name);
}

static wsb_span layers_of(const ws_bundle *bundle, size_t index)
{
    const wsb_header *header = ws_bundle_header(bundle);
    if (header->version == 1) return (wsb_span){0};
    return ((const wsb_layers *)ws_bundle_at(bundle, header->layers))[index].numbers;
}

const char *ws_bundle_layer_kernel(const ws_bundle *bundle, uint32_t layer)
{
    for (size_t index = 0; index < ws_bundle_kernel_count(bundle); index++) {
        const wsb_span span = layers_of(bundle, index);
        const uint32_t *layers = ws_bundle_at(bundle, span);
        for (uint64_t i = 0; i < span.count; i++)
            if (layers[i] == layer) return ws_bundle_kernel_name(bundle, index);
    }
    return NULL;
}

ws_status ws_bundle_find(const ws_bundle *bundle, const char *name, const wsb_kernel **out, ws_error *err)
{
    if (!bundle || !name) return ws_fail(err, WS_BAD_ARGUMENT, "the bundle or the kernel's name is NULL");
    const size_t count = ws_bundle_kernel_count(bundle);
    for (size_t i = 0; i < count; i++) {
        *out = &kernels_of(bundle)[i];
        if (strcmp(ws_bundle_text(bundle, (*out)->name), name) == 0) return WS_OK;
    }
    ws_set_error(err, "the bundle %s has no kernel \"%s\"; it has",
                 ws_bundle_text(bundle, ws_bundle_header(bundle)->name), name);
    for (size_t i = 0; i < count; i++)
        ws_extend_error(err, "%s %s", i ? "," : "", ws_bundle_kernel_name(bundle, i));
    return WS_BAD_ARGUMENT;
}

ws_status ws_bundle_signature(const ws_bundle *bundle, const char *kernel, ws_signature *out, ws_error *err)
{
    const wsb_kernel *record = NULL;
    const ws_status status = ws_bundle_find(bundle, kernel, &record, err);
    if (status != WS_OK) return status;
    const wsb_span layers = layers_of(bundle, (size_t)(record - kernels_of(bundle)));
    const ws_signature signature = {.name = ws_bundle_text(bundle, record->name),
                                    .operation = ws_bundle_text(bundle, record->operation),
                                    .tensor_count = (uint32_t)record->tensors.count,
                                    .scalar_count = (uint32_t)record->scalars.count,
                                    .layers = ws_bundle_at(bundle, layers),
                                    .layer_count = (uint32_t)layers.count};
    return ws_sized_fill(out, &signature, offsetof(ws_signature, layers), sizeof signature, "ws_signature",
                         err);
}

ws_status ws_bundle_tensor(const ws_bundle *bundle, const char *kernel, uint32_t index, ws_tensor_info *out,
                           ws_error *err)
{
    const wsb_kernel *record = NULL;
    const ws_status status = ws_bundle_find(bundle, kernel, &record, err);
    if (status != WS_OK) return status;
    if (index >= record->tensors.count)
        return ws_fail(err, WS_BAD_ARGUMENT, "%s has no tensor %u", kernel, index);
    const wsb_tensor *tensor = (const wsb_tensor *)ws_bundle_at(bundle, record->tensors) + index;
    const ws_tensor_info info = {.name = ws_bundle_text(bundle, tensor->name),
                                 .type = ws_bundle_text(bundle, tensor->type),
                                 .role = (ws_role)tensor->role,
                                 .rank = tensor->rank,
                                 .shape = {tensor->shape[0], tensor->shape[1], tensor->shape[2]},
                                 .row_bytes = (int64_t)tensor->row_bytes,
                                 .alignment = (uint32_t)tensor->alignment,
                                 .table = tensor->table};
    return ws_sized_fill(out, &info, sizeof info, sizeof info, "ws_tensor_info", err);
}

ws_status ws_bundle_scalar(const ws_bundle *bundle, const char *kernel, uint32_t index, ws_scalar_info *out,
                           ws_error *err)
{
    const wsb_kernel *record = NULL;
    const ws_status status = ws_bundle_find(bundle, kernel, &record, err);
    if (status != WS_OK) return status;
    if (index >= record->scalars.count)
        return ws_fail(err, WS_BAD_ARGUMENT, "%s has no scalar %u", kernel, index);
    const wsb_scalar *scalar = (const wsb_scalar *)ws_bundle_at(bundle, record->scalars) + index;
    const ws_scalar_info info = {.name = ws_bundle_text(bundle, scalar->name),
                                 .type = (ws_scalar_type)scalar->type};
    return ws_sized_fill(out, &info, sizeof info, sizeof info, "ws_scalar_info", err);
}
