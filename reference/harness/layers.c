/* The inputs, the cost and the reference of `experts` and `moe`. */
#include <stdlib.h>
#include <string.h>

#include "internal.h"

/* Where only the experts at the ends run, the router's input has this many times its usual size in channel 0,
 * and that channel gives their ids this logit. The others have a deviation of 2. */
static const double STEERING_VALUE = 4, STEERED_LOGIT = 7;

static const char *const projections[] = {"gate", "up", "down"};

static wsr_work experts_work(const wsr_sample *sample)
{
    wsr_work work = {0};
    for (int i = 0; i < 3; i++) {
        work.expert += wsr_matrix_work(wsr_input(sample, projections[i]));
        work.dense += wsr_matrix_work(wsr_find(&sample->call, "shared_", projections[i]));
    }
    return work;
}

static double size_of_x(const wsr_sample *sample)
{
    return sample->inputs == WSR_OUTLIERS_IN_INTERMEDIATE ? WSR_QUIET_X : 1;
}

/* Weights that turn values of size 1 into sums of size `gain`. Biases must not drown a quiet x. */
static void fill_matrix(const wsr_sample *sample, const wsr_tensor *matrix, double gain)
{
    if (!matrix) return;
    wsr_fill_weights(sample, matrix, gain / sqrt((double)matrix->columns));
    wsr_fill_input(wsr_find(&sample->call, matrix->name, "_bias"), gain / 2 * pow(size_of_x(sample), 2));
}

/* Gate and up must reach the part of the activation that tells it from the others. */
static double activation_gain(const wsr_sample *sample, double limit)
{
    if (sample->inputs != WSR_ORDINARY) return 1;
    if (sample->test->experts.activation == WSR_SITU) return 8;
    return limit < 100 ? fmin(fmax(limit / 2, 1), 8) : 1;
}

static void fill_experts(const wsr_sample *sample)
{
    const double gain = activation_gain(sample, sample->test->experts.limit);
    const double shared_gain = activation_gain(sample, sample->test->experts.shared_limit);
    for (int i = 0; i < 3; i++) {
        fill_matrix(sample, wsr_input(sample, projections[i]), i < 2 ? gain : 1 / (gain * gain));
        /* The shared expert has no small weight on it, and must not drown the others. */
        fill_matrix(sample, wsr_find(&sample->call, "shared_", projections[i]),
                    i < 2 ? shared_gain : 0.25 / (shared_gain * shared_gain));
    }
    fill_matrix(sample, wsr_input(sample, "shared_mix"), 1);
    wsr_fill_input_between(wsr_input(sample, "expert_scale"), 0.5, 1.5);
}

/* How the rows of x, or of the router's own input, are drawn. */
typedef struct drawing {
    const wsr_sample *sample;
    const wsr_tensor *tensor;
    bool zeroed; /* whether the weights of some outliers are 0 */
    uint64_t seed;
} drawing;

static const wsr_tensor *routers_input(const wsr_sample *sample)
{
    const wsr_tensor *own = wsr_input(sample, "router_x");
    return own ? own : wsr_input(sample, "router") ? wsr_input(sample, "x") : NULL;
}

static void draw_row(const void *context, int64_t row)
{
    const drawing *d = context;
    const wsr_sample *sample = d->sample;
    const int64_t length = d->tensor->columns;
    const wsr_inputs inputs = d->tensor == wsr_input(sample, "x") ? sample->inputs : WSR_ORDINARY;
    double *x = wsr_allocate(length, sizeof *x);
    uint64_t state = d->seed + (uint64_t)row;
    state = wsr_random(&state);
    for (int64_t i = 0; i < length; i++) x[i] = size_of_x(sample) * wsr_normal(&state);
    if (inputs == WSR_OUTLIERS_IN_X) wsr_put_outliers_in_x(x, length, row, d->zeroed, &state);
    if (sample->ends_only && d->tensor == routers_input(sample)) x[0] = STEERING_VALUE * size_of_x(sample);
    if (inputs == WSR_OUTLIERS_IN_INTERMEDIATE) wsr_put_outliers_in_intermediate(sample, x, row);
    wsr_encode(d->tensor->type, wsr_row(d->tensor, 0, row), length, x);
    free(x);
}

/* Comes last, since it edits the weights. */
static drawing fill_x(wsr_sample *sample)
{
    drawing d = {sample, wsr_input(sample, "x"), .seed = 0};
    if (sample->inputs == WSR_OUTLIERS_IN_X) d.zeroed = wsr_prepare_outliers_in_x(sample);
    if (sample->inputs == WSR_OUTLIERS_IN_INTERMEDIATE) wsr_prepare_outliers_in_intermediate(sample);
    wsr_parallel(sample->rows, draw_row, &d);
    return d;
}

/* The ids that reach the experts at the ends. Cases with hard inputs run only the first ids. */
static int end_id_count(const wsr_sample *sample)
{
    return (sample->inputs == WSR_ORDINARY ? 2 : 1) * WSR_END_EXPERTS;
}

static int64_t end_id(const wsr_sample *sample, int64_t index)
{
    index %= end_id_count(sample);
    return index < WSR_END_EXPERTS ? index : sample->experts - 1 - (index - WSR_END_EXPERTS);
}

