/* The router as docs/numerics.md defines it. */
#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "operations.h"
#include "reference/support.h"

typedef struct row {
    int experts;
    float logits[WSR_MAX_EXPERTS], max;
    float scores[WSR_MAX_EXPERTS];
    float terms[WSR_MAX_EXPERTS]; /* softmax before its division */
} row;

static void clean(row *r, const double *logits)
{
    r->max = -INFINITY;
    for (int i = 0; i < r->experts; i++) {
        const float l = (float)logits[i];
        r->logits[i] = isnan(l) ? -INFINITY : fminf(l, FLT_MAX) + 0.0F;
        r->max = fmaxf(r->max, r->logits[i]);
    }
}

static void softmax(row *r)
{
    for (int i = 0; i < r->experts; i++)
        r->terms[i] = isinf(r->logits[i]) ? 0 : wsr_exp(r->logits[i] - r->max);
    const float sum = wsr_tree(r->terms, r->experts);
    for (int i = 0; i < r->experts; i++) r->scores[i] = sum == 0 ? 0 : r->terms[i] / sum;
}

static void strata_softmax(row *r)
{
    double e[WSR_MAX_EXPERTS], sum = 0;
    for (int i = 0; i < r->experts; i++) {
        e[i] = isinf(r->logits[i]) ? 0 : wsr_exp64((double)r->logits[i] - (double)r->max);
        sum += e[i];
    }
    const float inverse = sum == 0 ? 0 : (float)(1 / sum);
    for (int i = 0; i < r->experts; i++) r->scores[i] = (float)(e[i] * inverse);
}

static float lone_score(wsr_score score, float l)
{
    const float e = wsr_exp(-fabsf(l));
    if (score == WSR_SIGMOID) return (l >= 0 ? 1 : e) / (1 + e);
    return sqrtf(l > 20 ? l : fmaxf(l, 0) + wsr_log1p(e));
}

static void score(const wsr_router_rule *rule, row *r)
{
    if (rule->strata)
        strata_softmax(r);
    else if (rule->score == WSR_SOFTMAX)
        softmax(r);
    else
        for (int i = 0; i < r->experts; i++) r->scores[i] = lone_score(rule->score, r->logits[i]);
}

/* Marks and returns the best of the keys that are not yet out. There is always one. */
static int take_best(const float *keys, bool *out, int count)
{
    int best = 0;
    while (best < count - 1 && out[best]) best++;
    for (int i = best + 1; i < count; i++)
        if (!out[i] && (keys[i] > keys[best] || (isnan(keys[best]) && !isnan(keys[i])))) best = i;
    out[best] = true;
    return best;
}

static void drop_groups(const wsr_router_rule *rule, const float *selection, bool *out)
{
    const int size = rule->experts / rule->groups;
    float ranks[WSR_MAX_EXPERTS] = {0};
    bool kept[WSR_MAX_EXPERTS] = {0}, seen[WSR_MAX_EXPERTS] = {0};
    for (int g = 0, first = 0; g < rule->groups; g++, first += size) {
        const float *members = selection + first;
        ranks[g] = members[take_best(members, seen + first, size)];
        if (!rule->groups_by_max && size > 1) ranks[g] += members[take_best(members, seen + first, size)];
    }
    for (int i = 0; i < rule->keep; i++) take_best(ranks, kept, rule->groups);
    for (int i = 0; i < rule->experts; i++) out[i] = !kept[i / size];
}

static void choose(const wsr_router_rule *rule, const row *r, const double *bias, double *ids)
{
    float selection[WSR_MAX_EXPERTS] = {0};
    bool out[WSR_MAX_EXPERTS] = {0};
    for (int i = 0; i < r->experts; i++) selection[i] = bias ? r->scores[i] + (float)bias[i] : r->scores[i];
    if (rule->groups > 0) drop_groups(rule, selection, out);
    for (int j = 0; j < rule->k; j++)
        ids[j] = take_best(bias || rule->strata ? selection : r->logits, out, r->experts);
}

static void strata_weights(int k, const float *chosen, double *weights)
{
    double sum = 0;
    for (int j = 0; j < k; j++) sum += chosen[j];
    for (int j = 0; j < k; j++) weights[j] = (float)(chosen[j] / fmax(sum, 0x1p-14));
}

static void f32_weights(const wsr_router_rule *rule, const float *chosen, double *weights)
{
    float divisor = rule->divisor == WSR_NO_DIVISOR ? 1 : wsr_tree(chosen, rule->k);
    if (rule->divisor == WSR_SUM_PLUS_EPSILON) divisor += rule->constant;
    if (rule->divisor == WSR_SUM_WITH_FLOOR) divisor = fmaxf(divisor, rule->constant);
    for (int j = 0; j < rule->k; j++) weights[j] = (divisor == 0 ? 0 : chosen[j] / divisor) * rule->scale;
}

void wsr_route_row(const wsr_router_rule *rule, const double *logits, const double *bias, double *ids,
                   double *weights)
{
    row r;
    r.experts = rule->experts;
    clean(&r, logits);
    score(rule, &r);
    if (!rule->given) choose(rule, &r, bias, ids);

    const float *source = rule->score == WSR_SOFTMAX && rule->divisor == WSR_SUM ? r.terms : r.scores;
    float chosen[WSR_MAX_K] = {0};
    for (int j = 0; j < rule->k; j++)
        if (ids[j] >= 0 && ids[j] < rule->experts) chosen[j] = source[(int)ids[j]];
    if (rule->strata)
        strata_weights(rule->k, chosen, weights);
    else
        f32_weights(rule, chosen, weights);
}

typedef struct batch {
    const wsr_router_rule *rule;
    const double *logits, *bias;
    double *ids, *weights;
} batch;

static void route_token(const void *context, int64_t token)
{
    const batch *b = context;
    const int64_t slot = token * b->rule->k;
    wsr_route_row(b->rule, b->logits + token * b->rule->experts, b->bias, b->ids + slot, b->weights + slot);
}

void wsr_route(const wsr_router_rule *rule, const wsr_call *call, int64_t tokens, const double *logits,
               double *ids, double *weights)
{
    if (rule->given) {
        double *given = wsr_values(wsr_find(call, "ids", ""));
        memcpy(ids, given, (size_t)(tokens * rule->k) * sizeof *ids);
        free(given);
    }
    double *bias = wsr_values(wsr_find(call, "bias", ""));
    wsr_parallel(tokens, route_token, &(batch){rule, logits, bias, ids, weights});
    free(bias);
}

void wsr_router(const wsr_router_rule *rule, const wsr_call *call, double *ids, double *weights)
{
    const wsr_tensor *tensor = wsr_find(call, "logits", "");
    double *logits = wsr_values(tensor);
    wsr_route(rule, call, tensor->rows, logits, ids, weights);
    free(logits);
}
