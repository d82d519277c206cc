#include "session.h"

#include "report.h"
#include "say.h"

#include "ggml-impl.h"

#include <inttypes.h>

/* A recording holds about this many of the graph's nodes, as ggml's own do, so that the GPU starts on the
 * first while the driver launches the next. */
enum { NODES_PER_RECORDING = 512 };

static bool counts_readers(const graph *graph)
{
    return graph->use_counts && graph->visited_hash_set.size;
}

void session_prepare(session *session, graph *graph, struct ggml_backend_graph_optimize_params *params)
{
    if (session->ggml.graph_optimize) session->ggml.graph_optimize(session->backend, graph, params);
    if (!counts_readers(graph)) return;
    session->prepared = true;
    report_layers(graph, &session->reported_size);

    for (int i = 0; i < graph->n_nodes; i++) {
        layer layer;
        const kernel *kernel = NULL;
        int first = 0;
        int last = 0;
        if (!layer_ending_at(graph->nodes[i]) || device_choose(session->device, graph, i, &layer, &kernel))
            continue;
        if (!layer_locate(&layer, graph, i, &first, &last)) continue;
        for (role input = 0; input < FIRST_WEIGHT; input++)
            if (layer.operands[input].tensor)
                params->add_alloc_dep(params->user_data, layer.operands[input].tensor, graph->nodes[last]);
    }
}

static void forget(session *session, known_graph *known)
{
    for (int i = 0; i < known->plan.step_count; i++) {
        if (!known->plan.steps[i].recording) continue;
        ggml_backend_synchronize(session->backend);
        stream_forget(&session->stream, known->plan.steps[i].recording);
    }
    plan_free(&known->plan);
    *known = (known_graph){0};
}

/* Recordings hold the workspace's address, so they go with it. */
static void free_workspace(session *session)
{
    for (int i = 0; i < MAX_PLANS; i++) forget(session, &session->graphs[i]);
    if (!session->workspace) return;
    ggml_backend_synchronize(session->backend);
    ggml_backend_buffer_free(session->workspace);
    session->workspace = NULL;
    session->workspace_bytes = 0;
}

static bool reserve_workspace(session *session, size_t bytes)
{
    if (bytes <= session->workspace_bytes) return true;
    free_workspace(session);
    /* ggml's allocator, unlike the driver's, leaves no failure behind for ggml's next kernel to abort on. */
    session->workspace =
        ggml_backend_buft_alloc_buffer(ggml_backend_dev_buffer_type(session->device->ggml), bytes);
    if (session->workspace) session->workspace_bytes = bytes;
    if (!session->workspace) say_once("left some batches to ggml after all: the device is out of memory");
    return session->workspace != NULL;
}

static known_graph *place_for(session *session, const graph *graph)
{
    known_graph *oldest = session->graphs;
    for (known_graph *each = session->graphs; each < session->graphs + MAX_PLANS; each++) {
        if (each->first_node == graph->nodes[0]) return each;
        if (each->last_use < oldest->last_use) oldest = each;
    }
    return oldest;
}

static known_graph *recognise(session *session, const graph *graph)
{
    known_graph *known = place_for(session, graph);
    const bool same_start = known->first_node == graph->nodes[0];
    if (!same_start || !graph->uid || graph->uid != known->uid) {
        const uint64_t fingerprint = graph_fingerprint(graph);
        if (!same_start || fingerprint != known->fingerprint) {
            plan plan;
            if (plan_make(&plan, session->device, graph) && !reserve_workspace(session, plan.workspace_bytes))
                plan_free(&plan);
            forget(session, known);
            *known = (known_graph){.first_node = graph->nodes[0], .fingerprint = fingerprint, .plan = plan};
        }
    }
    known->uid = graph->uid;
    known->last_use = ++session->clock;
    return known;
}

/* ggml records a graph by itself once it has seen it twice unchanged, which it must not do inside a recording
 * of ours. A first node that does nothing, and differs each time, makes it queue the nodes one by one. */
static enum ggml_status queue_nodes(session *session, const graph *whole, const step *step)
{
    if (!step->node_count) return GGML_STATUS_SUCCESS;
    graph part = {.nodes = step->nodes,
                  .n_nodes = step->node_count,
                  .use_counts = whole->use_counts,
                  .visited_hash_set = whole->visited_hash_set,
                  .order = whole->order};
    /* ggml's fusion of a router looks at the node after it, even where the graph has ended. */
    step->nodes[step->node_count] = &session->marker;
    if (step->recordable && session->stream.can_record) {
        session->marker.view_offs++;
        *--part.nodes = &session->marker;
        part.n_nodes++;
    }
    return session->ggml.graph_compute(session->backend, &part);
}

