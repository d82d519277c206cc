/* A call's outputs on the host, and whether another build's agree with them. */
#ifndef CLI_BENCH_RESULTS_H
#define CLI_BENCH_RESULTS_H

#include "cli/bench/workload.h"

typedef struct bench_results {
    char *outputs[WSB_MAX_TENSORS]; /* NULL for an input */
} bench_results;

typedef struct bench_difference {
    bool agrees;      /* every row is as close as the operation's numerics allow */
    double worst;     /* the largest relative error of a row; infinite if either side is not finite */
    int64_t rerouted; /* tokens that chose other experts, which `worst` leaves out */
} bench_difference;

/* Runs `kernel` once. Free the results whatever this returns. */
ws_status bench_results_get(bench_batch *batch, const ws_kernel *kernel, bench_results *out, ws_error *err);
void bench_results_free(bench_results *results);

/* A NaN agrees with nothing, so results agree with themselves only if they are finite. */
bench_difference bench_results_compare(const bench_batch *batch, const bench_results *got,
                                       const bench_results *want);

#endif
