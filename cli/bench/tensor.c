#include "cli/bench/tensor.h"

#include "cli/bench/timer_driver.h"
#include "gen/status.h"
#include "reference/random.h"
#include "reference/reference.h"
#include "runtime/device.h"
#include "runtime/error.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Random rows are slow to make by the gigabyte, so a pattern of about this size repeats. The rows of the
 * tokens and of a router decide which experts are chosen, so theirs is longer than the experts'. */
enum { PATTERN_BYTES = 32 << 20, STACK_PATTERN_BYTES = 2 << 20, POISON_BYTES = 1 << 20 };
enum { ALIGNMENT = 256, TABLE_ALIGNMENT = 16, SAMPLE_ROWS = 257 };

typedef struct pattern {
    char *bytes;
    size_t size;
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
    if (strcmp(info->name, "weights") == 0) return 1 / (double)bench_columns(info);
    return strcmp(info->name, "expert_scale") == 0;
}

/* What follows a matrix's name in those of its codes and its planes. */
static const char *const parts[] = {"", "_scale", "_zero", "_global"};
enum { PART_COUNT = sizeof parts / sizeof parts[0] };

/* The matrix with planes that a tensor is a part of, or NULL. */
static const ws_tensor_info *planar_matrix_of(const bench_signature *signature, uint32_t index)
{
    for (const ws_tensor_info *matrix = signature->tensors; matrix < signature->tensors + signature->count;
         matrix++) {
        bool has_planes = false, has_tensor = false;
        for (size_t part = 0; part < PART_COUNT; part++) {
            const uint32_t found = bench_tensor_named(signature, matrix->name, parts[part]);
            has_planes |= part > 0 && found != BENCH_NO_TENSOR;
            has_tensor |= found == index;
        }
        if (has_planes && has_tensor) return matrix;
    }
    return NULL;
}

/* The sizes of codes and scales depend on each other, so a sample of the whole matrix is drawn. Any of its
 * codes go with any of its scales. */
static pattern planar_pattern(const bench_signature *signature, uint32_t index, const ws_tensor_info *matrix)
{
    wsr_tensor sample[PART_COUNT];
    wsr_call call = {.tensors = sample};
    pattern wanted = {0};
    for (size_t part = 0; part < PART_COUNT; part++) {
        const uint32_t found = bench_tensor_named(signature, matrix->name, parts[part]);
        if (found == BENCH_NO_TENSOR) continue;
        const ws_tensor_info *info = &signature->tensors[found];
        const wsr_type *type = wsr_type_named(info->type);
        const int64_t columns = info->rank == matrix->rank ? bench_columns(info) : 1;
        const size_t row_bytes = wsr_bytes(type, columns), size = SAMPLE_ROWS * row_bytes;
        char *data = gen_allocated(malloc(size));
        sample[call.tensor_count++] =
            (wsr_tensor){info->name, type, data, 1, SAMPLE_ROWS, columns, 0, (int64_t)row_bytes};
        if (found == index) wanted = (pattern){data, size};
    }
    wsr_fill_matrix(&call, matrix->name, 1 / sqrt((double)bench_columns(matrix)), index);
    for (int i = 0; i < call.tensor_count; i++)
        if (sample[i].data != wanted.bytes) free(sample[i].data);
    return wanted;
}

static pattern random_pattern(const bench_signature *signature, uint32_t index, int64_t all_rows)
{
    const ws_tensor_info *info = &signature->tensors[index], *matrix = planar_matrix_of(signature, index);
    if (matrix) return planar_pattern(signature, index, matrix);
    const wsr_type *type = wsr_type_named(info->type);
    /* An odd period keeps neighbouring experts and copies different. */
    const int64_t period = (info->rank == 3 ? STACK_PATTERN_BYTES : PATTERN_BYTES) / info->row_bytes | 1;
    const int64_t rows = all_rows < period ? all_rows : period;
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

/* Fills `bytes` on the device with the pattern, and frees that. */
static ws_status spread(ws_device *device, char *to, size_t bytes, pattern from, ws_error *err)
{
    const size_t sent = device->backend->simulated || bytes < from.size ? bytes : from.size;
    ws_status status = WS_OK;
    for (size_t at = 0; at < sent && !status; at += from.size)
        status = ws_copy(device, to + at, from.bytes, from.size < sent - at ? from.size : sent - at,
                         WS_TO_DEVICE, err);
    free(from.bytes);
    return status || sent == bytes ? status : timer_driver_repeat(device, to, sent, bytes, err);
}

ws_status bench_tensor_poison(ws_device *device, const bench_tensor *tensor, ws_error *err)
{
    pattern ones = {.size = tensor->bytes < POISON_BYTES ? tensor->bytes : POISON_BYTES};
    ones.bytes = memset(gen_allocated(malloc(ones.size)), 0xFF, ones.size);
    return spread(device, tensor->data, tensor->bytes, ones, err);
}

/* Gives each copy a table that points at its experts. */
static ws_status make_tables(ws_device *device, const ws_tensor_info *info, bench_tensor *tensor,
                             ws_error *err)
{
    const size_t experts = (size_t)info->shape[0], count = experts * tensor->copies;
    const size_t expert_bytes = tensor->bytes / experts;
    if (expert_bytes % TABLE_ALIGNMENT)
        return ws_fail(err, WS_BAD_ARGUMENT,
                       "cannot time a table whose experts of %s are no multiple of %d bytes", info->name,
                       TABLE_ALIGNMENT);
    uint64_t *pointers = gen_allocated(calloc(count, sizeof *pointers));
    for (size_t i = 0; i < count; i++)
        pointers[i] = (uintptr_t)tensor->data + i / experts * tensor->pitch + i % experts * expert_bytes;
    tensor->table_bytes = experts * sizeof *pointers;
    ws_status status = ws_alloc(device, count * sizeof *pointers, &tensor->tables, err);
    if (!status)
        status = ws_copy(device, tensor->tables, pointers, count * sizeof *pointers, WS_TO_DEVICE, err);
    free(pointers);
    return status;
}

const void *bench_tensor_copy(const bench_tensor *tensor, size_t number)
{
    const size_t copy = number % tensor->copies;
    return tensor->tables ? (char *)tensor->tables + copy * tensor->table_bytes
                          : tensor->data + copy * tensor->pitch;
}

void bench_tensor_free(ws_device *device, const bench_tensor *tensor)
{
    ws_free(device, tensor->data);
    ws_free(device, tensor->tables);
}

ws_status bench_tensor_make(ws_device *device, const bench_signature *signature, uint32_t index,
                            int64_t tokens, size_t copies, bench_tensor *out, ws_error *err)
{
    const ws_tensor_info *info = &signature->tensors[index];
    const size_t row_bytes = (size_t)info->row_bytes, bytes = (size_t)bench_rows(info, tokens) * row_bytes;
    /* Whole rows lie between the copies, so that each is aligned like an allocation of its own. */
    *out = (bench_tensor){.bytes = bytes, .pitch = bytes, .copies = copies};
    while (out->pitch % ALIGNMENT) out->pitch += row_bytes;
    const size_t all_bytes = out->pitch * (copies - 1) + bytes;
    void *data = NULL;
    ws_status status = ws_alloc(device, all_bytes, &data, err);
    out->data = data;
    if (!status && info->table) status = make_tables(device, info, out, err);
    if (status) return status;
    if (info->role != WS_INPUT) return bench_tensor_poison(device, out, err);
    const pattern rows = random_pattern(signature, index, (int64_t)(all_bytes / row_bytes));
    return spread(device, out->data, all_bytes, rows, err);
}
