#include "cli/bench/steps.h"

#include "runtime/kernel.h"

/* Stands between ws_launch and the back end, which passes no context of ours. */
static struct {
    const ws_backend *backend;
    void *functions[WSB_MAX_STEPS];
    size_t count; /* of a call's launches; 0 while they are being counted */
    size_t seen, kept;
} filter;

static ws_status launch_if_kept(void *device, const ws_dispatch *dispatch, ws_error *err)
{
    const size_t step = filter.count ? filter.seen++ % filter.count : filter.seen++;
    filter.functions[step] = dispatch->function;
    return step < filter.kept ? filter.backend->launch(device, dispatch, err) : WS_OK;
}

static const char *symbol_of(const ws_kernel *kernel, const void *function)
{
    const wsb_entry *entries = ws_bundle_at(kernel->bundle, kernel->build->entries);
    size_t entry = 0;
    while (kernel->functions[entry] != function) entry++;
    return ws_bundle_text(kernel->bundle, entries[entry].symbol);
}

ws_status bench_batch_steps(bench_batch *batch, const ws_kernel *kernel, double budget_us, bench_steps *out,
                            ws_error *err)
{
    ws_device *device = batch->workload->clock.device;
    ws_backend filtered = *device->backend;
    filtered.launch = launch_if_kept;
    filter.backend = device->backend;
    filter.count = filter.seen = 0;
    filter.kept = WSB_MAX_STEPS;
    device->backend = &filtered;

    ws_status status = bench_batch_run(batch, kernel, err);
    *out = (bench_steps){.count = filter.count = filter.seen};
    double before = 0;
    for (size_t step = 0; step < out->count && !status; step++) {
        double us = 0;
        filter.kept = step + 1;
        status = bench_batch_time(batch, kernel, budget_us, &us, err);
        out->symbols[step] = symbol_of(kernel, filter.functions[step]);
        out->us[step] = us - before;
        before = us;
    }
    device->backend = filter.backend;
    return status;
}
