/* Streams, graphs and events, whose calls have the same shapes in HIP and CUDA. A launch takes 1 ms. */
#include "mock.h"

#include <stdlib.h>

typedef struct graph {
    int count;
    mock_launch launches[MOCK_MAX_LAUNCHES]; /* the first ones */
} graph;

static _Thread_local int replayed_launches;

static int create(void **object, size_t bytes)
{
    REQUIRE(object);
    *object = calloc(1, bytes);
    REQUIRE(*object);
    mock_hold(1);
    return 0;
}

MOCK_API int hipStreamDestroy(void *object)
{
    REQUIRE(object);
    free(object);
    mock_hold(-1);
    return 0;
}

MOCK_API int hipStreamCreateWithFlags(void **object, unsigned flags)
{
    REQUIRE(flags <= 1);
    return create(object, sizeof(int));
}

MOCK_API int hipRuntimeGetVersion(int *version)
{
    *version = 1;
    return 0;
}

MOCK_API int hipStreamBeginCapture(void *stream, int mode)
{
    mock_thread *thread = mock_this_thread();
    REQUIRE(stream && mode >= 0 && mode <= 2 && !thread->capturing);
    thread->capturing = true;
    thread->launch_count = 0;
    return 0;
}

MOCK_API int hipStreamEndCapture(void *stream, void **out)
{
    mock_thread *thread = mock_this_thread();
    REQUIRE(thread->capturing);
    thread->capturing = false;
    create(out, sizeof(graph));
    graph *captured = *out;
    captured->count = thread->launch_count;
    for (int i = 0; i < captured->count && i < MOCK_MAX_LAUNCHES; i++) {
        REQUIRE(thread->launches[i].stream == stream);
        captured->launches[i] = thread->launches[i];
    }
    return 0;
}

MOCK_API int hipGraphInstantiateWithFlags(void **replay, void *handle, unsigned long long flags)
{
    const graph *captured = handle;
    REQUIRE(captured && !flags);
    create(replay, sizeof *captured);
    *(graph *)*replay = *captured;
    return 0;
}

MOCK_API int hipGraphLaunch(void *handle, void *stream)
{
    const graph *replay = handle;
    REQUIRE(replay && stream && !mock_this_thread()->capturing);
    replayed_launches += replay->count;
    for (int i = 0; i < replay->count && i < MOCK_MAX_LAUNCHES; i++) {
        mock_log("replay %s\n", replay->launches[i].symbol);
        mock_replay(&replay->launches[i]);
    }
    return 0;
}

MOCK_API int hipEventRecord(void *event, void *stream)
{
    REQUIRE(event && stream);
    *(int *)event = replayed_launches;
    return 0;
}

MOCK_API int hipEventSynchronize(void *event)
{
    REQUIRE(event);
    return mock_sync();
}

MOCK_API int hipEventElapsedTime(float *ms, void *start, void *end)
{
    *ms = (float)(*(int *)end - *(int *)start);
    return 0;
}

MOCK_ALIAS(hipGraphDestroy, hipStreamDestroy);
MOCK_ALIAS(hipGraphExecDestroy, hipStreamDestroy);
MOCK_ALIAS(hipEventDestroy, hipStreamDestroy);
MOCK_ALIAS(hipEventCreateWithFlags, hipStreamCreateWithFlags);

MOCK_ALIAS(cuDriverGetVersion, hipRuntimeGetVersion);
MOCK_ALIAS(cuStreamCreate, hipStreamCreateWithFlags);
MOCK_ALIAS(cuStreamDestroy_v2, hipStreamDestroy);
MOCK_ALIAS(cuStreamBeginCapture_v2, hipStreamBeginCapture);
MOCK_ALIAS(cuStreamEndCapture, hipStreamEndCapture);
MOCK_ALIAS(cuGraphInstantiateWithFlags, hipGraphInstantiateWithFlags);
MOCK_ALIAS(cuGraphDestroy, hipStreamDestroy);
MOCK_ALIAS(cuGraphLaunch, hipGraphLaunch);
MOCK_ALIAS(cuGraphExecDestroy, hipStreamDestroy);
MOCK_ALIAS(cuEventCreate, hipStreamCreateWithFlags);
MOCK_ALIAS(cuEventRecord, hipEventRecord);
MOCK_ALIAS(cuEventSynchronize, hipEventSynchronize);
MOCK_ALIAS(cuEventElapsedTime, hipEventElapsedTime);
MOCK_ALIAS(cuEventDestroy_v2, hipStreamDestroy);
