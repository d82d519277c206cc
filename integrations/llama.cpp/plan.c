#include "plan.h"

#include "say.h"

#include "ggml-impl.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

enum { WORKSPACE_ALIGNMENT = 256 };

/* What becomes of a node: ggml computes it, a launch replaces it, or launch number n stands in its place. */
enum { FOR_GGML = 0, REPLACED = -1 };

static const char *prepare_launch(launch *out, const layer *layer, const kernel *kernel)
{
    *out = (launch){.kernel = kernel, .tokens = layer->tokens};
    out->unread_bytes = GGML_PAD((size_t)(layer->tokens * layer->k) * sizeof(float), WORKSPACE_ALIGNMENT);
    if (ws_kernel_scratch_size(kernel->loaded, layer->tokens, &out->scratch_bytes, NULL) != WS_OK)
        return "the batch is too large for its kernel";

    for (uint32_t i = 0; i < kernel->tensor_count; i++) {
        const role role = kernel->tensors[i].role;
        const operand *operand = &layer->operands[role];
        if (!operand->tensor && (role == IDS || role == WEIGHTS)) continue;
        if (!operand->tensor) return "its kernel needs a tensor that ggml does not have";
        ws_tensor *bound = &out->tensors[i];
        bound->data = (const char *)operand->tensor->data + operand->offset;
        bound->row_stride = kernel->tensors[i].rank >= 2 ? (int64_t)operand->row_stride : 0;
        bound->expert_stride = kernel->tensors[i].rank == 3 ? (int64_t)operand->expert_stride : 0;
        const uintptr_t bits = (uintptr_t)bound->data | (uintptr_t)(bound->row_stride | bound->expert_stride);
        if (bits % kernel->tensors[i].alignment) return "one of its tensors is not aligned";
    }
    return NULL;
}

/* A layer that matches can still be unfit in this graph, which the line at load could not know. */
static bool take_layer(device *device, const graph *graph, int sum, launch *launch, int number, int *fates)
{
    layer layer;
    const kernel *kernel = NULL;
    if (device_choose(device, graph, sum, &layer, &kernel) || !kernel) return false;

    int first = 0;
    int last = 0;
    const char *refusal = NULL;
    if (!layer_locate(&layer, graph, sum, &first, &last))
        refusal = "the program computes it in pieces";
    else if (!layer_inputs_survive(&layer, graph, first, last))
        refusal = "ggml reuses the memory of its input";
    else
        refusal = prepare_launch(launch, &layer, kernel);
    if (refusal) {
        say_once("left a layer to ggml after all: %s", refusal);
        return false;
    }
    for (int i = first; i < last; i++)
        if (layer_has_node(&layer, graph->nodes[i])) fates[i] = REPLACED;
    fates[last] = number;
    return true;
}

static void cut_into_steps(plan *plan, const graph *graph, const launch *launches, const int *fates)
{
    step *current = plan->steps;
    *current = (step){.nodes = plan->nodes + 1, .recordable = true};
    for (int i = 0; i < graph->n_nodes; i++) {
        tensor *node = graph->nodes[i];
        current->graph_nodes++;
        if (fates[i] == REPLACED) continue;
        if (fates[i] == FOR_GGML) {
            current->nodes[current->node_count++] = node;
            /* The only operation that ggml itself will not always record. */
            if (node->op == GGML_OP_MUL_MAT_ID && node_computes(node)) current->recordable = false;
            continue;
        }
        current->launch = launches[fates[i] - 1];
        const size_t bytes = UNREAD_OUTPUTS * current->launch.unread_bytes + current->launch.scratch_bytes;
        plan->workspace_bytes = MAX(plan->workspace_bytes, bytes);
        current[1] = (step){.nodes = current->nodes + current->node_count + 1, .recordable = true};
        current++;
    }
    plan->step_count = (int)(current - plan->steps) + 1;
}

bool plan_make(plan *out, device *device, const graph *graph)
{
    *out = (plan){0};
    size_t candidates = 0;
    for (int i = 0; i < graph->n_nodes; i++) candidates += layer_ending_at(graph->nodes[i]) != NULL;
    if (!candidates) return false;

    launch *launches = calloc(candidates, sizeof *launches);
    int *fates = calloc((size_t)graph->n_nodes, sizeof *fates);
    out->steps = calloc(candidates + 1, sizeof *out->steps);
    out->nodes = (tensor **)calloc((size_t)graph->n_nodes + 2, sizeof *out->nodes);
    int taken = 0;
    if (launches && fates && out->steps && out->nodes)
        for (int i = 0; i < graph->n_nodes; i++)
            if (layer_ending_at(graph->nodes[i]))
                taken += take_layer(device, graph, i, &launches[taken], taken + 1, fates);

    if (taken) cut_into_steps(out, graph, launches, fates);
    if (!taken) plan_free(out);
    free(fates);
    free(launches);
    return taken > 0;
}

void plan_free(plan *plan)
{
    free(plan->steps);
    free((void *)plan->nodes);
    memset(plan, 0, sizeof *plan);
}

uint64_t graph_fingerprint(const graph *graph)
{
    uint64_t hash = XXH3_64bits((const void *)graph->nodes, (size_t)graph->n_nodes * sizeof(tensor *));
    for (int i = 0; i < graph->n_nodes; i++) {
        const tensor *node = graph->nodes[i];
        hash = XXH3_64bits_withSeed(node, sizeof *node, hash + (uint64_t)graph_readers(graph, node));
        for (int j = 0; j < GGML_MAX_SRC; j++) {
            /* A source's type, buffer, shape and strides come before its operation. */
            const tensor *input = node->src[j];
            if (input)
                hash = XXH3_64bits_withSeed(input, offsetof(tensor, op), hash + (uintptr_t)input->data);
        }
    }
    return hash;
}
