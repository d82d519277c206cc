/* Plain C references for every operation. They share no code with the kernels. */
#ifndef WAVESMITH_REFERENCE_H
#define WAVESMITH_REFERENCE_H

#include <stdbool.h>

#include "types.h"

/* Host memory. A vector has one row, and a matrix one expert. Strides are in bytes. */
typedef struct wsr_tensor {
    const char *name;
    const wsr_type *type;
    void *data;
    int64_t experts, rows, columns;
    int64_t expert_stride, row_stride;
} wsr_tensor;

/* The inputs of one call, under their names in the signature. Shapes give the sizes, and an optional tensor
 * turns its feature on by being there. */
typedef struct wsr_call {
    const wsr_tensor *tensors;
    int tensor_count;
    int32_t first_expert;
    const bool *absent; /* NULL, or whether each expert is skipped, as one with a null `up` pointer is */
} wsr_call;

/* The tensor called `name` and then `suffix`, or NULL. */
const wsr_tensor *wsr_find(const wsr_call *call, const char *name, const char *suffix);
void *wsr_row(const wsr_tensor *tensor, int64_t expert, int64_t row);
/* Every value, packed, for `free`. NULL for NULL. */
double *wsr_values(const wsr_tensor *tensor);
/* One value of a tensor of a plain type. */
double wsr_element(const wsr_tensor *tensor, int64_t expert, int64_t row, int64_t column);

/* One row of the weights that the matrix `name` stands for, with its NAME_scale, NAME_zero and NAME_global.
 */
void wsr_dequantise(const wsr_call *call, const char *name, int64_t expert, int64_t row, double *values);
/* Fills those tensors so that the weights have about that root mean square. Rows of experts may overlap. */
void wsr_fill_matrix(const wsr_call *call, const char *name, double rms, uint64_t seed);

enum { WSR_MAX_EXPERTS = 4096, WSR_MAX_K = 64 };

typedef enum wsr_score { WSR_SOFTMAX, WSR_SIGMOID, WSR_SQRT_SOFTPLUS } wsr_score;
typedef enum wsr_divisor { WSR_NO_DIVISOR, WSR_SUM, WSR_SUM_PLUS_EPSILON, WSR_SUM_WITH_FLOOR } wsr_divisor;

typedef struct wsr_router_rule {
    int experts, k;
    wsr_score score;
    int groups, keep; /* 0 for none */
    bool groups_by_max;
    wsr_divisor divisor;
    float constant; /* the divisor's epsilon or floor */
    float scale;
    bool given, strata;
} wsr_router_rule;

typedef enum wsr_activation {
    WSR_SWIGLU,
    WSR_GEGLU,
    WSR_RELU2,
    WSR_SWIGLU_CLAMP,
    WSR_SWIGLU_LATE_CLAMP,
    WSR_SWIGLU_OAI,
    WSR_SITU
} wsr_activation;

typedef struct wsr_experts_rule {
    wsr_activation activation;
    double limit, shared_limit; /* INFINITY for none */
    bool weights_on_input;
} wsr_experts_rule;

/* Results are packed rows of doubles, before rounding to the output's type. The caller adds beta * y. */

/* Bit for bit. Under `given`, `ids` receives a copy of the input. */
void wsr_router(const wsr_router_rule *rule, const wsr_call *call, double *ids, double *weights);
/* The same for one row. `bias` may be NULL, and under `given`, `ids` is the input. */
void wsr_route_row(const wsr_router_rule *rule, const double *logits, const double *bias, double *ids,
                   double *weights);

/* In f64, which is exact for i8. */
void wsr_gemm(const wsr_call *call, double *y);
void wsr_experts(const wsr_experts_rule *rule, const wsr_call *call, double *y);
void wsr_moe_logits(const wsr_call *call, double *logits);
void wsr_moe(const wsr_router_rule *router, const wsr_experts_rule *rule, const wsr_call *call, double *y,
             double *ids, double *weights);

#endif
