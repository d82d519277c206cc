/* A stand-in for ggml-hip or ggml-cuda, in one library with the runtime tests' mock driver. It computes
 * nothing. It logs what is queued, recorded and replayed, and aborts where the real ones would fail.
 *
 *   MOCK_GGML           "ROCm" or "CUDA"
 *   MOCK_GRAPHS=refuse  the driver cannot instantiate a graph */
#include "tests/runtime/mocks/mock.h"

#include "ggml-backend-impl.h"
#include "ggml-impl.h"

#include <stdio.h>

enum { MAX_KEYS = 64 };

/* As in ggml-cuda, the stream is made at first use, and a graph is known by its first node. */
static struct state {
    void *other_words[6];
    void *stream;
    void *more_words[256];
    struct {
        const struct ggml_tensor *key;
        struct ggml_tensor first_node;
    } seen[MAX_KEYS];
} state;

static struct ggml_backend_reg reg;
static struct ggml_backend_device device;
static struct ggml_backend_buffer_type buffer_type;
static int recordings;

static void *stream(void)
{
    return state.stream = &state.more_words[1];
}

static void check_launches(void)
{
    mock_thread *thread = mock_this_thread();
    for (int i = 0; i < thread->launch_count && i < MOCK_MAX_LAUNCHES; i++)
        REQUIRE(thread->launches[i].stream == stream());
    thread->launch_count = 0;
}

/* The driver's graphs. A recording is its number. */

MOCK_API int hipStreamBeginCapture(void *handle, int mode)
{
    REQUIRE(handle == stream() && mode == 2 && !mock_this_thread()->capturing);
    mock_this_thread()->capturing = true;
    mock_log("begin\n");
    return 0;
}

MOCK_API int hipStreamEndCapture(void *handle, int **graph)
{
    REQUIRE(handle == stream() && mock_this_thread()->capturing && (*graph = malloc(sizeof **graph)));
    mock_this_thread()->capturing = false;
    mock_log("end %d\n", **graph = ++recordings);
    return 0;
}

MOCK_API int hipGraphInstantiateWithFlags(int **recording, const int *graph, unsigned long long flags)
{
    if (getenv("MOCK_GRAPHS")) return MOCK_FAILURE;
    REQUIRE(!flags && (*recording = malloc(sizeof **recording)));
    mock_log("keep %d\n", **recording = *graph);
    return 0;
}

MOCK_API int hipGraphLaunch(const int *recording, void *handle)
{
    REQUIRE(handle == stream() && !mock_this_thread()->capturing);
    mock_log("replay %d\n", *recording);
    return 0;
}

MOCK_API int hipGraphDestroy(int *graph)
{
    free(graph);
    return 0;
}

MOCK_API int hipGraphExecDestroy(int *recording)
{
    mock_log("drop %d\n", *recording);
    free(recording);
    return 0;
}

MOCK_ALIAS(cuStreamBeginCapture_v2, hipStreamBeginCapture);
MOCK_ALIAS(cuStreamEndCapture, hipStreamEndCapture);
MOCK_ALIAS(cuGraphInstantiateWithFlags, hipGraphInstantiateWithFlags);
MOCK_ALIAS(cuGraphLaunch, hipGraphLaunch);
MOCK_ALIAS(cuGraphDestroy, hipGraphDestroy);
MOCK_ALIAS(cuGraphExecDestroy, hipGraphExecDestroy);

int cuDeviceGet(int *handle, int index);
int cuDevicePrimaryCtxRetain(void **context, int handle);

MOCK_API int cuStreamGetCtx(void *handle, void **context)
{
    int gpu = 0;
    REQUIRE(handle == stream() && cuDeviceGet(&gpu, 0) == 0);
    return cuDevicePrimaryCtxRetain(context, gpu);
}

MOCK_API int cuCtxSetCurrent(void *context)
{
    mock_this_thread()->contexts[0] = context;
    mock_this_thread()->context_depth = 1;
    return 0;
}

/* Kernels last as long as the process, which the driver's own check at exit would call a leak. */
static void release_kernels(void)
{
    mock_hold(-mock_held());
}

/* ggml's back end */

static bool would_record_by_itself(const struct ggml_cgraph *graph)
{
    int i = 0;
    while (state.seen[i].key && state.seen[i].key != graph->nodes[0]) REQUIRE(++i < MAX_KEYS);
    const bool same =
        state.seen[i].key && memcmp((const char *)&state.seen[i].first_node, (const char *)graph->nodes[0],
                                    sizeof(struct ggml_tensor)) == 0;
    state.seen[i].key = graph->nodes[0];
    memcpy(&state.seen[i].first_node, graph->nodes[0], sizeof(struct ggml_tensor));
    return same;
}

