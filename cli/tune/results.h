/* A call's outputs on the host, and whether another build's agree with them. */
#ifndef CLI_TUNE_RESULTS_H
#define CLI_TUNE_RESULTS_H

#include "cli/bench/workload.h"

typedef struct tune_results {
    char *outputs[WSB_MAX_TENSORS]; /* NULL for an input */
} tune_results;

/* Runs `kernel` once. Free the results whatever this returns. */
ws_status tune_results_get(bench_batch *batch, const ws_kernel *kernel, tune_results *out, ws_error *err);
void tune_results_free(tune_results *results);

/* Whether every row is as close as the operation's numerics allow. A NaN agrees with nothing. */
bool tune_results_agree(const bench_batch *batch, const tune_results *got, const tune_results *want);

#endif
