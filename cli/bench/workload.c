#include "cli/bench/workload.h"

#include <math.h>
#include <string.h>

/* Drivers do not report the Infinity Cache, so calls rotate over twice the largest one, the MI300X's. */
static const double ROTATED_BYTES = 0x1p29;
/* What the copies of the experts may take, which leaves room on an 8 GB card. One copy is always made. */
static const double STACK_BUDGET = 0x1p31;
enum { MOST_COPIES = 2048, ID_COPIES = 64, LOGIT_COPIES = 16 };

static size_t held(double count, size_t most)
{
    return (size_t)fmax(1, fmin(count, (double)most));
}

static size_t copies_of(const bench_workload *workload, const ws_tensor_info *info, int64_t tokens)
{
    const bench_signature *signature = &workload->signature;
    if (workload->clock.simulated || info->role != WS_INPUT) return 1;
    if (info->rank == 3) return held(floor(STACK_BUDGET / signature->stack_bytes), workload->copies);
    if (!bench_has_tokens(info)) return workload->copies;
    if (signature->products_a_token == 0)
        return held(ceil(ROTATED_BYTES / bench_least_bytes(signature, tokens)), LOGIT_COPIES);
    /* Activations stay in the cache, as they do in a model. */
    return strcmp(info->name, "ids") == 0 ? held((double)workload->copies, ID_COPIES) : 1;
}

/* Makes the tensors that have a token axis, or with no tokens the others. */
static ws_status make_tensors(const bench_workload *workload, int64_t tokens, bench_tensor *out,
                              ws_error *err)
{
    ws_status status = WS_OK;
    for (uint32_t i = 0; i < workload->signature.count && !status; i++) {
        const ws_tensor_info *info = &workload->signature.tensors[i];
        if (bench_has_tokens(info) != (tokens > 0)) continue;
        status = bench_tensor_make(workload->clock.device, &workload->signature, i, tokens,
                                   copies_of(workload, info, tokens), &out[i], err);
    }
    return status;
}

static void free_tensors(const bench_workload *workload, const bench_tensor *tensors)
{
    for (uint32_t i = 0; i < workload->signature.count; i++)
        bench_tensor_free(workload->clock.device, &tensors[i]);
}

ws_status bench_workload_open(const char *device, const char *bundle, const char *kernel, bench_workload *out,
                              ws_error *err)
{
    *out = (bench_workload){0};
    ws_status status = timer_open(device, &out->clock, err);
    if (!status) status = ws_bundle_open(bundle, &out->bundle, err);
    if (!status && !kernel) kernel = ws_bundle_kernel_name(out->bundle, 0);
    if (!status) status = ws_kernel_load(out->bundle, out->clock.device, kernel, NULL, &out->kernel, err);
    if (!status) status = bench_signature_read(out->bundle, kernel, &out->signature, err);
    if (status) return status;
    out->copies = out->signature.products_a_token == 0
                      ? LOGIT_COPIES
                      : held(ceil(ROTATED_BYTES / bench_least_bytes(&out->signature, 1)), MOST_COPIES);
    return make_tensors(out, 0, out->weights, err);
}

void bench_workload_close(bench_workload *workload)
{
    free_tensors(workload, workload->weights);
    ws_kernel_close(workload->kernel);
    ws_bundle_close(workload->bundle);
    timer_close(&workload->clock);
}

ws_status bench_workload_load(const bench_workload *workload, const char *bundle, ws_kernel **out,
                              ws_error *err)
{
    const ws_load_options uncached = {.size = sizeof uncached, .cache_dir = ""};
    ws_bundle *opened = NULL;
    ws_status status = ws_bundle_open(bundle, &opened, err);
    if (!status)
        status = ws_kernel_load(opened, workload->clock.device, ws_bundle_kernel_name(opened, 0), &uncached,
                                out, err);
    ws_bundle_close(opened);
    return status;
}

ws_status bench_batch_open(const bench_workload *workload, int64_t tokens, bench_batch *out, ws_error *err)
{
    *out = (bench_batch){.workload = workload, .tokens = tokens};
    return make_tensors(workload, tokens, out->rows, err);
}

void bench_batch_close(bench_batch *batch)
{
    if (!batch->workload) return;
    free_tensors(batch->workload, batch->rows);
    ws_free(batch->workload->clock.device, batch->scratch);
}

static ws_status use_kernel(bench_batch *batch, const ws_kernel *kernel, ws_error *err)
{
    batch->kernel = kernel;
    size_t needed = 0;
    const ws_status status = ws_kernel_scratch_size(kernel, batch->tokens, &needed, err);
    if (status || needed <= batch->scratch_size) return status;
    ws_device *device = batch->workload->clock.device;
    ws_free(device, batch->scratch);
    batch->scratch = NULL;
    const ws_status allocated = ws_alloc(device, needed, &batch->scratch, err);
    batch->scratch_size = allocated ? 0 : needed;
    return allocated;
}

static ws_status launch(const void *context, size_t number, void *stream, ws_error *err)
{
    const bench_batch *batch = context;
    const bench_workload *workload = batch->workload;
    ws_tensor tensors[WSB_MAX_TENSORS] = {0};
    for (uint32_t i = 0; i < workload->signature.count; i++) {
        const bench_tensor *tensor = batch->rows[i].data ? &batch->rows[i] : &workload->weights[i];
        tensors[i].data = bench_tensor_copy(tensor, number);
    }
    const ws_launch_args args = {.size = sizeof args,
                                 .tokens = batch->tokens,
                                 .tensors = tensors,
                                 .tensor_count = workload->signature.count,
                                 .scratch = batch->scratch,
                                 .scratch_size = batch->scratch_size,
                                 .stream = stream};
    return ws_launch(batch->kernel, &args, err);
}

ws_status bench_batch_time(bench_batch *batch, const ws_kernel *kernel, double budget_us, double *us,
                           ws_error *err)
{
    const ws_status status = use_kernel(batch, kernel, err);
    const timer_call call = {launch, batch, batch->workload->copies};
    return status ? status : timer_measure(&batch->workload->clock, &call, budget_us, us, err);
}

ws_status bench_batch_run(bench_batch *batch, const ws_kernel *kernel, ws_error *err)
{
    const bench_workload *workload = batch->workload;
    ws_status status = use_kernel(batch, kernel, err);
    for (uint32_t i = 0; i < workload->signature.count && !status; i++)
        if (workload->signature.tensors[i].role != WS_INPUT)
            status = bench_tensor_poison(workload->clock.device, &batch->rows[i], err);
    const bench_tensor scratch = {.data = batch->scratch, .bytes = batch->scratch_size};
    if (!status && scratch.bytes) status = bench_tensor_poison(workload->clock.device, &scratch, err);
    if (!status) status = launch(batch, 0, workload->clock.stream, err);
    return status ? status : ws_sync(workload->clock.device, workload->clock.stream, err);
}
