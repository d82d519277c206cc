/* The shared expert: an MLP of the same x, whose result is added to the routed experts'. */
#include "walk.h"

#include <string.h>

/* Takes sigmoid(z), which one model writes as silu(z) / z, and returns z. */
static tensor *take_sigmoid(layer *layer, tensor *node)
{
    if (!is_op(node, GGML_OP_DIV)) return take_unary(layer, node, GGML_UNARY_OP_SIGMOID);
    tensor *z = take_unary(layer, take(layer, node, GGML_OP_DIV), GGML_UNARY_OP_SILU);
    return z == node->src[1] ? z : NULL;
}

static tensor *take_matrix(layer *layer, tensor *node, role matrix, int64_t rows)
{
    return node && !wants_wide_input(node) ? take_product(layer, node, matrix, rows) : NULL;
}

bool match_shared(layer *layer, tensor *total)
{
    const tensor *x = layer->operands[X].tensor;
    const tensor *routed = layer->operands[Y].tensor;
    /* With global scales the kernel wants them for the shared matrices too. */
    if (layer->operands[DOWN_GLOBAL].tensor || !take(layer, total, GGML_OP_ADD)) return false;
    tensor *node = total->src[total->src[0] == routed ? 1 : 0];
    bind_operand(layer, Y, total);

    if (is_op(node, GGML_OP_MUL)) {
        if (take_product(layer, take_sigmoid(layer, node->src[1]), SHARED_MIX, 1) != x) return false;
        if (layer->operands[SHARED_MIX].tensor->type != GGML_TYPE_F32) return false;
        node = take(layer, node, GGML_OP_MUL);
    }

    tensor *activated = take_matrix(layer, node, SHARED_DOWN, layer->hidden);
    activation activation;
    tensor *gate = NULL;
    tensor *up = NULL;
    if (!activated || !match_activation(layer, activated, &activation, &gate, &up)) return false;
    layer->shared_limit = activation.limit;
    return strcmp(activation.name, layer->activation.name) == 0 &&
           take_matrix(layer, up, SHARED_UP, activated->ne[0]) == x &&
           (!gate || take_matrix(layer, gate, SHARED_GATE, activated->ne[0]) == x);
}
