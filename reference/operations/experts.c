/* The experts in f64, on dequantised weights. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "operations.h"
#include "reference/support.h"

static double sigmoid(double z)
{
    return 1 / (1 + exp(-z));
}

/* Unlike fmin, this keeps a NaN. */
static double at_most(double value, double limit)
{
    return value > limit ? limit : value;
}

static double activate(wsr_activation activation, double limit, double g, double u)
{
    const double capped = at_most(g, limit), clipped = -at_most(-at_most(u, limit), limit);
    switch (activation) {
    case WSR_SWIGLU:
        return g * sigmoid(g) * u;
    case WSR_GEGLU:
        return 0.5 * g * (1 + tanh(0.7978845608028654 * (g + 0.044715 * g * g * g))) * u;
    case WSR_RELU2:
        return u < 0 ? 0 : u * u;
    case WSR_SWIGLU_CLAMP:
        return capped * sigmoid(capped) * clipped;
    case WSR_SWIGLU_LATE_CLAMP:
        return at_most(g * sigmoid(g), limit) * clipped;
    case WSR_SWIGLU_OAI:
        return capped * sigmoid(1.702 * capped) * (clipped + 1);
    case WSR_SITU:
        return 4 * tanh(g / 4) * sigmoid(g) * 25 * tanh(u / 25);
    }
    return NAN;
}

typedef struct mlp {
    const char *gate, *up, *down;
    wsr_activation activation;
    double limit;
} mlp;

/* Replaces each of `count` rows with what its expert makes of it. */
static void run_mlp(const mlp *m, const wsr_call *call, const int64_t *expert_of, int64_t count, double *rows)
{
    const int64_t size = count * wsr_find(call, m->up, "")->rows;
    double *g = wsr_allocate(size, sizeof *g), *u = wsr_allocate(size, sizeof *u);
    if (m->activation != WSR_RELU2) wsr_product(call, m->gate, expert_of, count, rows, g);
    wsr_product(call, m->up, expert_of, count, rows, u);
    for (int64_t i = 0; i < size; i++) u[i] = activate(m->activation, m->limit, g[i], u[i]);
    wsr_product(call, m->down, expert_of, count, u, rows);
    free(g);
    free(u);
}

static void add_scaled(double *to, double factor, const double *from, int64_t count)
{
    for (int64_t i = 0; i < count; i++) to[i] += factor * from[i];
}

static void add_routed(const wsr_experts_rule *rule, const wsr_call *call, int64_t k, const double *ids,
                       const double *weights, double *y)
{
    const wsr_tensor *input = wsr_find(call, "x", "");
    const int64_t hidden = input->columns, slots = input->rows * k,
                  experts = wsr_find(call, "up", "")->experts;
    double *x = wsr_values(input), *scales = wsr_values(wsr_find(call, "expert_scale", ""));
    double *rows = wsr_allocate(slots * hidden, sizeof *rows), *after = wsr_allocate(slots, sizeof *after);
    int64_t *expert_of = wsr_allocate(slots, sizeof *expert_of);

    for (int64_t slot = 0; slot < slots; slot++) {
        const double id = ids[slot] - call->first_expert;
        expert_of[slot] = id >= 0 && id < (double)experts ? (int64_t)id : -1;
        if (expert_of[slot] >= 0 && call->absent && call->absent[expert_of[slot]]) expert_of[slot] = -1;
        if (expert_of[slot] < 0) continue;
        const double weight = weights[slot] * (scales ? scales[expert_of[slot]] : 1);
        add_scaled(rows + slot * hidden, rule->weights_on_input ? weight : 1, x + slot / k * hidden, hidden);
        after[slot] = rule->weights_on_input ? 1 : weight;
    }
    run_mlp(&(mlp){"gate", "up", "down", rule->activation, rule->limit}, call, expert_of, slots, rows);
    for (int64_t slot = 0; slot < slots; slot++)
        add_scaled(y + slot / k * hidden, after[slot], rows + slot * hidden, hidden);

    free(x);
    free(scales);
    free(rows);
    free(after);
    free(expert_of);
}

static void add_shared(const wsr_experts_rule *rule, const wsr_call *call, double *y)
{
    const wsr_tensor *x = wsr_find(call, "x", "");
    const bool gated = wsr_find(call, "shared_mix", "") != NULL;
    double *rows = wsr_values(x), *mix = wsr_allocate(x->rows, sizeof *mix);
    if (gated) wsr_project(call, "shared_mix", x, mix);
    const mlp shared = {"shared_gate", "shared_up", "shared_down", rule->activation, rule->shared_limit};
    run_mlp(&shared, call, NULL, x->rows, rows);
    for (int64_t t = 0; t < x->rows; t++)
        add_scaled(y + t * x->columns, gated ? sigmoid(mix[t]) : 1, rows + t * x->columns, x->columns);
    free(rows);
    free(mix);
}

void wsr_mix(const wsr_experts_rule *rule, const wsr_call *call, int64_t k, const double *ids,
             const double *weights, double *y)
{
    const wsr_tensor *x = wsr_find(call, "x", "");
    memset(y, 0, (size_t)(x->rows * x->columns) * sizeof *y);
    add_routed(rule, call, k, ids, weights, y);
    if (wsr_find(call, "shared_up", "")) add_shared(rule, call, y);
}

void wsr_experts(const wsr_experts_rule *rule, const wsr_call *call, double *y)
{
    const wsr_tensor *slots = wsr_find(call, "ids", "");
    double *ids = wsr_values(slots), *weights = wsr_values(wsr_find(call, "weights", ""));
    wsr_mix(rule, call, slots->columns, ids, weights, y);
    free(ids);
    free(weights);
}
