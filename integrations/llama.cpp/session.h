/* Runs the graphs of one ggml back end, with Wavesmith's kernels in place of the layers that it takes. */
#ifndef WS_LLAMA_SESSION_H
#define WS_LLAMA_SESSION_H

#include "plan.h"
#include "stream.h"

#include "ggml-backend-impl.h"

/* llama.cpp gives a back end several graphs in turn where a step crosses devices. */
enum { MAX_PLANS = 64 };

typedef struct known_graph {
    const tensor *first_node; /* the key; NULL in a free place */
    uint64_t uid;
    uint64_t fingerprint;
    uint64_t last_use;
    bool has_run;
    plan plan;
} known_graph;

typedef struct session {
    struct session *next;
    ggml_backend_t backend;
    struct ggml_backend_i ggml; /* the back end's own functions */
    device *device;
    stream stream;
    bool prepared;     /* the scheduler has shown it a graph before allocating */
    int reported_size; /* for report_layers */
    known_graph graphs[MAX_PLANS];
    uint64_t clock;
    ggml_backend_buffer_t workspace;
    size_t workspace_bytes;
    tensor marker;
    uint64_t layers_run;
    uint64_t layers_replayed;
} session;

/* Before allocation: compiles, reports, and keeps each layer's inputs allocated until its launch. */
void session_prepare(session *session, graph *graph, struct ggml_backend_graph_optimize_params *params);
enum ggml_status session_compute(session *session, graph *graph);
/* Frees what the session holds, but not the back end. */
void session_end(session *session);

#endif
