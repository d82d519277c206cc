/* A whole layer, and what must hold in the graph around it before one launch can replace its nodes. */
#include "walk.h"

#include "ggml-impl.h"

int graph_readers(const graph *graph, const tensor *node)
{
    const struct ggml_hash_set *all = &graph->visited_hash_set;
    const size_t place = ggml_hash_find(all, node);
    return place != GGML_HASHSET_FULL && ggml_bitset_get(all->used, place) ? graph->use_counts[place] : 0;
}

static int times_read_by(const tensor *reader, const tensor *node)
{
    int count = 0;
    for (int i = 0; i < GGML_MAX_SRC && reader->src[i]; i++) count += reader->src[i] == node;
    return count;
}

static bool inner_nodes_are_private(const layer *layer, const graph *graph)
{
    for (int i = 0; i < layer->node_count; i++) {
        const tensor *node = layer->nodes[i];
        if (node == layer->operands[Y].tensor) continue;
        int inner_readers = 0;
        for (int j = 0; j < layer->node_count; j++) inner_readers += times_read_by(layer->nodes[j], node);
        if (inner_readers != graph_readers(graph, node) || (node->flags & GGML_TENSOR_FLAG_OUTPUT))
            return false;
    }
    /* An input that the layer itself computes would never be written. */
    for (role role = 0; role < Y; role++)
        if (layer_has_node(layer, layer->operands[role].tensor)) return false;
    return true;
}

/* The nodes need not be in order, but the search is quick where they are. */
static tensor *first_reader(const graph *graph, int index)
{
    for (int step = 1; step < graph->n_nodes; step++) {
        tensor *node = graph->nodes[(index + step) % graph->n_nodes];
        if (times_read_by(node, graph->nodes[index])) return node;
    }
    return NULL;
}

const char *layer_match(layer *out, const graph *graph, int sum, extent extent)
{
    memset(out, 0, offsetof(layer, nodes));
    out->extent = extent;
    const char *refusal = match_experts(out, graph->nodes[sum]);
    if (refusal) return refusal;
    if (extent.shared && !match_shared(out, first_reader(graph, sum)))
        return "they have no known shared expert";
    if (extent.router && !match_router(out)) return "Wavesmith does not know their router";
    return inner_nodes_are_private(out, graph) ? NULL : "something else reads a tensor inside them";
}

bool layer_locate(const layer *layer, const graph *graph, int sum, int *first, int *last)
{
    *last = sum;
    while (*last < graph->n_nodes && graph->nodes[*last] != layer->operands[Y].tensor) ++*last;
    if (*last == graph->n_nodes) return false;
    int missing = layer->node_count;
    for (*first = *last; *first >= 0; --*first)
        if (layer_has_node(layer, graph->nodes[*first]) && --missing == 0) return true;
    return false;
}

bool node_computes(const tensor *node)
{
    return (node->flags & GGML_TENSOR_FLAG_COMPUTE) && !ggml_op_is_empty(node->op) && !ggml_is_empty(node);
}

static bool overlap(const tensor *a, const tensor *b)
{
    const uintptr_t a_start = (uintptr_t)a->data;
    const uintptr_t b_start = (uintptr_t)b->data;
    return a_start < b_start + ggml_nbytes(b) && b_start < a_start + ggml_nbytes(a);
}

/* The launch stands in the last node's place, so it reads each input later than ggml would have. */
bool layer_inputs_survive(const layer *layer, const graph *graph, int first, int last)
{
    bool read[FIRST_WEIGHT] = {false};
    for (int i = first; i <= last; i++) {
        const tensor *node = graph->nodes[i];
        const bool inner = layer_has_node(layer, node);
        const bool writes = i == last || (!inner && node_computes(node));
        for (role role = 0; role < FIRST_WEIGHT; role++) {
            const tensor *input = layer->operands[role].tensor;
            if (inner && input && times_read_by(node, input)) read[role] = true;
            if (writes && read[role] && overlap(node, input)) return false;
        }
    }
    return true;
}
