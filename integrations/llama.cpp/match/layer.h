/* Recognises a MoE layer in a ggml graph, by its operations and their sources and never by names.
 *
 * Matching starts at the layer's last node and walks towards its inputs. It reads no tensor's data. */
#ifndef WS_LLAMA_LAYER_H
#define WS_LLAMA_LAYER_H

#include "ggml.h"

typedef struct ggml_tensor tensor;
typedef struct ggml_cgraph graph;

/* The tensors of Wavesmith's `moe` and `experts`. Those before FIRST_WEIGHT are computed by the graph.
 * Each group of three is in the order gate, up, down. */
typedef enum role {
    X,
    ROUTER_X,
    IDS,
    WEIGHTS,
    ROUTER,
    BIAS,
    LOGIT_BIAS,
    GATE,
    UP,
    DOWN,
    GATE_BIAS,
    UP_BIAS,
    DOWN_BIAS,
    GATE_GLOBAL,
    UP_GLOBAL,
    DOWN_GLOBAL,
    EXPERT_SCALE,
    SHARED_GATE,
    SHARED_UP,
    SHARED_DOWN,
    SHARED_MIX,
    Y,
    ROLE_COUNT,
    FIRST_WEIGHT = ROUTER
} role;

/* Offsets and strides are in bytes. */
typedef struct operand {
    tensor *tensor; /* NULL where the layer has none */
    size_t offset;
    size_t row_stride;
    size_t expert_stride;
} operand;

typedef struct activation {
    const char *name;
    float limit; /* 0 for none */
} activation;

typedef enum divisor { NO_DIVISOR, SUM, SUM_PLUS_EPSILON, SUM_WITH_FLOOR } divisor;

typedef struct routing {
    const char *score;
    int64_t groups; /* 0 for none */
    int64_t kept_groups;
    divisor divisor;
    float constant; /* the epsilon or the floor */
    float scale;
} routing;

/* How much to take beside the routed experts. ggml goes on computing the rest. */
typedef struct extent {
    bool router;
    bool shared;
} extent;

enum { MAX_SLOTS = 64, MAX_LAYER_NODES = 2 * MAX_SLOTS + 128 };

typedef struct layer {
    extent extent;
    int64_t tokens, experts, k, hidden, intermediate;
    activation activation;
    float shared_limit;
    bool weights_on_input;
    routing routing;
    operand operands[ROLE_COUNT];
    int node_count;
    tensor *nodes[MAX_LAYER_NODES]; /* that one launch replaces */
} layer;

/* Functions here that return text give NULL for success, and otherwise the reason, as users read it. */

/* The product that applies the experts' last matrix, if `node` adds up a token's slots, and otherwise NULL.
 */
const tensor *layer_ending_at(const tensor *node);

/* Matches the layer whose slots node `sum` adds up, and checks that nothing else reads its inner nodes. */
const char *layer_match(layer *out, const graph *graph, int sum, extent extent);

/* Finds the places of the layer's first and last nodes. False if some of its nodes are not in `graph`. */
bool layer_locate(const layer *layer, const graph *graph, int sum, int *first, int *last);

/* Whether the inputs of an allocated layer are still whole at its last node, and lie apart from its output.
 */
bool layer_inputs_survive(const layer *layer, const graph *graph, int first, int last);

bool layer_has_node(const layer *layer, const tensor *node);

/* How many nodes of the whole graph read `node`, although `graph` may be a part of it. */
int graph_readers(const graph *graph, const tensor *node);

/* Whether ggml writes any memory for this node. */
bool node_computes(const tensor *node);

/* The spec of the layer's kernel, which it calls "layer". */
enum { MAX_SPEC_BYTES = 1024 };
void layer_spec(const layer *layer, char text[MAX_SPEC_BYTES]);

/* The role of the tensor of this name in a kernel's signature, or ROLE_COUNT. */
role role_named(const char *name);

#endif
