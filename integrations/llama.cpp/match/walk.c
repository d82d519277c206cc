#include "walk.h"

#include <string.h>

/* Where ggml keeps a product's options in op_params. */
enum { PRODUCT_HINT = 1, PRODUCT_INPUT_PRECISION = 3 };

tensor *source(const tensor *node, int index)
{
    return node ? node->src[index] : NULL;
}

bool is_op(const tensor *node, enum ggml_op op)
{
    return node && node->op == op && (node->flags & GGML_TENSOR_FLAG_COMPUTE);
}

bool is_unary(const tensor *node, enum ggml_unary_op op)
{
    return is_op(node, GGML_OP_UNARY) && ggml_get_unary_op(node) == op;
}

float float_param(const tensor *node, int index)
{
    float value = 0;
    if (node) memcpy(&value, &node->op_params[index], sizeof value);
    return value;
}

bool has_shape(const tensor *node, int64_t ne0, int64_t ne1, int64_t ne2)
{
    return node && node->ne[0] == ne0 && node->ne[1] == ne1 && node->ne[2] == ne2 && node->ne[3] == 1;
}

bool has_rows(const tensor *node, enum ggml_type type, int64_t ne0, int64_t ne1, int64_t ne2)
{
    return has_shape(node, ne0, ne1, ne2) && node->type == type && node->nb[0] == ggml_type_size(type);
}

bool layer_has_node(const layer *layer, const tensor *node)
{
    for (int i = 0; i < layer->node_count; i++)
        if (layer->nodes[i] == node) return true;
    return false;
}

tensor *take(layer *layer, tensor *node, enum ggml_op op)
{
    if (!is_op(node, op) || layer->node_count == MAX_LAYER_NODES) return NULL;
    if (node->type != GGML_TYPE_F32 && node->type != GGML_TYPE_I32) return NULL;
    if (!layer_has_node(layer, node)) layer->nodes[layer->node_count++] = node;
    return node->src[0];
}

tensor *take_unary(layer *layer, tensor *node, enum ggml_unary_op op)
{
    return is_unary(node, op) ? take(layer, node, GGML_OP_UNARY) : NULL;
}

tensor *take_reshape(layer *layer, tensor *node, int64_t ne0, int64_t ne1, int64_t ne2)
{
    return has_shape(node, ne0, ne1, ne2) ? take(layer, node, GGML_OP_RESHAPE) : NULL;
}

tensor *take_scale(layer *layer, tensor *node, float factor)
{
    return float_param(node, 0) == factor && float_param(node, 1) == 0 ? take(layer, node, GGML_OP_SCALE)
                                                                       : NULL;
}

tensor *take_clamp(layer *layer, tensor *node, float low, float high)
{
    return float_param(node, 0) == low && float_param(node, 1) == high ? take(layer, node, GGML_OP_CLAMP)
                                                                       : NULL;
}

tensor *take_product(layer *layer, tensor *node, role matrix, int64_t rows)
{
    tensor *weights = take(layer, node, GGML_OP_MUL_MAT);
    tensor *input = source(node, 1);
    if (!weights || node->op_params[PRODUCT_HINT]) return NULL;
    if (!has_rows(weights, weights->type, weights->ne[0], rows, 1)) return NULL;
    if (!has_rows(input, GGML_TYPE_F32, weights->ne[0], layer->tokens, 1)) return NULL;
    bind_operand(layer, matrix, weights);
    return input;
}

void bind_operand(layer *layer, role role, tensor *tensor)
{
    layer->operands[role] =
        (operand){.tensor = tensor, .row_stride = tensor->nb[1], .expert_stride = tensor->nb[2]};
}

bool wants_wide_input(const tensor *product)
{
    const int precision = product->op_params[PRODUCT_INPUT_PRECISION];
    return precision != GGML_PREC_UNDEFINED && precision < GGML_PREC_Q8;
}
