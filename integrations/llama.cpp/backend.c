/* How the library gets into llama.cpp. It has no device of its own: a second device would cut each step at
 * every layer, with a wait on the host at each cut. It steps into three functions of the GPU's back ends
 * instead, so that the scheduler, the buffers and the weights stay as they are. */
#define _GNU_SOURCE /* for RTLD_NEXT */
#include "say.h"
#include "session.h"
#include "version.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

static pthread_mutex_t sessions_lock = PTHREAD_MUTEX_INITIALIZER;
static session *sessions;

static session *find_session(ggml_backend_t backend, bool remove)
{
    pthread_mutex_lock(&sessions_lock);
    session **link = &sessions;
    while ((*link)->backend != backend) link = &(*link)->next;
    session *found = *link;
    if (remove) *link = found->next;
    pthread_mutex_unlock(&sessions_lock);
    return found;
}

static void optimize(ggml_backend_t backend, graph *graph, struct ggml_backend_graph_optimize_params *params)
{
    session_prepare(find_session(backend, false), graph, params);
}

static enum ggml_status compute(ggml_backend_t backend, graph *graph)
{
    return session_compute(find_session(backend, false), graph);
}

static void free_backend(ggml_backend_t backend)
{
    session *session = find_session(backend, true);
    session_end(session);
    stream_free_backend(session->ggml.free, backend);
    free(session);
}

static ggml_backend_t init_backend(ggml_backend_dev_t ggml, const char *params)
{
    device *device = device_for(ggml);
    ggml_backend_t backend = device->init_backend(ggml, params);
    if (!backend) return NULL;

    session *session = calloc(1, sizeof *session);
    const char *refusal =
        session ? stream_find(&session->stream, device, backend) : "the host is out of memory";
    if (!session || refusal) {
        say_once("took no layers on %s: %s", device->name, refusal);
        free(session);
        return backend;
    }
    session->backend = backend;
    session->ggml = backend->iface;
    session->device = device;
    backend->iface.graph_optimize = optimize;
    backend->iface.graph_compute = compute;
    backend->iface.free = free_backend;

    pthread_mutex_lock(&sessions_lock);
    session->next = sessions;
    sessions = session;
    pthread_mutex_unlock(&sessions_lock);
    return backend;
}

static void *(*cpu_proc_address)(ggml_backend_reg_t reg, const char *name);

/* The CPU's extra buffer types repack weights, and the simulator needs them as a GPU has them. */
static void *proc_address_without_repacking(ggml_backend_reg_t reg, const char *name)
{
    return strcmp(name, "ggml_backend_dev_get_extra_bufts") == 0 ? NULL : cpu_proc_address(reg, name);
}

static bool compatible;

static void start(void)
{
    if (!(compatible = ggml_is_compatible())) return;
    device *devices = NULL;
    const int count = devices_find(&devices);
    for (device *each = devices; each < devices + count; each++) {
        each->init_backend = each->ggml->iface.init_backend;
        each->ggml->iface.init_backend = init_backend;
        if (each->vendor != SIMULATOR) continue;
        cpu_proc_address = each->ggml->reg->iface.get_proc_address;
        each->ggml->reg->iface.get_proc_address = proc_address_without_repacking;
    }
}

static const char *name(ggml_backend_reg_t reg)
{
    (void)reg;
    return "Wavesmith";
}

static size_t no_devices(ggml_backend_reg_t reg)
{
    (void)reg;
    return 0;
}

/* ggml calls this for GGML_BACKEND_PATH, after it has loaded its own back ends, and perhaps more than once.
 */
WS_API ggml_backend_reg_t ggml_backend_init(void);

ggml_backend_reg_t ggml_backend_init(void)
{
    static struct ggml_backend_reg reg = {.api_version = GGML_BACKEND_API_VERSION,
                                          .iface = {.get_name = name, .get_device_count = no_devices}};
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start);
    return compatible ? &reg : NULL;
}

/* Where ggml's back ends are linked in, as they are by default, llama-server and most other programs never
 * read GGML_BACKEND_PATH. All call this once those are ready, and under LD_PRELOAD they call it here. */
WS_API void llama_backend_init(void);

void llama_backend_init(void)
{
    void (*own)(void) = (void (*)(void))dlsym(RTLD_NEXT, "llama_backend_init");
    if (!own) {
        say_once(
            "not loaded: this program keeps llama.cpp's libraries private, so run it without LD_PRELOAD");
        return;
    }
    own();
    ggml_backend_init();
}
