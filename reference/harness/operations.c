/* Each operation's inputs, its cost, and the call of its reference. */
#include <stdlib.h>
#include <string.h>

#include "internal.h"

/* No kernel does less work than a tile of this many rows and columns. */
enum { TILE = 64 };

static double matrix_work(const wsr_tensor *matrix)
{
    return matrix ? fmax((double)matrix->rows, TILE) * fmax((double)matrix->columns, TILE) : 0;
}

/* A simulated logit, with its exponential and its lane moves, costs many multiply-adds. */
static double router_work(const wsr_sample *sample)
{
    return 64.0 * (sample->test->router.experts + 256.0 * sample->test->router.k);
}

static void fill_selection(const wsr_sample *sample)
{
    const wsr_router_rule *rule = &sample->test->router;
    wsr_fill_input(wsr_input(sample, "bias"), rule->score == WSR_SOFTMAX ? 0.02 : 0.1);
    wsr_fill_ids(wsr_input(sample, "ids"), rule->experts);
}

static void router_fill(const wsr_sample *sample)
{
    const wsr_tensor *logits = wsr_input(sample, "logits");
    wsr_fill_logits(logits->type, logits->data, logits->rows, logits->columns, 1);
    fill_selection(sample);
}

static void router_expect(const wsr_sample *sample, wsr_results *results)
{
    wsr_router(&sample->test->router, &sample->call, wsr_output(sample, results, "ids"),
               wsr_output(sample, results, "weights"));
}

const wsr_operation wsr_router_operation = {router_work, router_fill, router_expect};

static double gemm_work(const wsr_sample *sample)
{
    return matrix_work(wsr_input(sample, "w"));
}

static void gemm_fill(const wsr_sample *sample)
{
    const wsr_tensor *x = wsr_input(sample, "x"), *w = wsr_input(sample, "w");
    if (x->type->rounding > 0) {
        wsr_fill_input(x, 1);
        wsr_fill_input(w, 0.25);
        return;
    }
    /* Every byte is in play, unless the sums would then overflow an f16 output. */
    const bool half = wsr_input(sample, "y")->type == wsr_type_named("f16");
    wsr_fill_input_between(x, -128.5, 127.5);
    wsr_fill_input_between(w, half ? -1.5 : -128.5, half ? 1.5 : 127.5);
}

static void gemm_expect(const wsr_sample *sample, wsr_results *results)
{
    wsr_gemm(&sample->call, wsr_output(sample, results, "y"));
}

const wsr_operation wsr_gemm_operation = {gemm_work, gemm_fill, gemm_expect};

static const char *const projections[] = {"gate", "up", "down"};

static double experts_work(const wsr_sample *sample)
{
    double work = 0;
    for (int i = 0; i < 3; i++) {
        work += (double)wsr_input(sample, "ids")->columns * matrix_work(wsr_input(sample, projections[i]));
        work += matrix_work(wsr_find(&sample->call, "shared_", projections[i]));
    }
    return work;
}

/* Weights that turn values of size 1 into sums of size `gain`. */
static void fill_matrix(const wsr_sample *sample, const wsr_tensor *matrix, double gain)
{
    if (!matrix) return;
    const double rms = gain / sqrt((double)matrix->columns), scale = rms / WSR_FP8_BLOCK_RMS;
    wsr_fill_input(matrix, rms);
    wsr_fill_input_between(wsr_find(&sample->call, matrix->name, "_scale"), scale / 2, 1.5 * scale);
    wsr_fill_input(wsr_find(&sample->call, matrix->name, "_bias"), gain / 2);
}

/* Gate and up must reach the part of the activation that tells it from the others. */
static double activation_gain(wsr_activation activation, double limit)
{
    if (activation == WSR_SITU) return 8;
    return limit < 100 ? fmin(fmax(limit / 2, 1), 8) : 1;
}

static void fill_layer(const wsr_sample *sample)
{
    const wsr_experts_rule *rule = &sample->test->experts;
    const double gain = activation_gain(rule->activation, rule->limit);
    const double shared_gain = activation_gain(rule->activation, rule->shared_limit);
    for (int i = 0; i < 3; i++) {
        fill_matrix(sample, wsr_input(sample, projections[i]), i < 2 ? gain : 1 / (gain * gain));
        /* The shared expert has no small weight on it, and must not drown the others. */
        fill_matrix(sample, wsr_find(&sample->call, "shared_", projections[i]),
                    i < 2 ? shared_gain : 0.25 / (shared_gain * shared_gain));
    }
    fill_matrix(sample, wsr_input(sample, "shared_mix"), 1);
    wsr_fill_input_between(wsr_input(sample, "expert_scale"), 0.5, 1.5);
    wsr_fill_input(wsr_input(sample, "x"), 1);
}