/* Ids just out of range would reach experts that are not on the device. Every token with hard inputs has
 * work. */
static double adjusted_id(const wsr_sample *sample, int64_t row, int64_t slot, double id)
{
    const int64_t k = wsr_input(sample, "ids")->columns, turn = (slot + row) % k;
    const bool valid = id >= 0 && id < (double)sample->experts;
    if (!sample->ends_only)
        return valid || sample->inputs == WSR_ORDINARY ? id : (double)(turn % sample->experts);
    if (turn < end_id_count(sample)) return (double)end_id(sample, row + turn);
    return valid ? id : INT32_MIN;
}

static void adjust_given_ids(const wsr_sample *sample)
{
    const wsr_tensor *ids = wsr_input(sample, "ids");
    for (int64_t row = 0; ids->data && row < ids->rows; row++)
        for (int64_t slot = 0; slot < ids->columns; slot++)
            ids->type->encode((uint8_t *)wsr_row(ids, 0, row) + slot * ids->type->bytes,
                              adjusted_id(sample, row, slot, wsr_element(ids, 0, row, slot)));
}

static void experts_fill(wsr_sample *sample)
{
    int32_t first_expert = 0;
    for (size_t i = 0; i < sample->test->case_count; i++)
        if (sample->test->cases[i].first_expert > first_expert)
            first_expert = sample->test->cases[i].first_expert;
    fill_experts(sample);
    wsr_fill_ids(wsr_input(sample, "ids"), first_expert + sample->experts);
    adjust_given_ids(sample);
    wsr_fill_input_between(wsr_input(sample, "weights"), 0.125, 1);
    fill_x(sample);
}

static void experts_expect(const wsr_sample *sample, wsr_results *results)
{
    wsr_experts(&sample->test->experts, &sample->call, wsr_output(sample, results, "y"));
}

const wsr_operation wsr_experts_operation = {experts_work, experts_fill, experts_expect};

static wsr_work moe_work(const wsr_sample *sample)
{
    wsr_work work = experts_work(sample);
    work.alone = wsr_router_work(sample).alone + 4 * wsr_matrix_work(wsr_input(sample, "router"));
    return work;
}

/* Makes every token choose the ids at the ends, with like weights. */
static void steer_router(const wsr_sample *sample)
{
    const wsr_tensor *router = wsr_input(sample, "router"), *bias = wsr_input(sample, "bias");
    const double size = size_of_x(sample);
    for (int i = 0; i < end_id_count(sample); i++) {
        const int64_t id = end_id(sample, i);
        wsr_fill(router->type, wsr_row(router, 0, id), router->columns,
                 0.5 / size / sqrt((double)router->columns), (uint64_t)id);
        router->type->encode(wsr_row(router, 0, id), STEERED_LOGIT / (STEERING_VALUE * size));
        if (bias) bias->type->encode((uint8_t *)bias->data + id * bias->type->bytes, 0.3 + 0.001 * i);
    }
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

typedef struct redrawing {
    drawing drawing;
    const double *logits, *bias;
    _Atomic bool *changed;
} redrawing;

static void redraw_row(const void *context, int64_t row)
{
    const redrawing *r = context;
    const wsr_router_rule *rule = &r->drawing.sample->test->router;
    if (!near_tie(rule, r->logits + row * rule->experts, r->bias)) return;
    draw_row(&r->drawing, row);
    *r->changed = true;
}

/* Rows with a near-tie are drawn again, so that the test can ask for the reference's very ids. */
static void avoid_near_ties(drawing d)
{
    const wsr_sample *sample = d.sample;
    double *logits = wsr_allocate(sample->rows * sample->test->router.experts, sizeof *logits);
    double *bias = wsr_values(wsr_input(sample, "bias"));
    _Atomic bool changed = true;
    for (int round = 0; changed && round < 64; round++) {
        changed = false;
        d.seed += (uint64_t)1 << 32;
        wsr_moe_logits(&sample->call, logits);
        wsr_parallel(sample->rows, redraw_row, &(redrawing){d, logits, bias, &changed});
    }
    free(logits);
    free(bias);
}

static void moe_fill(wsr_sample *sample)
{
    fill_experts(sample);
    wsr_fill_selection(sample);
    adjust_given_ids(sample);
    fill_matrix(sample, wsr_input(sample, "router"), 2 / size_of_x(sample));
    wsr_fill_input(wsr_input(sample, "logit_bias"), 1);
    if (sample->ends_only) steer_router(sample);
    drawing d = fill_x(sample);
    if (d.tensor != routers_input(sample)) {
        d = (drawing){sample, routers_input(sample), .seed = (uint64_t)1 << 31};
        wsr_parallel(sample->rows, draw_row, &d);
    }
    if (!sample->test->router.given) avoid_near_ties(d);
}

static void moe_expect(const wsr_sample *sample, wsr_results *results)
{
    const wsr_test *test = sample->test;
    wsr_moe(&test->router, &test->experts, &sample->call, wsr_output(sample, results, "y"),
            wsr_output(sample, results, "ids"), wsr_output(sample, results, "weights"));
}

const wsr_operation wsr_moe_operation = {moe_work, moe_fill, moe_expect};
