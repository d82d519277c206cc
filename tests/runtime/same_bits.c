/* On a GPU, the first kernel of a `--target jit` bundle gives the bits of a precompiled one. The very first
 * launch of each is captured in a graph, which is then replayed on other inputs. */
#include "cli/bench/tensor.h"
#include "cli/bench/timer.h"
#include "error.h"
#include "gen/status.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { CAPTURE_GLOBAL = 0 }; /* the strictest mode */

typedef struct call {
    bench_signature signature;
    bench_tensor buffers[WSB_MAX_TENSORS];
    ws_tensor tensors[WSB_MAX_TENSORS];
    ws_launch_args args;
} call;

static ws_error err;
static timer gpu;

static void require(ws_status status)
{
    if (status == WS_OK) return;
    fprintf(stderr, "same_bits: %s\n", err.message);
    exit(1);
}

static void require_driver(int result, const char *what)
{
    require(timer_driver_check(&gpu.driver, result, what, &err));
}

static ws_kernel *load(ws_bundle *bundle, bool precompiled)
{
    ws_kernel *kernel;
    ws_kernel_info info = {.size = sizeof info};
    require(ws_kernel_load(bundle, gpu.device, ws_bundle_kernel_name(bundle, 0), NULL, &kernel, &err));
    require(ws_kernel_describe(kernel, &info, &err));
    if (info.origin != (precompiled ? WS_FROM_OBJECT : WS_FROM_FAMILY_SOURCE))
        require(ws_fail(&err, WS_BAD_ARGUMENT, "a bundle has the wrong kind of code for %s", gpu.info.chip));
    return kernel;
}

static void open_call(call *c, const ws_kernel *kernel, int64_t tokens)
{
    c->args = (ws_launch_args){sizeof c->args, tokens, c->tensors, c->signature.count, .stream = gpu.stream};
    for (uint32_t i = 0; i < c->signature.count; i++) {
        ws_tensor_info *info = &c->signature.tensors[i];
        if (info->role == WS_INPUT_OUTPUT) info->role = WS_INPUT; /* so that it starts as numbers */
        require(bench_tensor_make(gpu.device, &c->signature, i, tokens, 1, &c->buffers[i], &err));
        c->tensors[i] = (ws_tensor){.data = c->buffers[i].data};
    }
    require(ws_kernel_scratch_size(kernel, tokens, &c->args.scratch_size, &err));
    require(ws_alloc(gpu.device, c->args.scratch_size, &c->args.scratch, &err));
}

static void close_call(const call *c)
{
    for (uint32_t i = 0; i < c->signature.count; i++) ws_free(gpu.device, c->buffers[i].data);
    ws_free(gpu.device, c->args.scratch);
}

/* The tensors that have a token axis, end to end. */
typedef struct snapshot {
    char *bytes;
    size_t size;
} snapshot;

static snapshot take(const call *c)
{
    snapshot taken = {0};
    require(ws_sync(gpu.device, gpu.stream, &err));
    for (uint32_t i = 0; i < c->signature.count; i++) {
        if (!bench_has_tokens(&c->signature.tensors[i])) continue;
        const bench_tensor *buffer = &c->buffers[i];
        taken.bytes = gen_allocated(realloc(taken.bytes, taken.size + buffer->bytes));
        require(ws_copy(gpu.device, taken.bytes + taken.size, buffer->data, buffer->bytes, WS_TO_HOST, &err));
        taken.size += buffer->bytes;
    }
    if (!taken.bytes) require(ws_fail(&err, WS_BAD_ARGUMENT, "the kernel has no tensor of tokens"));
    return taken;
}

static void restore(const call *c, const char *bytes)
{
    require(ws_sync(gpu.device, gpu.stream, &err));
    for (uint32_t i = 0; i < c->signature.count; i++) {
        if (!bench_has_tokens(&c->signature.tensors[i])) continue;
        require(ws_copy(gpu.device, c->buffers[i].data, bytes, c->buffers[i].bytes, WS_TO_DEVICE, &err));
        bytes += c->buffers[i].bytes;
    }
}

