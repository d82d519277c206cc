/* Adds streams and graphs to the runtime's mock of HIP. A replay only logs the kernels that were captured. */
#include "hip/hip_runtime_api.h"
#include "tests/runtime/mocks/mock.h"

#include <stdlib.h>

struct mock_graph {
    int count;
    mock_launch launches[MOCK_MAX_LAUNCHES];
};

static void *hold(size_t bytes)
{
    void *object = calloc(1, bytes);
    REQUIRE(object);
    mock_hold(1);
    return object;
}

static hipError_t release(void *object)
{
    REQUIRE(object);
    free(object);
    mock_hold(-1);
    return hipSuccess;
}

hipError_t hipStreamCreateWithFlags(hipStream_t *stream, unsigned flags)
{
    REQUIRE(flags <= hipStreamNonBlocking);
    *stream = hold(1);
    return hipSuccess;
}

hipError_t hipStreamDestroy(hipStream_t stream)
{
    return release(stream);
}

hipError_t hipMemcpyAsync(void *to, const void *from, size_t bytes, int kind, hipStream_t stream)
{
    REQUIRE(stream);
    return mock_copy(mock_this_thread()->hip_device, to, from, bytes, kind == hipMemcpyHostToDevice);
}

hipError_t hipStreamBeginCapture(hipStream_t stream, int mode)
{
    mock_thread *thread = mock_this_thread();
    REQUIRE(stream && mode == hipStreamCaptureModeGlobal && !thread->capturing);
    thread->capturing = true;
    thread->launch_count = 0;
    return hipSuccess;
}

hipError_t hipStreamEndCapture(hipStream_t stream, hipGraph_t *out)
{
    mock_thread *thread = mock_this_thread();
    REQUIRE(thread->capturing && thread->launch_count <= MOCK_MAX_LAUNCHES);
    thread->capturing = false;
    hipGraph_t graph = *out = hold(sizeof *graph);
    for (; graph->count < thread->launch_count; graph->count++) {
        REQUIRE(thread->launches[graph->count].stream == stream);
        graph->launches[graph->count] = thread->launches[graph->count];
    }
    return hipSuccess;
}

hipError_t hipGraphInstantiate(hipGraphExec_t *replay, hipGraph_t graph, void *node, char *log, size_t size)
{
    REQUIRE(graph && !node && !log && !size);
    *replay = hold(sizeof *graph);
    **replay = *graph;
    return hipSuccess;
}

hipError_t hipGraphLaunch(hipGraphExec_t replay, hipStream_t stream)
{
    REQUIRE(replay && stream && !mock_this_thread()->capturing);
    for (int i = 0; i < replay->count; i++) mock_log("replay %s\n", replay->launches[i].symbol);
    return hipSuccess;
}

hipError_t hipGraphDestroy(hipGraph_t graph)
{
    return release(graph);
}

hipError_t hipGraphExecDestroy(hipGraphExec_t replay)
{
    return release(replay);
}
