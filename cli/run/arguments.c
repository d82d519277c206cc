#include "cli/run/arguments.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

static gen_status read_signature(run_arguments *arguments, const ws_bundle *bundle, const char *kernel,
                                 gen_error *err)
{
    ws_error cause;
    arguments->signature.size = sizeof arguments->signature;
    ws_status status = ws_bundle_signature(bundle, kernel, &arguments->signature, &cause);
    for (uint32_t i = 0; status == WS_OK && i < arguments->signature.tensor_count; i++) {
        arguments->tensors[i].info.size = sizeof(ws_tensor_info);
        status = ws_bundle_tensor(bundle, kernel, i, &arguments->tensors[i].info, &cause);
    }
    for (uint32_t i = 0; status == WS_OK && i < arguments->signature.scalar_count; i++) {
        arguments->scalars[i].info.size = sizeof(ws_scalar_info);
        status = ws_bundle_scalar(bundle, kernel, i, &arguments->scalars[i].info, &cause);
    }
    return status == WS_OK ? GEN_OK : gen_fail(err, GEN_BAD_INPUT, "%s", cause.message);
}

/* A name that an operand may have, and where its value goes. */
typedef struct slot {
    const char *name;
    const char **value;
} slot;

static size_t list_slots(run_arguments *arguments, slot *slots)
{
    size_t count = 0;
    for (run_tensor *tensor = arguments->tensors;
         tensor < arguments->tensors + arguments->signature.tensor_count; tensor++)
        if (tensor->info.role & WS_INPUT) slots[count++] = (slot){tensor->info.name, &tensor->path};
    for (uint32_t i = 0; i < arguments->signature.scalar_count; i++)
        slots[count++] = (slot){arguments->scalars[i].info.name, &arguments->scalars[i].text};
    return count;
}

static gen_status assign(run_arguments *arguments, const char *operand, gen_error *err)
{
    const char *kernel = arguments->signature.name;
    const size_t length = strcspn(operand, "=");
    if (length == 0 || !operand[length] || !operand[length + 1])
        return gen_fail(err, GEN_BAD_INPUT, "%s: '%s' is neither name=FILE.npy nor name=NUMBER", kernel,
                        operand);

    slot slots[WSB_MAX_TENSORS + WSB_MAX_SCALARS];
    const size_t count = list_slots(arguments, slots);
    for (size_t i = 0; i < count; i++) {
        if (strlen(slots[i].name) != length || strncmp(slots[i].name, operand, length) != 0) continue;
        if (*slots[i].value)
            return gen_fail(err, GEN_BAD_INPUT, "%s: %s is given twice", kernel, slots[i].name);
        *slots[i].value = operand + length + 1;
        return GEN_OK;
    }
    gen_fail(err, GEN_BAD_INPUT, "%s: '%.*s' is not an input; the inputs are", kernel, (int)length, operand);
    for (size_t i = 0; i < count; i++) {
        const size_t used = strlen(err->message);
        snprintf(err->message + used, sizeof err->message - used, "%s %s", i ? "," : "", slots[i].name);
    }
    return GEN_BAD_INPUT;
}

static gen_status read_scalar(const char *kernel, const run_scalar *scalar, ws_scalar *value, gen_error *err)
{
    if (!scalar->text) return GEN_OK;
    char *end;
    const double number = strtod(scalar->text, &end);
    const bool is_f32 = scalar->info.type == WS_SCALAR_F32;
    const bool in_range = is_f32 ? isfinite((float)number)
                                 : number >= INT32_MIN && number <= INT32_MAX && number == (int32_t)number;
    if (*end || !in_range)
        return gen_fail(err, GEN_BAD_INPUT, "%s: %s takes a %s, not '%s'", kernel, scalar->info.name,
                        is_f32 ? "finite f32 number" : "32-bit whole number", scalar->text);
    if (is_f32)
        value->f32 = (float)number;
    else
        value->i32 = (int32_t)number;
    return GEN_OK;
}

/* What the tensor's file holds. Types that NumPy has no numbers for are rows of bytes. */
static npy_array layout_of(const ws_tensor_info *info, int64_t tokens)
{
    static const struct {
        const char *type;
        char kind;
        size_t bytes;
    } numbers[] = {{"f32", 'f', 4}, {"f16", 'f', 2}, {"bf16", 'u', 2},
                   {"i8", 'i', 1},  {"i32", 'i', 4}, {"i64", 'i', 8}};

    npy_array array = {.kind = 'u', .item_bytes = 1, .rank = (int)info->rank};
    for (size_t i = 0; i < sizeof numbers / sizeof numbers[0]; i++) {
        if (strcmp(numbers[i].type, info->type) != 0 || (size_t)info->row_bytes % numbers[i].bytes) continue;
        array.kind = numbers[i].kind;
        array.item_bytes = numbers[i].bytes;
    }
    for (int axis = 0; axis < array.rank; axis++)
        array.shape[axis] = info->shape[axis] == WS_TOKENS ? tokens : info->shape[axis];
    array.shape[array.rank - 1] = info->row_bytes / (int64_t)array.item_bytes;
    return array;
}

