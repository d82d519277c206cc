#include "report.h"

#include "device.h"
#include "say.h"

#include "ggml-impl.h"

#include <stdio.h>

enum { MAX_LAYERS = 1024 };

typedef struct verdict {
    bool exists;
    bool judged;
    const char *refusal;
    extent extent;
} verdict;

/* Names serve only this count. They also find a layer that the scheduler has cut up among back ends. */
static verdict *verdict_for(verdict verdicts[MAX_LAYERS], const tensor *product)
{
    const char *name = product->src[0]->name;
    const char *prefix = strstr(name, ".lora_") ? NULL : strstr(name, "blk.");
    const unsigned long number = prefix ? strtoul(prefix + strlen("blk."), NULL, 10) : MAX_LAYERS;
    return number < MAX_LAYERS ? &verdicts[number] : NULL;
}

static void count_layers(const graph *whole, verdict verdicts[MAX_LAYERS])
{
    for (int i = 0; i < whole->n_nodes; i++) {
        const tensor *node = whole->nodes[i];
        verdict *verdict = node->op == GGML_OP_MUL_MAT_ID ? verdict_for(verdicts, node) : NULL;
        if (!verdict || verdict->judged) continue;
        verdict->exists = true;
        verdict->judged = !device_holding(node->src[0]);
        verdict->refusal = verdict->judged ? "their experts are on the CPU or another device"
                                           : "their graph has a form that Wavesmith does not know";
    }
}

/* False for a graph that says nothing about a real step: one without weights, or with an empty layer. */
static bool judge_layers(const graph *whole, verdict verdicts[MAX_LAYERS])
{
    for (int i = 0; i < whole->n_nodes; i++) {
        const tensor *product = layer_ending_at(whole->nodes[i]);
        verdict *verdict = product ? verdict_for(verdicts, product) : NULL;
        device *device = product ? device_holding(product->src[0]) : NULL;
        if (!verdict || !device || (verdict->judged && verdict->refusal)) continue;
        layer layer;
        const kernel *kernel = NULL;
        verdict->refusal = device_choose(device, whole, i, &layer, &kernel);
        verdict->extent = layer.extent;
        verdict->judged = true;
        if (!verdict->refusal && !kernel) return false;
    }
    return true;
}

static int count_refused(const verdict *verdicts, int end, const char *reason)
{
    int count = 0;
    for (int i = 0; i < end; i++) count += verdicts[i].refusal && strcmp(verdicts[i].refusal, reason) == 0;
    return count;
}

static void print(const verdict verdicts[MAX_LAYERS])
{
    int layers = 0, taken = 0, routers = 0, shared = 0;
    char left[MAX_LINE_BYTES] = "";
    for (int i = 0; i < MAX_LAYERS; i++) {
        const char *refusal = verdicts[i].refusal;
        layers += verdicts[i].exists;
        if (verdicts[i].exists && !refusal) {
            taken++;
            routers += verdicts[i].extent.router;
            shared += verdicts[i].extent.shared;
        } else if (refusal && !count_refused(verdicts, i, refusal)) {
            snprintf(left + strlen(left), sizeof left - strlen(left), "; left %d to ggml: %s",
                     count_refused(verdicts, MAX_LAYERS, refusal), refusal);
        }
    }
    say_once("took %d of %d MoE layers, %d with their router and %d with a shared expert%s", taken, layers,
             routers, shared, left);
}

/* llama.cpp tries placements on a model whose weights have no data, before it loads the real one. */
static bool is_rehearsal(const graph *whole)
{
    for (int i = 0; i < whole->n_nodes; i++) {
        const tensor *node = whole->nodes[i];
        if (node->op == GGML_OP_MUL_MAT && node->src[0]->buffer && !node->src[0]->data) return true;
    }
    return false;
}

void report_layers(const graph *part, int *reported)
{
    /* A part shares the set of all tensors with its whole. */
    const struct ggml_hash_set *all = &part->visited_hash_set;
    int size = 0;
    for (size_t i = 0; i < ggml_bitset_size(all->size); i++) size += __builtin_popcount(all->used[i]);
    if (size == *reported || size == 0) return;

    graph whole = *part;
    whole.n_nodes = 0;
    whole.nodes = (tensor **)malloc((size_t)size * sizeof(tensor *));
    verdict *verdicts = calloc(MAX_LAYERS, sizeof *verdicts);
    if (whole.nodes && verdicts) {
        for (size_t i = 0; i < all->size; i++)
            if (ggml_bitset_get(all->used, i)) whole.nodes[whole.n_nodes++] = all->keys[i];
        count_layers(&whole, verdicts);
        if (!is_rehearsal(&whole) && judge_layers(&whole, verdicts)) {
            print(verdicts);
            *reported = size;
        }
    }
    free(verdicts);
    free((void *)whole.nodes);
}
