#include "cli/bench/results.h"

#include "gen/status.h"
#include "reference/support.h"
#include "reference/types.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Twice the bounds of docs/numerics.md, since both builds may be that far from the truth. */
static const double PRODUCT_TOLERANCE = 2e-4, EXPERTS_TOLERANCE = 5e-2;
/* A router's product that is summed in another order breaks a few near ties the other way. */
enum { TOKENS_PER_REROUTE = 100 };
enum { ROWS_PER_TASK = 128 };

ws_status bench_results_get(bench_batch *batch, const ws_kernel *kernel, bench_results *out, ws_error *err)
{
    *out = (bench_results){0};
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

void bench_results_free(bench_results *results)
{
    for (size_t i = 0; i < WSB_MAX_TENSORS; i++) free(results->outputs[i]);
    *results = (bench_results){0};
}

static double tolerance_of(const bench_signature *signature, const wsr_type *type)
{
    if (type->name[0] == 'i' || signature->products_a_token == 0) return 0;
    return (signature->approximate ? EXPERTS_TOLERANCE : PRODUCT_TOLERANCE) + 2 * type->rounding;
}

/* One output of two calls, and each row's sum of squares: of their difference, and of `want`. */
typedef struct pair {
    const ws_tensor_info *info;
    const char *got, *want;
    int64_t rows;
    double *errors, *sizes;
} pair;

static void sum_rows(const void *context, int64_t task)
{
    const pair *p = context;
    const wsr_type *type = wsr_type_named(p->info->type);
    const int64_t columns = bench_columns(p->info);
    double *a = gen_allocated(calloc((size_t)columns, 2 * sizeof *a)), *b = a + columns;
    for (int64_t row = task * ROWS_PER_TASK; row < p->rows && row < (task + 1) * ROWS_PER_TASK; row++) {
        wsr_decode(type, p->got + row * p->info->row_bytes, columns, a);
        wsr_decode(type, p->want + row * p->info->row_bytes, columns, b);
        double error = 0, size = 0;
        for (int64_t i = 0; i < columns; i++) {
            error += (a[i] - b[i]) * (a[i] - b[i]);
            size += b[i] * b[i];
        }
        p->errors[row] = error;
        p->sizes[row] = size;
    }
    free(a);
}

/* Each row's relative error, for `free`. A row is measured against the mean row where that is larger, since a
 * short row can cancel to almost nothing. */
static double *row_errors(const ws_tensor_info *info, int64_t rows, const char *got, const char *want)
{
    double *errors = gen_allocated(calloc((size_t)rows, 2 * sizeof *errors)), *sizes = errors + rows;
    wsr_parallel((rows + ROWS_PER_TASK - 1) / ROWS_PER_TASK, sum_rows,
                 &(pair){info, got, want, rows, errors, sizes});
    double mean_size = 0;
    for (int64_t row = 0; row < rows; row++) mean_size += sizes[row] / (double)rows;
    for (int64_t row = 0; row < rows; row++) {
        if (!isfinite(errors[row]))
            errors[row] = INFINITY;
        else if (errors[row] > 0)
            errors[row] = sqrt(errors[row] / fmax(sizes[row], mean_size));
    }
    return errors;
}

/* Above 0 for the tokens of a layer that chose other experts. For `free`. */
static double *reroutes(const bench_batch *batch, const bench_results *got, const bench_results *want)
{
    const bench_signature *signature = &batch->workload->signature;
    for (uint32_t i = 0; i < signature->count && signature->stack_bytes > 0; i++)
        if (want->outputs[i] && strcmp(signature->tensors[i].name, "ids") == 0)
            return row_errors(&signature->tensors[i], batch->tokens, got->outputs[i], want->outputs[i]);
    return gen_allocated(calloc((size_t)batch->tokens, sizeof(double)));
}

bench_difference bench_results_compare(const bench_batch *batch, const bench_results *got,
                                       const bench_results *want)
{
    const bench_signature *signature = &batch->workload->signature;
    bench_difference found = {0};
    double *rerouted = reroutes(batch, got, want);
    for (int64_t row = 0; row < batch->tokens; row++) found.rerouted += rerouted[row] > 0;
    found.agrees = found.rerouted * TOKENS_PER_REROUTE <= batch->tokens;

    for (uint32_t i = 0; i < signature->count; i++) {
        if (!want->outputs[i]) continue;
        const ws_tensor_info *info = &signature->tensors[i];
        double *errors = row_errors(info, batch->tokens, got->outputs[i], want->outputs[i]), worst = 0;
        for (int64_t row = 0; row < batch->tokens; row++)
            if (rerouted[row] == 0 || isinf(errors[row])) worst = fmax(worst, errors[row]);
        found.agrees &= worst <= tolerance_of(signature, wsr_type_named(info->type));
        found.worst = fmax(found.worst, worst);
        free(errors);
    }
    free(rerouted);
    return found;
}