static enum ggml_status compute(ggml_backend_t backend, struct ggml_cgraph *graph)
{
    (void)backend;
    const bool capturing = mock_this_thread()->capturing;
    REQUIRE(!(would_record_by_itself(graph) && capturing));
    check_launches();
    for (int i = 0; i < graph->n_nodes; i++) {
        struct ggml_tensor *node = graph->nodes[i];
        /* As ggml-cuda's fusion of a router does, with no look at n_nodes. */
        if (node->op == GGML_OP_RESHAPE && node->src[0]->op == GGML_OP_DIV) REQUIRE(graph->nodes[i + 1]);
        if (ggml_op_is_empty(node->op) || ggml_is_empty(node)) continue;
        REQUIRE(!(capturing && node->op == GGML_OP_MUL_MAT_ID));
        if (!node->view_src) memset(node->data, 0, ggml_nbytes(node));
        mock_log("node %s %s\n", ggml_op_name(node->op), node->name);
    }
    return GGML_STATUS_SUCCESS;
}

static void synchronize(ggml_backend_t backend)
{
    (void)backend;
    stream();
    check_launches();
    REQUIRE(mock_sync() == 0);
}

static const char *backend_name(ggml_backend_t backend)
{
    (void)backend;
    return "Mock0";
}

static void free_backend(ggml_backend_t backend)
{
    free(backend);
}

static ggml_backend_t init_backend(ggml_backend_dev_t gpu, const char *params)
{
    (void)params;
    static ggml_guid guid = {1};
    ggml_backend_t backend = malloc(sizeof *backend);
    REQUIRE(backend);
    memset(&state, 0, sizeof state);
    *backend = (struct ggml_backend){.guid = &guid,
                                     .iface = {.get_name = backend_name,
                                               .free = free_backend,
                                               .synchronize = synchronize,
                                               .graph_compute = compute},
                                     .device = gpu,
                                     .context = &state};
    return backend;
}

static ggml_backend_buffer_t alloc_buffer(ggml_backend_buffer_type_t type, size_t size)
{
    REQUIRE(!mock_this_thread()->capturing);
    ggml_backend_buffer_t buffer = ggml_backend_buft_alloc_buffer(ggml_backend_cpu_buffer_type(), size);
    buffer->buft = type;
    return buffer;
}

#define ANSWER(type, name, parameter, value)                                                                 \
    static type name(parameter unused)                                                                       \
    {                                                                                                        \
        (void)unused;                                                                                        \
        return value;                                                                                        \
    }
ANSWER(const char *, buffer_name, ggml_backend_buffer_type_t, "Mock0")
ANSWER(size_t, alignment, ggml_backend_buffer_type_t, 64)
ANSWER(const char *, device_name, ggml_backend_dev_t, "Mock0")
ANSWER(enum ggml_backend_dev_type, device_type, ggml_backend_dev_t, GGML_BACKEND_DEVICE_TYPE_GPU)
ANSWER(ggml_backend_buffer_type_t, device_buffers, ggml_backend_dev_t, &buffer_type)
ANSWER(const char *, reg_name, ggml_backend_reg_t, getenv("MOCK_GGML"))
ANSWER(size_t, device_count, ggml_backend_reg_t, 1)
static struct ggml_backend_feature with_graphs[] = {{"USE_GRAPHS", "1"}, {NULL, NULL}};
ANSWER(struct ggml_backend_feature *, features, ggml_backend_reg_t, with_graphs)

static void memory(ggml_backend_dev_t gpu, size_t *unused, size_t *total)
{
    (void)gpu;
    *unused = *total = (size_t)1 << 30;
}

static void properties(ggml_backend_dev_t gpu, struct ggml_backend_dev_props *out)
{
    *out = (struct ggml_backend_dev_props){.name = "Mock0", .description = "", .type = device_type(gpu)};
}

static bool supports_op(ggml_backend_dev_t gpu, const struct ggml_tensor *node)
{
    return gpu && node;
}

static bool supports_buffers(ggml_backend_dev_t gpu, ggml_backend_buffer_type_t type)
{
    return type->device == gpu;
}

static bool offloads(ggml_backend_dev_t gpu, const struct ggml_tensor *node)
{
    return gpu && node->op == GGML_OP_MUL_MAT_ID && node->ne[2] >= 16;
}

static ggml_backend_dev_t get_device(ggml_backend_reg_t gpus, size_t index)
{
    REQUIRE(gpus == &reg && index == 0);
    return &device;
}

static void *proc_address(ggml_backend_reg_t gpus, const char *name)
{
    return gpus && strcmp(name, "ggml_backend_get_features") == 0 ? (void *)features : NULL;
}

MOCK_API ggml_backend_reg_t ggml_backend_init(void)
{
    REQUIRE(atexit(release_kernels) == 0);
    buffer_type = (struct ggml_backend_buffer_type){
        .iface = {.get_name = buffer_name, .alloc_buffer = alloc_buffer, .get_alignment = alignment},
        .device = &device};
    device = (struct ggml_backend_device){.iface = {.get_name = device_name,
                                                    .get_description = device_name,
                                                    .get_memory = memory,
                                                    .get_type = device_type,
                                                    .get_props = properties,
                                                    .init_backend = init_backend,
                                                    .get_buffer_type = device_buffers,
                                                    .supports_op = supports_op,
                                                    .supports_buft = supports_buffers,
                                                    .offload_op = offloads},
                                          .reg = &reg};
    reg = (struct ggml_backend_reg){
        GGML_BACKEND_API_VERSION, {reg_name, device_count, get_device, proc_address}, NULL};
    return &reg;
}
