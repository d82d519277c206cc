/* The time of each launch of a call. */
#ifndef CLI_BENCH_STEPS_H
#define CLI_BENCH_STEPS_H

#include "cli/bench/workload.h"

typedef struct bench_steps {
    size_t count;
    const char *symbols[WSB_MAX_STEPS]; /* they live as long as the kernel */
    double us[WSB_MAX_STEPS];
} bench_steps;

/* Times the call's first launch, then its first two, and so on. A launch's time is what it adds, so it finds
 * the caches as it does in the whole call, and the times sum to the call's. */
ws_status bench_batch_steps(bench_batch *batch, const ws_kernel *kernel, double budget_us, bench_steps *out,
                            ws_error *err);

#endif