static enum ggml_status queue_launch(const session *session, const launch *launch)
{
    char *unread = ggml_backend_buffer_get_base(session->workspace);
    ws_tensor tensors[ROLE_COUNT];
    const ws_launch_args args = {.size = sizeof args,
                                 .tokens = launch->tokens,
                                 .tensors = tensors,
                                 .tensor_count = launch->kernel->tensor_count,
                                 .scratch = unread + UNREAD_OUTPUTS * launch->unread_bytes,
                                 .scratch_size = launch->scratch_bytes,
                                 .stream = session->stream.handle};
    for (uint32_t i = 0; i < args.tensor_count; i++) {
        tensors[i] = launch->tensors[i];
        if (tensors[i].data) continue;
        tensors[i].data = unread;
        unread += launch->unread_bytes;
    }
    ws_error err;
    if (ws_launch(launch->kernel->loaded, &args, &err) == WS_OK) return GGML_STATUS_SUCCESS;
    say_once("a launch failed: %s", err.message);
    return GGML_STATUS_FAILED;
}

static enum ggml_status queue_steps(session *session, const graph *graph, const step *steps, int count)
{
    enum ggml_status status = GGML_STATUS_SUCCESS;
    for (int i = 0; i < count && status == GGML_STATUS_SUCCESS; i++) {
        status = queue_nodes(session, graph, &steps[i]);
        if (status == GGML_STATUS_SUCCESS && steps[i].launch.kernel)
            status = queue_launch(session, &steps[i].launch);
    }
    return status;
}

static void record(session *session, const graph *graph, step *steps, int count)
{
    if (stream_begin_recording(&session->stream)) {
        const enum ggml_status status = queue_steps(session, graph, steps, count);
        void *recording = stream_end_recording(&session->stream);
        if (status == GGML_STATUS_SUCCESS) steps->recording = recording;
        if (status != GGML_STATUS_SUCCESS && recording) stream_forget(&session->stream, recording);
    }
    if (steps->recording) return;
    session->stream.can_record = false;
    say_once("the driver could not record a step as a graph, so generation is slower");
}

/* How many of these steps go into one recording. */
static int stretch_length(const step *steps, int count)
{
    int length = 1;
    for (int nodes = steps->graph_nodes; length < count && nodes < NODES_PER_RECORDING; length++) {
        if (!steps->recordable || !steps[length].recordable) break;
        nodes += steps[length].graph_nodes;
    }
    return length;
}

/* A graph is recorded when it comes for the second time, since most of a prompt's come only once. */
static enum ggml_status run_stretch(session *session, const graph *graph, step *steps, int count,
                                    bool has_run)
{
    if (has_run && steps->recordable && !steps->recording && session->stream.can_record)
        record(session, graph, steps, count);
    const uint64_t layers = (uint64_t)count - !steps[count - 1].launch.kernel;
    session->layers_run += layers;
    if (!steps->recording) return queue_steps(session, graph, steps, count);

    session->layers_replayed += layers;
    if (stream_replay(&session->stream, steps->recording)) return GGML_STATUS_SUCCESS;
    say_once("the driver could not launch a graph");
    return GGML_STATUS_FAILED;
}

static bool has_experts(const graph *graph)
{
    for (int i = 0; i < graph->n_nodes; i++)
        if (graph->nodes[i]->op == GGML_OP_MUL_MAT_ID) return true;
    return false;
}

enum ggml_status session_compute(session *session, graph *graph)
{
    if (!has_experts(graph)) return session->ggml.graph_compute(session->backend, graph);
    if (!session->prepared || !counts_readers(graph)) {
        say_once("took no layers on %s: their tensors are split among devices, or no scheduler runs them",
                 session->device->name);
        return session->ggml.graph_compute(session->backend, graph);
    }
    known_graph *known = recognise(session, graph);
    const plan *plan = &known->plan;
    if (!plan->step_count) return session->ggml.graph_compute(session->backend, graph);

    enum ggml_status status = GGML_STATUS_SUCCESS;
    for (int done = 0, count = 0; done < plan->step_count && status == GGML_STATUS_SUCCESS; done += count) {
        count = stretch_length(plan->steps + done, plan->step_count - done);
        status = run_stretch(session, graph, plan->steps + done, count, known->has_run);
    }
    known->has_run = true;
    return status;
}

void session_end(session *session)
{
    free_workspace(session);
    if (session->prepared)
        say_detail("ran %" PRIu64 " layers on %s, %" PRIu64 " of them from recorded graphs",
                   session->layers_run, session->device->name, session->layers_replayed);
}
