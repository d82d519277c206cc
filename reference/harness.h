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
    WSR_PACKED,  /* strides of 0 */
    WSR_ALIGNED, /* padded strides; they and the pointer are multiples of the test's `alignment` */
    WSR_ODD      /* padded strides; they and the pointer have the least legal alignment */
} wsr_layout;

typedef struct wsr_case {
    const char *variant;
    int64_t tokens;
    wsr_layout layout;
    const char *aligned; /* under WSR_ODD, the tensors that the variant needs aligned, each between spaces */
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
    int alignment;
    const wsr_case *cases;
    size_t case_count;
} wsr_test;

/* Takes `[--portable] [--full] BUNDLE [DEVICE]`, prints a line that starts with "ok", "FAIL" or "skip" for
 * each case, and returns the exit status that `wavesmith` would. */
int wsr_main(const wsr_test *test, int argc, char **argv);

#endif
