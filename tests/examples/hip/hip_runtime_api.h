/* The calls that examples/graph.c makes, for machines without ROCm's header. The mock driver answers them. */
#ifndef MOCK_HIP_RUNTIME_API_H
#define MOCK_HIP_RUNTIME_API_H

#include <stddef.h>

typedef int hipError_t;
typedef struct mock_stream *hipStream_t;
typedef struct mock_graph *hipGraph_t, *hipGraphExec_t;

enum { hipSuccess = 0, hipStreamNonBlocking = 1, hipStreamCaptureModeGlobal = 0 };
enum { hipMemcpyHostToDevice = 1, hipMemcpyDeviceToHost = 2 };

#pragma GCC visibility push(default)
const char *hipGetErrorString(hipError_t code);
hipError_t hipMalloc(void **pointer, size_t bytes);
hipError_t hipFree(void *pointer);
hipError_t hipMemcpyAsync(void *to, const void *from, size_t bytes, int kind, hipStream_t stream);
hipError_t hipStreamCreateWithFlags(hipStream_t *stream, unsigned flags);
hipError_t hipStreamDestroy(hipStream_t stream);
hipError_t hipStreamSynchronize(hipStream_t stream);
hipError_t hipStreamBeginCapture(hipStream_t stream, int mode);
hipError_t hipStreamEndCapture(hipStream_t stream, hipGraph_t *graph);
hipError_t hipGraphInstantiateWithFlags(hipGraphExec_t *replay, hipGraph_t graph, unsigned long long flags);
hipError_t hipGraphLaunch(hipGraphExec_t replay, hipStream_t stream);
hipError_t hipGraphDestroy(hipGraph_t graph);
hipError_t hipGraphExecDestroy(hipGraphExec_t replay);
#pragma GCC visibility pop

#endif
