#include "bundle_check.h"

#include "bundle_format.h"
#include "error.h"
#include "hash.h"

#include <inttypes.h>
#include <stdbool.h>
#include <string.h>

#if __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "bundles are read in place, and they are little-endian"
#endif

/* Spans may be shared, so a small file could describe an endless walk. */
enum { MAX_RECORDS = 1 << 22, MAX_BLOCK = 1024, MAX_ALIGNMENT = 256 };

typedef struct walk {
    const char *bytes;
    size_t size;
    uint64_t version, records_left;
    const wsb_kernel *kernel;
    const wsb_build *build;
    const char *fault; /* the innermost kind of record that was wrong */
} walk;

static bool lies_inside(const walk *w, wsb_span span, size_t record_bytes)
{
    return span.offset % 8 == 0 && span.offset <= w->size &&
           span.count <= (w->size - span.offset) / record_bytes;
}

static bool is_text(const walk *w, wsb_span span)
{
    if (!lies_inside(w, span, 1)) return false;
    const uint64_t end = span.offset + span.count;
    return span.count == 0 || (end < w->size && w->bytes[end] == '\0');
}

/* A name is part of file names and messages. */
static bool is_name(const walk *w, wsb_span span)
{
    if (span.count == 0 || span.count > 255 || !is_text(w, span)) return false;
    return strspn(w->bytes + span.offset,
                  "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_") == span.count;
}

static bool is_power_of_two_or_zero(uint64_t value)
{
    return (value & (value - 1)) == 0;
}

typedef struct record_kind {
    const char *name;
    size_t bytes;
    uint64_t most;
    bool (*is_valid)(walk *w, const void *record);
} record_kind;

static bool are_valid(walk *w, wsb_span span, record_kind kind)
{
    bool valid = span.count <= kind.most && span.count <= w->records_left && lies_inside(w, span, kind.bytes);
    if (valid) w->records_left -= span.count;
    for (uint64_t i = 0; valid && i < span.count; i++)
        valid = kind.is_valid(w, w->bytes + span.offset + i * kind.bytes);
    if (!valid && !w->fault) w->fault = kind.name;
    return valid;
}

