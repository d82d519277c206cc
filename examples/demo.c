/* What `make demo` runs: the layer of specs/demo.lua on random quantised weights, beside the C reference.
 *
 *     cc demo.c $(pkg-config --cflags --libs wavesmith) -lwavesmith_reference -pthread -lm -o demo
 *     ./demo BUNDLE [DEVICE]
 *
 * It learns each tensor's shape and format from the bundle, and launches through the untyped call. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <wavesmith.h>
#include <wavesmith/random.h>
#include <wavesmith/reference.h>

enum { MAX_TENSORS = 16, DECODE_TOKENS = 1, PREFILL_TOKENS = 64 };

static const double ERROR_BOUND = 2.5e-2;

typedef struct layer {
    ws_device *gpu;
    ws_kernel *kernel;
    int count;
    wsr_tensor host[MAX_TENSORS];
    ws_tensor device[MAX_TENSORS];
} layer;

static ws_error err;

static void must(ws_status status)
{
    if (status == WS_OK) return;
    fprintf(stderr, "demo: %s\n", err.message);
    exit(1);
}

static void *zeroed(int64_t count, size_t size)
{
    void *memory = calloc((size_t)count, size);
    if (!memory) abort();
    return memory;
}

static ws_device *open_device(const char *name)
{
    ws_device *gpu;
    ws_status status = ws_device_open(name, &gpu, &err);
    if (status == WS_UNAVAILABLE && !name) {
        puts("There is no GPU here, so the kernels run in the simulator.");
        status = ws_device_open("sim:gfx1100", &gpu, &err);
    }
    must(status);
    ws_device_info info = {.size = sizeof info};
    must(ws_device_describe(gpu, &info, &err));
    printf("Device %s: %s\n", info.name, info.product);
    return gpu;
}

static size_t bytes_of(const wsr_tensor *tensor)
{
    return (size_t)(tensor->experts * tensor->expert_stride);
}

static void add_tensor(layer *l, const ws_tensor_info *info, int64_t tokens)
{
    int64_t shape[3] = {1, 1, 1};
    for (uint32_t axis = 0; axis < info->rank; axis++)
        shape[3 - info->rank + axis] = info->shape[axis] == WS_TOKENS ? tokens : info->shape[axis];
    wsr_tensor *host = &l->host[l->count];
    *host = (wsr_tensor){info->name, wsr_type_named(info->type), NULL,           shape[0], shape[1],
                         shape[2],   shape[1] * info->row_bytes, info->row_bytes};
    host->data = zeroed(1, bytes_of(host));
    if (info->role == WS_INPUT) {
        const double rms = info->shape[0] == WS_TOKENS ? 1 : 1 / sqrt((double)host->columns);
        wsr_fill(host->type, host->data, shape[0] * shape[1] * shape[2], rms, (uint64_t)l->count + 1);
    }
    void *buffer;
    must(ws_alloc(l->gpu, bytes_of(host), &buffer, &err));
    must(ws_copy(l->gpu, buffer, host->data, bytes_of(host), WS_TO_DEVICE, &err));
    l->device[l->count++] = (ws_tensor){.data = buffer};
}

static void launch(const layer *l, int64_t tokens)
{
    ws_launch_args args = {
        .size = sizeof args, .tokens = tokens, .tensors = l->device, .tensor_count = (uint32_t)l->count};
    must(ws_kernel_scratch_size(l->kernel, tokens, &args.scratch_size, &err));
    must(ws_alloc(l->gpu, args.scratch_size, &args.scratch, &err));
    must(ws_launch(l->kernel, &args, &err));
    for (int i = 0; i < l->count; i++)
        must(ws_copy(l->gpu, l->host[i].data, l->device[i].data, bytes_of(&l->host[i]), WS_TO_HOST, &err));
    ws_free(l->gpu, args.scratch);
}

static double relative_error(const wsr_call *call)
{
    const wsr_tensor *y = wsr_find(call, "y", ""), *ids = wsr_find(call, "ids", "");
    const wsr_router_rule router = {.experts = (int)wsr_find(call, "router", "")->rows,
                                    .k = (int)ids->columns,
                                    .score = WSR_SOFTMAX,
                                    .divisor = WSR_SUM,
                                    .scale = 1};
    const wsr_experts_rule experts = {.activation = WSR_SWIGLU, .limit = INFINITY, .shared_limit = INFINITY};
    const int64_t values = y->rows * y->columns, slots = ids->rows * ids->columns;
    double *want = zeroed(values + 2 * slots, sizeof *want);
    wsr_moe(&router, &experts, call, want, want + values, want + values + slots);

    const float *got = y->data;
    double error = 0, size = 0;
    for (int64_t i = 0; i < values; i++) {
        error += (got[i] - want[i]) * (got[i] - want[i]);
        size += want[i] * want[i];
    }
    free(want);
    return sqrt(error / size);
}

static bool run(const ws_bundle *bundle, layer l, int64_t tokens)
{
    ws_tensor_info info = {.size = sizeof info};
    while (l.count < MAX_TENSORS && ws_bundle_tensor(bundle, "layer", l.count, &info, NULL) == WS_OK)
        add_tensor(&l, &info, tokens);
    launch(&l, tokens);

    const wsr_call call = {.tensors = l.host, .tensor_count = l.count};
    const wsr_tensor *ids = wsr_find(&call, "ids", "");
    const double error = relative_error(&call);
    printf("Batch of %2d: the last token goes to experts", (int)tokens);
    for (int j = 0; j < ids->columns; j++) printf(" %2d", ((int32_t *)wsr_row(ids, 0, tokens - 1))[j]);
    printf("; relative error %.4f (bound %g)\n", error, ERROR_BOUND);

    for (int i = 0; i < l.count; i++) {
        ws_free(l.gpu, (void *)l.device[i].data);
        free(l.host[i].data);
    }
    return error < ERROR_BOUND;
}

int main(int argc, char **argv)
{
    ws_bundle *bundle;
    must(ws_bundle_open(argc > 1 ? argv[1] : "demo.wsb", &bundle, &err));
    layer l = {.gpu = open_device(argc > 2 ? argv[2] : NULL)};
    must(ws_kernel_load(bundle, l.gpu, "layer", NULL, &l.kernel, &err));
    const bool right = run(bundle, l, DECODE_TOKENS) && run(bundle, l, PREFILL_TOKENS);
    ws_kernel_close(l.kernel);
    ws_device_close(l.gpu);
    ws_bundle_close(bundle);
    return !right;
}
