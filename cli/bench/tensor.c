#include "cli/bench/tensor.h"

#include "gen/status.h"
#include "reference/random.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Random rows are slow to make by the gigabyte, so a pattern of about this size repeats. */
enum { PATTERN_BYTES = 16 << 20, ALIGNMENT = 256, FP8_BLOCK_SIDE = 128 };

typedef struct pattern {
    char *bytes;
    size_t size, next;
} pattern;

/* Each row's ids are distinct while the experts last, and every expert is as likely. */
static void fill_ids(const wsr_type *type, char *data, int64_t rows, int64_t slots, int64_t experts,
                     uint64_t seed)
{
    double *order = gen_allocated(calloc((size_t)experts, sizeof *order));
    for (int64_t i = 0; i < experts; i++) order[i] = (double)i;
    for (int64_t i = 0; i < rows * slots; i++) {
        const int64_t place = i % slots % experts;
        const int64_t pick = place + (int64_t)(wsr_random(&seed) % (uint64_t)(experts - place));
        const double id = order[pick];
        order[pick] = order[place];
        order[place] = id;
        wsr_encode(type, data + wsr_bytes(type, i), 1, &id);
    }
    free(order);
}

/* A matrix keeps a unit input near unit size. A large bias would favour some experts. */
static double rms_of(const ws_tensor_info *info)
{
    if (strcmp(info->type, "i8") == 0) return 36;
    if (strncmp(info->type, "fp8", 3) == 0 || bench_has_tokens(info))
        return bench_name_ends(info, "logits") ? 2 : 1;
    return bench_name_ends(info, "bias") ? 1e-4 : 1 / sqrt((double)bench_columns(info));
}

/* The middle of the range of a tensor of positive factors, or 0 for any other tensor. */
static double factor_of(const ws_tensor_info *info)
{
    const double columns = (double)bench_columns(info);
    if (strcmp(info->name, "weights") == 0) return 1 / columns;
    if (!bench_name_ends(info, "_scale")) return 0;
    return info->rank == 1 ? 1 : 1 / (WSR_FP8_BLOCK_RMS * sqrt(columns * FP8_BLOCK_SIDE));
}

static pattern random_pattern(const bench_signature *signature, uint32_t index, int64_t all_rows)
{
    const ws_tensor_info *info = &signature->tensors[index];
    const wsr_type *type = wsr_type_named(info->type);
    /* An odd period keeps neighbouring experts and copies different. */
    const int64_t period = PATTERN_BYTES / info->row_bytes | 1, rows = all_rows < period ? all_rows : period;
    const int64_t values = rows * bench_columns(info);
    pattern made = {.size = (size_t)(rows * info->row_bytes)};
    made.bytes = gen_allocated(malloc(made.size));

    const double factor = factor_of(info);
    if (strcmp(info->name, "ids") == 0)
        fill_ids(type, made.bytes, rows, signature->slots, signature->experts, index);
    else if (factor > 0)
        wsr_fill_uniform(type, made.bytes, values, factor / 2, factor * 3 / 2, index);
    else
        wsr_fill(type, made.bytes, values, rms_of(info), index);
    return made;
}

static ws_status upload(ws_device *device, char *to, size_t bytes, pattern *from, ws_error *err)
{
    ws_status status = WS_OK;
    while (bytes && !status) {
        const size_t left = from->size - from->next, part = bytes < left ? bytes : left;
        status = ws_copy(device, to, from->bytes + from->next, part, WS_TO_DEVICE, err);
        from->next = (from->next + part) % from->size;
        to += part;
        bytes -= part;
    }
    return status;
}

ws_status bench_tensor_poison(ws_device *device, const bench_tensor *tensor, ws_error *err)
{
    pattern ones = {.size = tensor->bytes < PATTERN_BYTES ? tensor->bytes : PATTERN_BYTES};
    ones.bytes = memset(gen_allocated(malloc(ones.size)), 0xFF, ones.size);
    const ws_status status = upload(device, tensor->data, tensor->bytes, &ones, err);
    free(ones.bytes);
    return status;
}

ws_status bench_tensor_make(ws_device *device, const bench_signature *signature, uint32_t index,
                            int64_t tokens, size_t copies, bench_tensor *out, ws_error *err)
{
    const ws_tensor_info *info = &signature->tensors[index];
    const int64_t rows = bench_rows(info, tokens);
    const size_t bytes = (size_t)(rows * info->row_bytes);
    *out = (bench_tensor){NULL, bytes, (bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT, copies};
    void *data = NULL;
    ws_status status = ws_alloc(device, out->pitch * (copies - 1) + bytes, &data, err);
    out->data = data;
    if (status) return status;
    if (info->role != WS_INPUT) return bench_tensor_poison(device, out, err);

    pattern source = random_pattern(signature, index, rows * (int64_t)copies);
    for (size_t copy = 0; copy < copies && !status; copy++)
        status = upload(device, out->data + copy * out->pitch, bytes, &source, err);
    free(source.bytes);
    return status;
}
