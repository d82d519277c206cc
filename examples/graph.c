/* An engine that has HIP code already: it passes its own stream and pointers, captures the very first launch
 * in a graph, and replays that for each new token.
 *
 *     wavesmith build model.lua -o out
 *     cc graph.c -Iout $(pkg-config --cflags --libs wavesmith) -D__HIP_PLATFORM_AMD__ \
 *         -I/opt/rocm/include -L/opt/rocm/lib -lamdhip64 -o graph
 *     ./graph out/model.wsb */
#include "model.h"

#include <hip/hip_runtime_api.h>
#include <stdio.h>
#include <stdlib.h>

enum { EXPERTS = 128, K = 8, STEPS = 3 };

static ws_error err;

static void stop(const char *why)
{
    fprintf(stderr, "graph: %s\n", why);
    exit(1);
}

static void require(ws_status status)
{
    if (status != WS_OK) stop(err.message);
}

static void require_hip(hipError_t code)
{
    if (code != hipSuccess) stop(hipGetErrorString(code));
}

/* All loading and compiling happens here, before any capture. The kernel keeps what it needs of the two. */
static ws_kernel *load(const char *path)
{
    ws_bundle *bundle;
    ws_device *gpu;
    ws_kernel *kernel;
    require(ws_bundle_open(path, &bundle, &err));
    require(ws_device_open("hip:0", &gpu, &err));
    require(ws_kernel_load(bundle, gpu, "route", NULL, &kernel, &err));
    ws_device_close(gpu);
    ws_bundle_close(bundle);
    return kernel;
}

static hipGraphExec_t capture(const ws_kernel *route, const model_route_args *args)
{
    hipGraph_t graph;
    hipGraphExec_t replay;
    require_hip(hipStreamBeginCapture(args->stream, hipStreamCaptureModeGlobal));
    require(model_route_launch(route, args, &err));
    require_hip(hipStreamEndCapture(args->stream, &graph));
    require_hip(hipGraphInstantiateWithFlags(&replay, graph, 0));
    require_hip(hipGraphDestroy(graph));
    return replay;
}

int main(int argc, char **argv)
{
    ws_kernel *route = load(argc > 1 ? argv[1] : "out/model.wsb");

    hipStream_t stream;
    void *logits, *ids, *weights;
    require_hip(hipStreamCreateWithFlags(&stream, hipStreamNonBlocking));
    require_hip(hipMalloc(&logits, sizeof(float[EXPERTS])));
    require_hip(hipMalloc(&ids, sizeof(int32_t[K])));
    require_hip(hipMalloc(&weights, sizeof(float[K])));
    const model_route_args args = {
        .tokens = 1, .logits = logits, .ids = ids, .weights = weights, .stream = stream};
    hipGraphExec_t replay = capture(route, &args);

    for (int step = 0; step < STEPS; step++) {
        float row[EXPERTS] = {0};
        int32_t best;
        row[40 * step + 7] = 1;
        require_hip(hipMemcpyAsync(logits, row, sizeof row, hipMemcpyHostToDevice, stream));
        require_hip(hipGraphLaunch(replay, stream));
        require_hip(hipMemcpyAsync(&best, ids, sizeof best, hipMemcpyDeviceToHost, stream));
        require_hip(hipStreamSynchronize(stream));
        printf("step %d: expert %d\n", step, best);
    }

    require_hip(hipGraphExecDestroy(replay));
    require_hip(hipFree(weights));
    require_hip(hipFree(ids));
    require_hip(hipFree(logits));
    require_hip(hipStreamDestroy(stream));
    ws_kernel_close(route);
    return 0;
}