static gen_status check_layout(run_arguments *arguments, const run_tensor *tensor, gen_error *err)
{
    const char *name = tensor->info.name;
    const npy_array *got = &tensor->array;
    const npy_array want = layout_of(&tensor->info, WS_TOKENS);
    char wanted[NPY_TEXT_SIZE];
    char found[NPY_TEXT_SIZE];
    if (got->kind != want.kind || got->item_bytes != want.item_bytes)
        return gen_fail(err, GEN_BAD_INPUT, "%s: %s is %s and takes the dtype %s, not %s", tensor->path, name,
                        tensor->info.type, npy_type_text(&want, wanted), npy_type_text(got, found));

    for (int axis = 0; axis < want.rank; axis++) {
        const bool counts_tokens = want.shape[axis] == WS_TOKENS;
        if (got->rank != want.rank || (!counts_tokens && got->shape[axis] != want.shape[axis]))
            return gen_fail(err, GEN_BAD_INPUT, "%s: %s takes the shape %s, not %s", tensor->path, name,
                            npy_shape_text(&want, wanted), npy_shape_text(got, found));
        if (!counts_tokens) continue;
        if (arguments->tokens_from && got->shape[axis] != arguments->tokens)
            return gen_fail(err, GEN_BAD_INPUT, "%s: %s has %" PRId64 " tokens, and %s has %" PRId64,
                            tensor->path, name, got->shape[axis], arguments->tokens_from, arguments->tokens);
        arguments->tokens = got->shape[axis];
        arguments->tokens_from = name;
    }
    return GEN_OK;
}

static gen_status check_present(const char *kernel, const run_tensor *tensor, gen_error *err)
{
    if (tensor->path || tensor->info.role != WS_INPUT) return GEN_OK;
    const npy_array want = layout_of(&tensor->info, WS_TOKENS);
    char type[NPY_TEXT_SIZE];
    char shape[NPY_TEXT_SIZE];
    return gen_fail(err, GEN_BAD_INPUT, "%s: the input %s is missing: give %s=FILE.npy, %s with the shape %s",
                    kernel, tensor->info.name, tensor->info.name, npy_type_text(&want, type),
                    npy_shape_text(&want, shape));
}

static gen_status read_tensor(run_arguments *arguments, run_tensor *tensor, gen_error *err)
{
    if (!tensor->path) return GEN_OK;
    FILE *file = fopen(tensor->path, "rb");
    if (!file)
        return gen_fail(err, GEN_BAD_INPUT, "%s: cannot read %s: %s", tensor->path, tensor->info.name,
                        strerror(errno));
    const gen_status status = npy_read(file, tensor->path, &tensor->array, err);
    fclose(file);
    return status == GEN_OK ? check_layout(arguments, tensor, err) : status;
}

static gen_status make_output(const run_arguments *arguments, run_tensor *tensor, gen_error *err)
{
    if (tensor->path) return GEN_OK;
    tensor->array = layout_of(&tensor->info, arguments->tokens);
    return npy_allocate(&tensor->array, tensor->info.name, err);
}

gen_status run_arguments_read(run_arguments *arguments, const ws_bundle *bundle, const char *kernel,
                              char **operands, int count, gen_error *err)
{
    gen_status status = read_signature(arguments, bundle, kernel, err);
    run_tensor *tensors = arguments->tensors;
    const uint32_t tensor_count = arguments->signature.tensor_count;
    for (int i = 0; !status && i < count; i++) status = assign(arguments, operands[i], err);
    for (uint32_t i = 0; !status && i < arguments->signature.scalar_count; i++)
        status = read_scalar(kernel, &arguments->scalars[i], &arguments->values[i], err);
    for (uint32_t i = 0; !status && i < tensor_count; i++) status = check_present(kernel, &tensors[i], err);
    for (uint32_t i = 0; !status && i < tensor_count; i++) status = read_tensor(arguments, &tensors[i], err);
    for (uint32_t i = 0; !status && i < tensor_count; i++) status = make_output(arguments, &tensors[i], err);
    return status;
}

void run_arguments_free(run_arguments *arguments)
{
    for (uint32_t i = 0; i < arguments->signature.tensor_count; i++) free(arguments->tensors[i].array.data);
}
