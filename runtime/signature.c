#include "signature.h"

#include "error.h"

#include <inttypes.h>
#include <stdio.h>

/* Room for two names of 255 bytes, and six numbers. */
enum { LINE_SIZE = 640 };

/* 64-bit FNV-1a, which the generator's Lua can work out too. */
static uint64_t fold(uint64_t digest, const char *text)
{
    for (; *text; text++) digest = (digest ^ (unsigned char)*text) * UINT64_C(0x100000001b3);
    return digest;
}

uint64_t ws_signature_digest(const ws_bundle *bundle, const wsb_kernel *record)
{
    const wsb_tensor *tensors = ws_bundle_at(bundle, record->tensors);
    const wsb_scalar *scalars = ws_bundle_at(bundle, record->scalars);
    uint64_t digest = UINT64_C(0xcbf29ce484222325);
    char line[LINE_SIZE];
    for (const wsb_tensor *t = tensors; t < tensors + record->tensors.count; t++) {
        snprintf(line, sizeof line, "%s %s %u %d %" PRId64 " %" PRId64 " %" PRId64 "\n",
                 ws_bundle_text(bundle, t->name), ws_bundle_text(bundle, t->type), t->role, t->table,
                 t->shape[0], t->shape[1], t->shape[2]);
        digest = fold(digest, line);
    }
    for (const wsb_scalar *s = scalars; s < scalars + record->scalars.count; s++) {
        snprintf(line, sizeof line, "%s %" PRIu64 "\n", ws_bundle_text(bundle, s->name), s->type);
        digest = fold(digest, line);
    }
    return digest;
}

void ws_signature_list(const ws_bundle *bundle, const wsb_kernel *record, ws_error *err)
{
    const wsb_tensor *tensors = ws_bundle_at(bundle, record->tensors);
    const wsb_scalar *scalars = ws_bundle_at(bundle, record->scalars);
    for (const wsb_tensor *t = tensors; t < tensors + record->tensors.count; t++) {
        ws_extend_error(err, "%s %s %s [", t == tensors ? "" : ",", ws_bundle_text(bundle, t->name),
                        ws_bundle_text(bundle, t->type));
        for (int axis = 0; axis < t->rank; axis++) {
            char length[24] = "tokens";
            if (t->shape[axis] != WS_TOKENS) snprintf(length, sizeof length, "%" PRId64, t->shape[axis]);
            ws_extend_error(err, "%s%s", axis ? ", " : "", length);
        }
        ws_extend_error(err, "]%s", t->table ? " by table" : "");
    }
    for (uint64_t i = 0; i < record->scalars.count; i++)
        ws_extend_error(err, ", %s", ws_bundle_text(bundle, scalars[i].name));
}
