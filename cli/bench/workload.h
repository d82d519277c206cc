/* A kernel with random weights on a device, and the batches of tokens that run on them.
 * Close both whatever their opening returns. */
#ifndef CLI_BENCH_WORKLOAD_H
#define CLI_BENCH_WORKLOAD_H

#include "cli/bench/tensor.h"
#include "cli/bench/timer.h"

typedef struct bench_workload {
    timer clock;
    ws_bundle *bundle;
    ws_kernel *kernel;
    bench_signature signature;
    size_t copies; /* the calls that read more than a cache holds */
    bench_tensor weights[WSB_MAX_TENSORS];
} bench_workload;

typedef struct bench_batch {
    const bench_workload *workload;
    int64_t tokens;
    bench_tensor rows[WSB_MAX_TENSORS]; /* the tensors that have a token axis */
    const ws_kernel *kernel;            /* the last that ran */
    void *scratch;
    size_t scratch_size;
} bench_batch;

/* A NULL `kernel` is the bundle's first. */
ws_status bench_workload_open(const char *device, const char *bundle, const char *kernel, bench_workload *out,
                              ws_error *err);
void bench_workload_close(bench_workload *workload);
/* Loads the first kernel of another bundle on the workload's device. */
ws_status bench_workload_load(const bench_workload *workload, const char *bundle, ws_kernel **out,
                              ws_error *err);

ws_status bench_batch_open(const bench_workload *workload, int64_t tokens, bench_batch *out, ws_error *err);
void bench_batch_close(bench_batch *batch);

/* In these two, `kernel` is any build with the workload's signature. */
ws_status bench_batch_time(bench_batch *batch, const ws_kernel *kernel, double budget_us, double *us,
                           ws_error *err);
/* One call on poisoned outputs and scratch, waited for. */
ws_status bench_batch_run(bench_batch *batch, const ws_kernel *kernel, ws_error *err);

#endif
