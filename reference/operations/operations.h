/* What the operations' references share. */
#ifndef WSR_OPERATIONS_H
#define WSR_OPERATIONS_H

#include "reference/reference.h"

/* Multiplies `count` rows of `in` by the call's matrix `name`, with its planes and its NAME_bias if the call
 * has them. Row i meets expert `expert_of`[i], or gives zeros where that is -1. NULL means expert 0. */
void wsr_product(const wsr_call *call, const char *name, const int64_t *expert_of, int64_t count,
                 const double *in, double *out);
/* The same for every row of the tensor `x`. */
void wsr_project(const wsr_call *call, const char *name, const wsr_tensor *x, double *out);

/* Routes `tokens` rows of logits, with the call's `bias` and given `ids`. */
void wsr_route(const wsr_router_rule *rule, const wsr_call *call, int64_t tokens, const double *logits,
               double *ids, double *weights);

/* The routed and the shared experts, for `k` slots a token. */
void wsr_mix(const wsr_experts_rule *rule, const wsr_call *call, int64_t k, const double *ids,
             const double *weights, double *y);

/* The router's own functions, which docs/numerics.md defines to the bit. */
float wsr_exp(float x);
float wsr_log1p(float e);
double wsr_exp64(double x);
float wsr_tree(const float *values, int count);

#endif
