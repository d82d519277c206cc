/* The stream of a ggml-hip or ggml-cuda back end, and the driver's calls that record and replay work on it.
 */
#ifndef WS_LLAMA_STREAM_H
#define WS_LLAMA_STREAM_H

#include "device.h"

typedef struct stream {
    void *handle;    /* NULL in the simulator */
    bool can_record; /* the driver has graphs, and the user has not turned ggml's off */
    int device_index;
    void *context; /* NVIDIA's */
    struct {
        int (*begin_capture)(void *stream, int mode);
        int (*end_capture)(void *stream, void **graph);
        int (*instantiate)(void **recording, void *graph, unsigned long long flags);
        int (*launch)(void *recording, void *stream);
        int (*destroy_graph)(void *graph);
        int (*destroy_recording)(void *recording);
        int (*set_device)(int index);
        int (*clear_error)(void);
        int (*get_context)(void *stream, void **context);
        int (*set_context)(void *context);
    } driver;
} stream;

/* For a back end that has just been made. Returns NULL, or why its stream cannot be used. */
const char *stream_find(stream *out, const device *device, ggml_backend_t backend);

/* Work that is queued between these two is recorded and not run. The second gives NULL if that failed. */
bool stream_begin_recording(const stream *stream);
void *stream_end_recording(const stream *stream);

bool stream_replay(const stream *stream, void *recording);
/* The stream must be idle. */
void stream_forget(const stream *stream, void *recording);

/* Calls `free_backend` while no thread records, since it would break the recording. */
void stream_free_backend(void (*free_backend)(ggml_backend_t), ggml_backend_t backend);

#endif