#define ARE_VALID(w, span, kind, most)                                                                       \
    are_valid(w, span, (record_kind){#kind, sizeof(wsb_##kind), most, kind##_is_valid})

static bool arg_is_valid(walk *w, const void *record)
{
    const wsb_arg *arg = record;
    const wsb_tensor *tensors = (const void *)(w->bytes + w->kernel->tensors.offset);
    switch (arg->kind) {
    case WSB_ARG_VALUE:
    case WSB_ARG_SCRATCH:
        return true;
    case WSB_ARG_DATA:
    case WSB_ARG_ROW_STRIDE:
        return arg->index < w->kernel->tensors.count;
    case WSB_ARG_EXPERT_STRIDE:
        return arg->index < w->kernel->tensors.count && !tensors[arg->index].table;
    case WSB_ARG_SCALAR:
        return arg->index < w->kernel->scalars.count;
    default:
        return false;
    }
}

static bool step_is_valid(walk *w, const void *record)
{
    const wsb_step *step = record;
    return step->entry < w->build->entries.count && ARE_VALID(w, step->args, arg, WSB_MAX_ARGS);
}

static bool are_multiples(const walk *w, const uint8_t *multiples)
{
    for (size_t i = 0; i < w->kernel->tensors.count; i++)
        if (!is_power_of_two_or_zero(multiples[i])) return false;
    return true;
}

static bool is_span_of_multiples(const walk *w, wsb_span span)
{
    return span.count == w->kernel->tensors.count && lies_inside(w, span, 1) &&
           are_multiples(w, (const uint8_t *)w->bytes + span.offset);
}

static bool alignments_are_valid(const walk *w, const wsb_variant *variant)
{
    if (w->version == 1) return are_multiples(w, variant->alignments.version_1);
    return is_span_of_multiples(w, variant->alignments.bytes) &&
           (variant->alignments.ends.count == 0 || is_span_of_multiples(w, variant->alignments.ends));
}

static bool variant_is_valid(walk *w, const void *record)
{
    const wsb_variant *variant = record;
    return is_text(w, variant->name) && alignments_are_valid(w, variant) &&
           variant->min_tokens <= variant->max_tokens && ARE_VALID(w, variant->steps, step, WSB_MAX_STEPS);
}

static bool entry_is_valid(walk *w, const void *record)
{
    const wsb_entry *entry = record;
    return entry->symbol.count && is_text(w, entry->symbol) && entry->block >= 1 && entry->block <= MAX_BLOCK;
}

static bool build_is_valid(walk *w, const void *record)
{
    const wsb_build *build = w->build = record;
    return is_name(w, build->target) && is_text(w, build->chips) &&
           (build->wave == 32 || build->wave == 64) && is_text(w, build->amd_flags) &&
           is_text(w, build->nvidia_flags) && is_text(w, build->source) && lies_inside(w, build->object, 1) &&
           ARE_VALID(w, build->entries, entry, MAX_RECORDS) &&
           ARE_VALID(w, build->variants, variant, MAX_RECORDS);
}

static bool scalar_is_valid(walk *w, const void *record)
{
    const wsb_scalar *scalar = record;
    return is_name(w, scalar->name) && scalar->type <= WS_SCALAR_I32;
}

static bool tensor_is_valid(walk *w, const void *record)
{
    const wsb_tensor *tensor = record;
    if (tensor->rank < 1 || tensor->rank > 3) return false;
    const bool may_be_table = tensor->rank > 1 && tensor->shape[0] != WS_TOKENS && tensor->role == WS_INPUT;
    if (tensor->table > may_be_table) return false;
    for (uint32_t axis = 0; axis < tensor->rank; axis++) {
        const bool counts_tokens = axis + 1 < tensor->rank && tensor->shape[axis] == WS_TOKENS;
        if (tensor->shape[axis] < 1 && !counts_tokens) return false;
    }
    return is_name(w, tensor->name) && is_name(w, tensor->type) && tensor->role >= WS_INPUT &&
           tensor->role <= WS_INPUT_OUTPUT && tensor->row_bytes >= 1 && tensor->row_bytes <= INT64_MAX &&
           tensor->alignment >= 1 && tensor->alignment <= MAX_ALIGNMENT &&
           is_power_of_two_or_zero(tensor->alignment);
}

static bool kernel_is_valid(walk *w, const void *record)
{
    const wsb_kernel *kernel = w->kernel = record;
    return kernel->name.count && is_text(w, kernel->name) && is_name(w, kernel->operation) &&
           ARE_VALID(w, kernel->tensors, tensor, w->version == 1 ? WSB_VERSION_1_TENSORS : WSB_MAX_TENSORS) &&
           ARE_VALID(w, kernel->scalars, scalar, WSB_MAX_SCALARS) &&
           ARE_VALID(w, kernel->builds, build, MAX_RECORDS);
}

static bool layers_is_valid(walk *w, const void *record)
{
    const wsb_layers *layers = record;
    return lies_inside(w, layers->numbers, sizeof(uint32_t));
}

static bool header_is_valid(walk *w, const wsb_header *header)
{
    if (!is_text(w, header->name) || !ARE_VALID(w, header->kernels, kernel, MAX_RECORDS)) return false;
    if (w->version == 1) return true;
    return w->size >= sizeof *header && header->layers.count == header->kernels.count &&
           ARE_VALID(w, header->layers, layers, MAX_RECORDS);
}

/* The version comes before all else, since a newer format may change all else. */
static ws_status check_header(const wsb_header *header, size_t size, const char *place, ws_error *err)
{
    if (size == 0) return ws_fail(err, WS_BAD_BUNDLE, "%s: not a Wavesmith bundle: it is empty", place);
    if (memcmp(header, WSB_MAGIC, size < sizeof header->magic ? size : sizeof header->magic) != 0)
        return ws_fail(err, WS_BAD_BUNDLE, "%s: not a Wavesmith bundle", place);
    if (size < offsetof(wsb_header, layers))
        return ws_fail(err, WS_BAD_BUNDLE, "%s: the bundle is cut short: it has %zu bytes", place, size);
    if (header->version > WSB_VERSION)
        return ws_fail(err, WS_BAD_BUNDLE,
                       "%s: the bundle is from a newer Wavesmith: its format version is %" PRIu64
                       ", and Wavesmith %s reads up to %d",
                       place, header->version, WS_VERSION, WSB_VERSION);
    if (header->size != size)
        return ws_fail(err, WS_BAD_BUNDLE, "%s: the bundle is %s: it has %zu bytes and should have %" PRIu64,
                       place, size < header->size ? "cut short" : "damaged", size, header->size);
    const size_t summed_from = offsetof(wsb_header, checksum) + sizeof header->checksum;
    if (header->version == 0 ||
        header->checksum != ws_checksum((const char *)header + summed_from, size - summed_from))
        return ws_fail(err, WS_BAD_BUNDLE, "%s: the bundle is damaged: its %s is wrong", place,
                       header->version ? "checksum" : "version");
    return WS_OK;
}

ws_status ws_bundle_check(const void *bytes, size_t size, const char *place, ws_error *err)
{
    const wsb_header *header = bytes;
    const ws_status status = check_header(header, size, place, err);
    if (status != WS_OK) return status;
    walk w = {.bytes = bytes, .size = size, .version = header->version, .records_left = MAX_RECORDS};
    if (header_is_valid(&w, header)) return WS_OK;
    return ws_fail(err, WS_BAD_BUNDLE, "%s: the bundle is malformed: it has a bad %s record", place,
                   w.fault ? w.fault : "header");
}
