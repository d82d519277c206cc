#include "cli/bench/signature.h"

#include <math.h>
#include <string.h>

bool bench_has_tokens(const ws_tensor_info *tensor)
{
    return tensor->shape[0] == WS_TOKENS;
}

uint32_t bench_tensor_named(const bench_signature *signature, const char *name, const char *suffix)
{
    const size_t length = strlen(name);
    for (uint32_t i = 0; i < signature->count; i++) {
        const char *other = signature->tensors[i].name;
        if (strncmp(other, name, length) == 0 && strcmp(other + length, suffix) == 0) return i;
    }
    return BENCH_NO_TENSOR;
}

bool bench_name_ends(const ws_tensor_info *tensor, const char *suffix)
{
    const size_t length = strlen(tensor->name), tail = strlen(suffix);
    return length >= tail && strcmp(tensor->name + length - tail, suffix) == 0;
}

int64_t bench_columns(const ws_tensor_info *tensor)
{
    return tensor->shape[tensor->rank - 1];
}

int64_t bench_rows(const ws_tensor_info *tensor, int64_t tokens)
{
    int64_t rows = 1;
    for (uint32_t axis = 0; axis + 1 < tensor->rank; axis++)
        rows *= tensor->shape[axis] == WS_TOKENS ? tokens : tensor->shape[axis];
    return rows;
}

static double tensor_bytes(const ws_tensor_info *tensor, int64_t tokens)
{
    return (double)bench_rows(tensor, tokens) * (double)tensor->row_bytes;
}

static double products_a_token(const ws_tensor_info *tensor, int64_t slots)
{
    if (tensor->rank < 2 || bench_has_tokens(tensor)) return 0;
    if (bench_name_ends(tensor, "_bias") || bench_name_ends(tensor, "_scale") ||
        bench_name_ends(tensor, "_zero"))
        return 0;
    const double matrix = (double)tensor->shape[tensor->rank - 2] * (double)bench_columns(tensor);
    return tensor->rank == 3 ? matrix * (double)slots : matrix;
}

ws_status bench_signature_read(const ws_bundle *bundle, const char *kernel, bench_signature *out,
                               ws_error *err)
{
    ws_signature head = {.size = sizeof head};
    ws_status status = ws_bundle_signature(bundle, kernel, &head, err);
    if (status) return status;
    *out = (bench_signature){.count = head.tensor_count, .slots = 1};
    for (uint32_t i = 0; i < out->count; i++) {
        ws_tensor_info *tensor = &out->tensors[i];
        tensor->size = sizeof *tensor;
        status = ws_bundle_tensor(bundle, kernel, i, tensor, err);
        if (status) return status;
        if (strcmp(tensor->name, "ids") == 0) out->slots = bench_columns(tensor);
        if (strcmp(tensor->name, "logits") == 0) out->experts = bench_columns(tensor);
        if (tensor->rank < 3) continue;
        out->experts = tensor->shape[0];
        out->stack_bytes += tensor_bytes(tensor, 0);
    }
    for (uint32_t i = 0; i < out->count; i++) {
        const ws_tensor_info *tensor = &out->tensors[i];
        const double products = products_a_token(tensor, out->slots);
        out->products_a_token += products;
        out->approximate |=
            products > 0 && (tensor->rank == 3 || strcmp(tensor->type, out->tensors[0].type) != 0);
    }
    return WS_OK;
}

bool bench_signature_equal(const bench_signature *a, const bench_signature *b)
{
    bool equal = a->count == b->count;
    for (uint32_t i = 0; i < a->count && equal; i++) {
        const ws_tensor_info *x = &a->tensors[i], *y = &b->tensors[i];
        equal = strcmp(x->name, y->name) == 0 && strcmp(x->type, y->type) == 0 && x->role == y->role &&
                x->table == y->table && x->rank == y->rank &&
                memcmp(x->shape, y->shape, x->rank * sizeof *x->shape) == 0;
    }
    return equal;
}

double bench_least_bytes(const bench_signature *signature, int64_t tokens)
{
    const double passed_over = fmax(0, 1 - (double)signature->slots / fmax(1, (double)signature->experts));
    double bytes = signature->stack_bytes * (1 - pow(passed_over, (double)tokens));
    for (uint32_t i = 0; i < signature->count; i++)
        if (signature->tensors[i].rank < 3) bytes += tensor_bytes(&signature->tensors[i], tokens);
    return bytes;
}