static void experts_fill(const wsr_sample *sample)
{
    int32_t first_expert = 0;
    for (size_t i = 0; i < sample->test->case_count; i++)
        if (sample->test->cases[i].first_expert > first_expert)
            first_expert = sample->test->cases[i].first_expert;
    fill_layer(sample);
    wsr_fill_ids(wsr_input(sample, "ids"), first_expert + wsr_input(sample, "up")->experts);
    wsr_fill_input_between(wsr_input(sample, "weights"), 0.125, 1);
}

static void experts_expect(const wsr_sample *sample, wsr_results *results)
{
    wsr_experts(&sample->test->experts, &sample->call, wsr_output(sample, results, "y"));
}

const wsr_operation wsr_experts_operation = {experts_work, experts_fill, experts_expect};

static double moe_work(const wsr_sample *sample)
{
    return matrix_work(wsr_input(sample, "router")) + router_work(sample) + experts_work(sample);
}

/* Whether logits that are a few f32 roundings off could choose other ids. */
static bool near_tie(const wsr_router_rule *rule, const double *logits, const double *bias)
{
    double ids[WSR_MAX_K], others[WSR_MAX_K], weights[WSR_MAX_K], moved[WSR_MAX_EXPERTS];
    uint64_t state = 0;
    wsr_route_row(rule, logits, bias, ids, weights);
    for (int trial = 0; trial < 32; trial++) {
        for (int i = 0; i < rule->experts; i++)
            moved[i] = logits[i] + (wsr_random(&state) % 2 ? 1e-4 : -1e-4);
        wsr_route_row(rule, moved, bias, others, weights);
        if (memcmp(ids, others, (size_t)rule->k * sizeof *ids) != 0) return true;
    }
    return false;
}

typedef struct redraw {
    const wsr_sample *sample;
    const wsr_tensor *x;
    const double *logits, *bias;
    uint64_t seed;
    _Atomic bool *changed;
} redraw;

static void redraw_row(const void *context, int64_t row)
{
    const redraw *r = context;
    const wsr_router_rule *rule = &r->sample->test->router;
    if (!near_tie(rule, r->logits + row * rule->experts, r->bias)) return;
    wsr_fill(r->x->type, wsr_row(r->x, 0, row), r->x->columns, 1, r->seed + (uint64_t)row);
    *r->changed = true;
}

/* Rows with a near-tie are drawn again, so that the test can ask for the reference's very ids. */
static void avoid_near_ties(const wsr_sample *sample)
{
    const wsr_tensor *own = wsr_input(sample, "router_x");
    double *logits = wsr_allocate(sample->rows * sample->test->router.experts, sizeof *logits);
    double *bias = wsr_values(wsr_input(sample, "bias"));
    _Atomic bool changed = true;
    for (uint64_t round = 1; changed && round <= 64; round++) {
        changed = false;
        wsr_moe_logits(&sample->call, logits);
        const redraw r = {sample, own ? own : wsr_input(sample, "x"), logits, bias, round << 32, &changed};
        wsr_parallel(sample->rows, redraw_row, &r);
    }
    free(logits);
    free(bias);
}

static void moe_fill(const wsr_sample *sample)
{
    fill_layer(sample);
    fill_selection(sample);
    fill_matrix(sample, wsr_input(sample, "router"), 2);
    wsr_fill_input(wsr_input(sample, "router_x"), 1);
    wsr_fill_input(wsr_input(sample, "logit_bias"), 1);
    if (!sample->test->router.given) avoid_near_ties(sample);
}

static void moe_expect(const wsr_sample *sample, wsr_results *results)
{
    const wsr_test *test = sample->test;
    wsr_moe(&test->router, &test->experts, &sample->call, wsr_output(sample, results, "y"),
            wsr_output(sample, results, "ids"), wsr_output(sample, results, "weights"));
}

const wsr_operation wsr_moe_operation = {moe_work, moe_fill, moe_expect};
