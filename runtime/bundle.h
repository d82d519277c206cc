/* The inside of an open bundle. Opening checks every span, count and index, so readers need not. */
#ifndef WS_BUNDLE_H
#define WS_BUNDLE_H

#include "bundle_format.h"
#include "wavesmith.h"

#include <stdatomic.h>
#include <stdbool.h>

struct ws_bundle {
    atomic_size_t owners; /* the caller, and each loaded kernel */
    unsigned char *bytes;
    size_t size;
};

static inline const wsb_header *ws_bundle_header(const ws_bundle *bundle)
{
    return (const void *)bundle->bytes;
}

/* The first of a span's records. */
static inline const void *ws_bundle_at(const ws_bundle *bundle, wsb_span span)
{
    return bundle->bytes + span.offset;
}

static inline const char *ws_bundle_text(const ws_bundle *bundle, wsb_span span)
{
    return span.count ? ws_bundle_at(bundle, span) : "";
}

/* A byte for each of the kernel's tensors. */
static inline const uint8_t *ws_variant_alignment(const ws_bundle *bundle, const wsb_variant *variant)
{
    if (ws_bundle_header(bundle)->version == 1) return variant->alignments.version_1;
    return ws_bundle_at(bundle, variant->alignments.bytes);
}

/* The same, or NULL if the variant asks nothing of where tensors end. */
static inline const uint8_t *ws_variant_ends(const ws_bundle *bundle, const wsb_variant *variant)
{
    if (ws_bundle_header(bundle)->version == 1 || variant->alignments.ends.count == 0) return NULL;
    return ws_bundle_at(bundle, variant->alignments.ends);
}

/* The error lists the kernels that the bundle has. */
ws_status ws_bundle_find(const ws_bundle *bundle, const char *name, const wsb_kernel **out, ws_error *err);

/* What a rule gives where it passes 63 bits. It is above every limit that callers check. */
#define WS_RULE_OVERFLOW UINT64_MAX

/* `units` is the device's multiprocessor count; 0 leaves `cap_per_unit` out. */
static inline uint64_t ws_rule_value(const wsb_rule *rule, uint64_t tokens, uint32_t units)
{
    uint64_t value;
    bool overflow = __builtin_mul_overflow(tokens, rule->per_token, &value);
    overflow |= __builtin_add_overflow(value, rule->base, &value);
    if (rule->divisor > 1) value /= rule->divisor;
    overflow |= __builtin_mul_overflow(value, rule->times, &value);
    overflow |= __builtin_add_overflow(value, rule->plus, &value);
    if (overflow || value > INT64_MAX) value = WS_RULE_OVERFLOW;

    uint64_t unit_cap;
    if (__builtin_mul_overflow(rule->cap_per_unit, units, &unit_cap)) unit_cap = 0;
    if (rule->cap && value > rule->cap) value = rule->cap;
    if (unit_cap && value > unit_cap) value = unit_cap;
    return value;
}

#endif
