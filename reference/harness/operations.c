/* The inputs, the cost and the reference of the router and of the matrix product. */
#include <stdlib.h>

#include "internal.h"

/* A simulated logit, with its exponential and its lane moves, costs many multiply-adds. */
wsr_work wsr_router_work(const wsr_sample *sample)
{
    return (wsr_work){.alone = 64.0 * (sample->test->router.experts + 256.0 * sample->test->router.k)};
}

void wsr_fill_selection(const wsr_sample *sample)
{
    const wsr_router_rule *rule = &sample->test->router;
    wsr_fill_input(wsr_input(sample, "bias"), rule->score == WSR_SOFTMAX ? 0.02 : 0.1);
    wsr_fill_ids(wsr_input(sample, "ids"), rule->experts);
}

static void router_fill(wsr_sample *sample)
{
    const wsr_tensor *logits = wsr_input(sample, "logits");
    wsr_fill_logits(logits->type, logits->data, logits->rows, logits->columns, 1);
    wsr_fill_selection(sample);
}

static void router_expect(const wsr_sample *sample, wsr_results *results)
{
    wsr_router(&sample->test->router, &sample->call, wsr_output(sample, results, "ids"),
               wsr_output(sample, results, "weights"));
}

const wsr_operation wsr_router_operation = {wsr_router_work, router_fill, router_expect};

static wsr_work gemm_work(const wsr_sample *sample)
{
    return (wsr_work){.dense = wsr_matrix_work(wsr_input(sample, "w"))};
}

/* Every byte is in play, unless the sums would then overflow an f16 output. */
static void fill_bytes(const wsr_sample *sample)
{
    const bool half = wsr_input(sample, "y")->type == wsr_type_named("f16");
    wsr_fill_input_between(wsr_input(sample, "x"), -128.5, 127.5);
    wsr_fill_input_between(wsr_input(sample, "w"), half ? -1.5 : -128.5, half ? 1.5 : 127.5);
}

static void fill_floats(const wsr_sample *sample)
{
    const wsr_tensor *x = wsr_input(sample, "x");
    const bool small = sample->inputs == WSR_SMALL_VALUES, outliers = sample->inputs == WSR_OUTLIERS_IN_X;
    wsr_fill_weights(sample, wsr_input(sample, "w"), small ? 0.01 : 0.25);
    const bool zeroed = outliers && wsr_prepare_outliers_in_x(sample);
    double *values = wsr_allocate(x->columns, sizeof *values);
    uint64_t state = 0;
    for (int64_t row = 0; row < x->rows; row++) {
        for (int64_t i = 0; i < x->columns; i++)
            values[i] = wsr_normal(&state) * (small && row % 2 ? 1e-3 : 1);
        if (outliers) wsr_put_outliers_in_x(values, x->columns, row, zeroed, &state);
        wsr_encode(x->type, wsr_row(x, 0, row), x->columns, values);
    }
    free(values);
}

static void gemm_fill(wsr_sample *sample)
{
    (wsr_input(sample, "x")->type->rounding > 0 ? fill_floats : fill_bytes)(sample);
}

static void gemm_expect(const wsr_sample *sample, wsr_results *results)
{
    wsr_gemm(&sample->call, wsr_output(sample, results, "y"));
}

const wsr_operation wsr_gemm_operation = {gemm_work, gemm_fill, gemm_expect};
