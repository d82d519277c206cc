/* The whole layer: the router's product in f64, the router on those logits, and the experts. */
#include <stdlib.h>

#include "operations.h"
#include "reference/support.h"

void wsr_moe_logits(const wsr_call *call, double *logits)
{
    const wsr_tensor *own = wsr_find(call, "router_x", ""), *x = own ? own : wsr_find(call, "x", "");
    const int64_t experts = wsr_find(call, "router", "")->rows;
    wsr_project(call, "router", x, logits);
    double *bias = wsr_values(wsr_find(call, "logit_bias", ""));
    for (int64_t i = 0; bias && i < x->rows * experts; i++) logits[i] += bias[i % experts];
    free(bias);
}

void wsr_moe(const wsr_router_rule *router, const wsr_experts_rule *rule, const wsr_call *call, double *y,
             double *ids, double *weights)
{
    const int64_t tokens = wsr_find(call, "x", "")->rows;
    double *logits = wsr_allocate(tokens * router->experts, sizeof *logits);
    wsr_moe_logits(call, logits);
    wsr_route(router, call, tokens, logits, ids, weights);
    wsr_mix(rule, call, router->k, ids, weights, y);
    free(logits);
}
