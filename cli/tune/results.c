#include "cli/tune/results.h"

#include "gen/status.h"
#include "reference/types.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Twice the bounds of docs/numerics.md, since both builds may be that far from the truth. */
static const double PRODUCT_TOLERANCE = 2e-4, EXPERTS_TOLERANCE = 5e-2;
/* A router's product that is summed in another order breaks a few near ties the other way. */
enum { TOKENS_PER_REROUTE = 100 };

ws_status tune_results_get(bench_batch *batch, const ws_kernel *kernel, tune_results *out, ws_error *err)
{
    *out = (tune_results){0};
    const bench_workload *workload = batch->workload;
    ws_status status = bench_batch_run(batch, kernel, err);
    for (uint32_t i = 0; i < workload->signature.count && !status; i++) {
        if (workload->signature.tensors[i].role == WS_INPUT) continue;
        const bench_tensor *rows = &batch->rows[i];
        out->outputs[i] = gen_allocated(malloc(rows->bytes));
        status = ws_copy(workload->clock.device, out->outputs[i], rows->data, rows->bytes, WS_TO_HOST, err);
    }
    return status;
}

void tune_results_free(tune_results *results)
{
    for (size_t i = 0; i < WSB_MAX_TENSORS; i++) free(results->outputs[i]);
}

static double tolerance_of(const bench_signature *signature, const wsr_type *type)
{
    if (type->name[0] == 'i' || signature->products_a_token == 0) return 0;
    return (signature->stack_bytes > 0 ? EXPERTS_TOLERANCE : PRODUCT_TOLERANCE) + 2 * type->rounding;
}

/* Marks the rows that are off. A row is measured against the mean row where that is larger, since a short
 * row can cancel to almost nothing. */
static void mark_rows(const bench_batch *batch, uint32_t index, const char *got, const char *want, bool *off)
{
    const bench_signature *signature = &batch->workload->signature;
    const ws_tensor_info *info = &signature->tensors[index];
    const wsr_type *type = wsr_type_named(info->type);
    const int64_t columns = bench_columns(info), rows = batch->tokens;
    double *a = gen_allocated(calloc((size_t)(2 * (columns + rows)), sizeof *a));
    double *b = a + columns, *errors = b + columns, *sizes = errors + rows, mean_size = 0;
    for (int64_t row = 0; row < rows; row++) {
        wsr_decode(type, got + row * info->row_bytes, columns, a);
        wsr_decode(type, want + row * info->row_bytes, columns, b);
        for (int64_t i = 0; i < columns; i++) {
            errors[row] += (a[i] - b[i]) * (a[i] - b[i]);
            sizes[row] += b[i] * b[i];
        }
        mean_size += sizes[row] / (double)rows;
    }
    const double tolerance = tolerance_of(signature, type);
    for (int64_t row = 0; row < rows; row++)
        off[row] |= !(errors[row] <= tolerance * tolerance * fmax(sizes[row], mean_size));
    free(a);
}

bool tune_results_agree(const bench_batch *batch, const tune_results *got, const tune_results *want)
{
    const bench_signature *signature = &batch->workload->signature;
    bool *off = gen_allocated(calloc((size_t)batch->tokens, 2 * sizeof *off)),
         *rerouted = off + batch->tokens;
    for (uint32_t i = 0; i < signature->count; i++) {
        const bool routes = signature->stack_bytes > 0 && strcmp(signature->tensors[i].name, "ids") == 0;
        if (want->outputs[i]) mark_rows(batch, i, got->outputs[i], want->outputs[i], routes ? rerouted : off);
    }
    int64_t wrong = 0, reroutes = 0;
    for (int64_t row = 0; row < batch->tokens; row++) {
        reroutes += rerouted[row];
        wrong += off[row] && !rerouted[row];
    }
    free(off);
    return wrong == 0 && reroutes * TOKENS_PER_REROUTE <= batch->tokens;
}
