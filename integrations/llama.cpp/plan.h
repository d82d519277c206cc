/* An allocated graph, cut into steps: some of ggml's nodes, and then one layer of Wavesmith's. */
#ifndef WS_LLAMA_PLAN_H
#define WS_LLAMA_PLAN_H

#include "device.h"

typedef struct launch {
    const kernel *kernel;
    int64_t tokens;
    ws_tensor
        tensors[ROLE_COUNT]; /* in the kernel's order; `data` is NULL for an output that ggml never reads */
    size_t unread_bytes;     /* of each such output, which the workspace holds before the scratch */
    size_t scratch_bytes;
} launch;

typedef struct step {
    tensor **nodes; /* nodes[-1] and nodes[node_count] are free for the session's use */
    int node_count;
    int graph_nodes; /* how many nodes of the graph the step stands for */
    bool recordable; /* none of its nodes may wait for the GPU */
    launch launch;   /* its kernel is NULL in the last step */
    void *recording; /* of this step and the next ones in its stretch */
} step;

typedef struct plan {
    step *steps;
    int step_count;
    tensor **nodes;
    size_t workspace_bytes;
} plan;

enum { UNREAD_OUTPUTS = 2 }; /* the router's ids and weights */

/* False if the graph has no layer to take, and the plan is then empty. */
bool plan_make(plan *out, device *device, const graph *graph);
void plan_free(plan *plan);

/* Changes when anything that a plan or a recording depends on does. */
uint64_t graph_fingerprint(const graph *graph);

#endif
