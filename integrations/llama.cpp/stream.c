#define _GNU_SOURCE /* for RTLD_NOLOAD */
#include "stream.h"

#include "ggml-backend-impl.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

/* The mode that ggml records in, which lets it allocate meanwhile. HIP and CUDA number it alike. */
enum { CAPTURE_RELAXED = 2 };

static pthread_rwlock_t recording_lock = PTHREAD_RWLOCK_INITIALIZER;

#define CALL(member) offsetof(stream, driver.member)
static const struct {
    size_t offset;
    const char *amd;
    const char *nvidia;
} calls[] = {
    {CALL(begin_capture), "hipStreamBeginCapture", "cuStreamBeginCapture_v2"},
    {CALL(end_capture), "hipStreamEndCapture", "cuStreamEndCapture"},
    {CALL(instantiate), "hipGraphInstantiateWithFlags", "cuGraphInstantiateWithFlags"},
    {CALL(launch), "hipGraphLaunch", "cuGraphLaunch"},
    {CALL(destroy_graph), "hipGraphDestroy", "cuGraphDestroy"},
    {CALL(destroy_recording), "hipGraphExecDestroy", "cuGraphExecDestroy"},
    {CALL(set_device), "hipSetDevice", NULL},
    {CALL(clear_error), "hipGetLastError", NULL},
    {CALL(get_context), NULL, "cuStreamGetCtx"},
    {CALL(set_context), NULL, "cuCtxSetCurrent"},
};

/* Only the copy that ggml has loaded knows its stream. */
static bool bind_driver(stream *stream, vendor vendor)
{
    static const char *const amd[] = {"libamdhip64.so.7", "libamdhip64.so.6", "libamdhip64.so", NULL};
    static const char *const nvidia[] = {"libcuda.so.1", NULL};
    void *library = NULL;
    for (const char *const *file = vendor == AMD ? amd : nvidia; *file && !library; file++)
        library = dlopen(*file, RTLD_NOW | RTLD_NOLOAD);
    if (!library) return false;

    for (size_t i = 0; i < sizeof calls / sizeof calls[0]; i++) {
        const char *name = vendor == AMD ? calls[i].amd : calls[i].nvidia;
        void *address = name ? dlsym(library, name) : NULL;
        if (name && !address) return false;
        memcpy((char *)stream + calls[i].offset, (const void *)&address, sizeof address);
    }
    return vendor == AMD || stream->driver.get_context(stream->handle, &stream->context) == 0;
}

/* A ggml-cuda that was built without graphs has kernels that cannot be recorded. ggml-hip has none such. */
static bool ggml_allows_recording(const device *device)
{
    if (getenv("GGML_CUDA_DISABLE_GRAPHS")) return false;
    if (device->vendor == AMD) return true;
    ggml_backend_reg_t gpus = ggml_backend_dev_backend_reg(device->ggml);
    const ggml_backend_get_features_t features =
        (ggml_backend_get_features_t)ggml_backend_reg_get_proc_address(gpus, "ggml_backend_get_features");
    for (const struct ggml_backend_feature *each = features ? features(gpus) : NULL; each && each->name;
         each++)
        if (strcmp(each->name, "USE_GRAPHS") == 0) return true;
    return false;
}

/* ggml exports no way to get its stream, but it makes the stream at the first wait. So the stream is the one
 * word of its state that the wait fills in, wherever this compiler and this version have put it. */
static void *first_stream(ggml_backend_t backend)
{
    /* The state begins with a few words and 8 streams for each of 16 devices, and is over twice as long. */
    enum { WORDS = 16 + 16 * 8 };
    void *before[WORDS];
    void *after[WORDS];
    memcpy((void *)before, backend->context, sizeof before);
    ggml_backend_synchronize(backend);
    memcpy((void *)after, backend->context, sizeof after);

    void *found = NULL;
    for (int i = 0; i < WORDS; i++) {
        if (before[i] == after[i]) continue;
        if (found || before[i]) return NULL;
        found = after[i];
    }
    return found;
}

const char *stream_find(stream *out, const device *device, ggml_backend_t backend)
{
    *out = (stream){.device_index = device->index};
    if (device->vendor == SIMULATOR) return NULL;

    const char *concurrent = getenv("GGML_CUDA_GRAPH_OPT");
    if (concurrent && strtol(concurrent, NULL, 10) == 1)
        return "GGML_CUDA_GRAPH_OPT spreads a step over streams";
    struct ggml_backend_dev_props properties;
    ggml_backend_dev_get_props(device->ggml, &properties);
    if (properties.device_id && strstr(properties.device_id, "-v"))
        return "it is one of ggml's virtual devices";
    if (!(out->handle = first_stream(backend))) return "this ggml keeps its stream in an unknown way";
    out->can_record = ggml_allows_recording(device) && bind_driver(out, device->vendor);
    return NULL;
}

/* As ggml does before its own work, and like it for good. */
static bool make_current(const stream *stream)
{
    if (stream->context) return stream->driver.set_context(stream->context) == 0;
    return stream->driver.set_device(stream->device_index) == 0;
}

/* HIP remembers a failure, and ggml would abort on finding it after its next kernel. */
static bool succeeded(const stream *stream, int code)
{
    if (code && stream->driver.clear_error) stream->driver.clear_error();
    return code == 0;
}

bool stream_begin_recording(const stream *stream)
{
    pthread_rwlock_rdlock(&recording_lock);
    if (make_current(stream) &&
        succeeded(stream, stream->driver.begin_capture(stream->handle, CAPTURE_RELAXED)))
        return true;
    pthread_rwlock_unlock(&recording_lock);
    return false;
}

void *stream_end_recording(const stream *stream)
{
    void *captured = NULL;
    const bool ended = succeeded(stream, stream->driver.end_capture(stream->handle, &captured));
    pthread_rwlock_unlock(&recording_lock);
    if (!ended || !captured) return NULL;
    void *recording = NULL;
    const bool made = succeeded(stream, stream->driver.instantiate(&recording, captured, 0));
    stream->driver.destroy_graph(captured);
    return made ? recording : NULL;
}

bool stream_replay(const stream *stream, void *recording)
{
    return make_current(stream) && succeeded(stream, stream->driver.launch(recording, stream->handle));
}

void stream_forget(const stream *stream, void *recording)
{
    if (make_current(stream)) stream->driver.destroy_recording(recording);
}

void stream_free_backend(void (*free_backend)(ggml_backend_t), ggml_backend_t backend)
{
    pthread_rwlock_wrlock(&recording_lock);
    free_backend(backend);
    pthread_rwlock_unlock(&recording_lock);
}