static snapshot run_in_graph(const call *c, const ws_kernel *kernel, snapshot start)
{
    const timer_driver *driver = &gpu.driver;
    void *graph, *replay;
    char *zeros = gen_allocated(calloc(start.size, 1));
    restore(c, zeros);
    free(zeros);
    require_driver(driver->begin_capture(gpu.stream, CAPTURE_GLOBAL), "start a graph");
    require(ws_launch(kernel, &c->args, &err));
    require_driver(driver->end_capture(gpu.stream, &graph), "capture a graph");
    require_driver(driver->instantiate(&replay, graph, 0), "instantiate a graph");
    require_driver(driver->replay(replay, gpu.stream), "replay a graph");
    restore(c, start.bytes);
    require_driver(driver->replay(replay, gpu.stream), "replay a graph");
    const snapshot result = take(c);
    driver->replay_destroy(replay);
    driver->graph_destroy(graph);
    return result;
}

static snapshot run_directly(const call *c, const ws_kernel *kernel, snapshot start)
{
    restore(c, start.bytes);
    require(ws_launch(kernel, &c->args, &err));
    return take(c);
}

static bool agree(ws_bundle *built, ws_bundle *jit, int64_t tokens)
{
    ws_kernel *precompiled = load(built, true), *compiled = load(jit, false);
    call c;
    require(bench_signature_read(built, ws_bundle_kernel_name(built, 0), &c.signature, &err));
    open_call(&c, precompiled, tokens);

    enum { START, PRECOMPILED_GRAPH, JIT_GRAPH, JIT_DIRECT, PRECOMPILED_DIRECT, STATES };
    static const char *const names[] = {"the start", "the precompiled graph", "the JIT's graph",
                                        "the JIT's direct launch"};
    snapshot states[STATES];
    states[START] = take(&c);
    states[PRECOMPILED_GRAPH] = run_in_graph(&c, precompiled, states[START]);
    states[JIT_GRAPH] = run_in_graph(&c, compiled, states[START]);
    states[JIT_DIRECT] = run_directly(&c, compiled, states[START]);
    states[PRECOMPILED_DIRECT] = run_directly(&c, precompiled, states[START]);

    bool passed = true;
    for (int i = START; i < PRECOMPILED_DIRECT; i++) {
        const bool same = memcmp(states[i].bytes, states[PRECOMPILED_DIRECT].bytes, states[i].size) == 0;
        if (same != (i == START)) continue;
        printf("%lld tokens: a direct, precompiled launch %s %s\n", (long long)tokens,
               same ? "changes nothing from" : "differs from", names[i]);
        passed = false;
    }
    if (passed) printf("%lld tokens: the same bits\n", (long long)tokens);
    for (int i = 0; i < STATES; i++) free(states[i].bytes);
    close_call(&c);
    ws_kernel_close(precompiled);
    ws_kernel_close(compiled);
    return passed;
}

int main(int argc, char **argv)
{
    if (argc < 3 || argc > 4) {
        fprintf(stderr, "usage: runtime_same_bits PRECOMPILED.wsb JIT.wsb [DEVICE]\n");
        return 2;
    }
    ws_bundle *built, *jit;
    require(ws_bundle_open(argv[1], &built, &err));
    require(ws_bundle_open(argv[2], &jit, &err));
    require(timer_open(argv[3], &gpu, &err));
    if (gpu.simulated) require(ws_fail(&err, WS_BAD_ARGUMENT, "%s has no graphs", argv[3]));

    static const int64_t token_counts[] = {1, 5, 67, 1000};
    bool passed = true;
    for (size_t i = 0; i < sizeof token_counts / sizeof token_counts[0]; i++)
        passed &= agree(built, jit, token_counts[i]);
    timer_close(&gpu);
    ws_bundle_close(built);
    ws_bundle_close(jit);
    return !passed;
}
