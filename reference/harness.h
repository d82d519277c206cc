/* What a generated test links. It lists its cases and its bounds, and `wsr_main` runs them through
 * wavesmith.h.
 *
 * The reference is computed once, for a sample of rows. Each call draws its rows from that sample at random,
 * so every element of every output is checked, however many tokens there are. */
#ifndef WAVESMITH_HARNESS_H
#define WAVESMITH_HARNESS_H

#include <math.h>

#include "reference.h"

typedef enum wsr_layout {
    WSR_PACKED,    /* strides of 0 */
    WSR_ALIGNED,   /* padded strides; they and the pointer are multiples of the test's `alignment` */
    WSR_ODD,       /* padded strides; they and the pointer have the least legal alignment */
    WSR_ROUND_ENDS /* as WSR_ALIGNED, but rows are padded by `alignment`, so it ends as a packed one does */
} wsr_layout;

typedef enum wsr_inputs {
    WSR_ORDINARY,
    WSR_OUTLIERS_IN_X,            /* a few channels are 100 or 10,000 times the rest */
    WSR_OUTLIERS_IN_INTERMEDIATE, /* the same, between a layer's two products */
    WSR_SMALL_VALUES,             /* many of which are subnormal in f16 */
    WSR_INPUT_KINDS
} wsr_inputs;

typedef struct wsr_variant {
    const char *name;
    int64_t tile; /* the most tokens that a block takes, or 0 where the plan names no tile */
} wsr_variant;

typedef struct wsr_case {
    const char *variant;
    int64_t tokens;
    wsr_layout layout;
    wsr_inputs inputs;
    bool by_name;        /* no launch would choose the variant, so the test asks for it */
    const char *aligned; /* under WSR_ODD, the tensors that the variant needs aligned, each between spaces */
    const char *ends; /* likewise those whose ends it needs aligned. Unless packed, they are WSR_ROUND_ENDS */
    float beta;
    int32_t first_expert;
} wsr_case;

/* The relative L2 error that an output must stay under. An output with no bound must be exact. */
typedef struct wsr_bound {
    const char *output;
    double error;
} wsr_bound;

/* How to make an operation's inputs and what it should give. */
typedef struct wsr_operation wsr_operation;
extern const wsr_operation wsr_router_operation, wsr_gemm_operation, wsr_experts_operation, wsr_moe_operation;

enum { WSR_MAX_BOUNDS = 2 };

typedef struct wsr_test {
    const char *kernel;
    const wsr_operation *operation;
    wsr_router_rule router;
    wsr_experts_rule experts;
    wsr_bound bounds[WSR_MAX_BOUNDS];
    bool each_token;      /* whether every row of `y` must meet its bound, and not only all together */
    bool batch_invariant; /* whether a token must get the same bits in every case */
    int alignment;
    const wsr_variant *variants;
    size_t variant_count;
    const wsr_case *cases;
    size_t case_count;
} wsr_test;

/* Takes `[--portable] [--full] BUNDLE [DEVICE]`. Prints "variants" and their names, and then for each case a
 * line that starts with "ok", "part" (right, on a part of its size), "FAIL" or "skip", the kernel and the
 * variant. Returns the exit status that `wavesmith` would. */
int wsr_main(const wsr_test *test, int argc, char **argv);

#endif
