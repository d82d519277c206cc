/* The routed experts: from the sum over a token's slots back to x, the ids and the weights. */
#include "walk.h"

static const char *const UNKNOWN = "their graph has a step that Wavesmith does not know";

/* A value for each slot is [values, k, tokens], and a slot is a view of it. */
static bool is_slot(const tensor *view, const tensor *slots, int64_t slot)
{
    return is_op(view, GGML_OP_VIEW) && slots && view->src[0] == slots &&
           has_shape(view, slots->ne[0], slots->ne[2], 1) && view->nb[1] == slots->nb[2] &&
           view->view_offs == (size_t)slot * slots->nb[1];
}

/* What `node` would add up, if its last term is the last slot. A single slot is copied instead. */
static tensor *summed_slots(const tensor *node)
{
    const bool single = is_op(node, GGML_OP_CONT);
    if (!single && !is_op(node, GGML_OP_ADD)) return NULL;
    const tensor *last = source(node, single ? 0 : 1);
    tensor *slots = source(last, 0);
    return slots && single == (slots->ne[1] == 1) && is_slot(last, slots, slots->ne[1] - 1) ? slots : NULL;
}

const tensor *layer_ending_at(const tensor *node)
{
    /* Weights, a norm, a bias, scales and LoRAs may lie between. */
    enum { MOST_STEPS = 16 };
    const tensor *step = summed_slots(node);
    for (int i = 0; step && i < MOST_STEPS; i++, step = step->src[0]) {
        if (is_op(step, GGML_OP_MUL_MAT_ID)) return step;
        if (step->ne[1] != summed_slots(node)->ne[1] || step->ne[2] != node->ne[1]) break;
    }
    return NULL;
}

static bool take_sum(layer *layer, tensor *node, const tensor *slots)
{
    if (layer->k == 1) node = take(layer, node, GGML_OP_CONT);
    for (int64_t slot = layer->k - 1; slot > 0; slot--) {
        tensor *term = source(node, 1);
        if (!is_slot(term, slots, slot) || !take(layer, term, GGML_OP_VIEW)) return false;
        node = take(layer, node, GGML_OP_ADD);
    }
    return is_slot(node, slots, 0) && take(layer, node, GGML_OP_VIEW);
}

/* Every indexed node of a layer must use the same ids. */
static bool take_ids(layer *layer, tensor *ids)
{
    if (!layer->operands[IDS].tensor && has_rows(ids, GGML_TYPE_I32, layer->k, layer->tokens, 1))
        bind_operand(layer, IDS, ids);
    return ids && layer->operands[IDS].tensor == ids;
}

/* Takes node = z * weights, and returns z. */
static tensor *take_weighting(layer *layer, tensor *node)
{
    tensor *weights = source(node, 1);
    if (!has_rows(weights, GGML_TYPE_F32, 1, layer->k, layer->tokens) || weights->nb[1] != sizeof(float))
        return NULL;
    layer->operands[WEIGHTS] = (operand){.tensor = weights, .row_stride = weights->nb[2]};
    return take(layer, node, GGML_OP_MUL);
}

static bool is_expert_scaling(const tensor *node)
{
    const tensor *factors = source(node, 1);
    return is_op(node, GGML_OP_MUL) && is_op(factors, GGML_OP_GET_ROWS) &&
           is_op(factors->src[0], GGML_OP_REPEAT);
}

/* Takes node = z * scales[ids], and returns z. */
static tensor *take_expert_scaling(layer *layer, tensor *node, role role)
{
    tensor *factors = node->src[1];
    tensor *repeated = take(layer, factors, GGML_OP_GET_ROWS);
    if (!has_shape(repeated, 1, layer->experts, layer->tokens) || !take_ids(layer, factors->src[1]))
        return NULL;
    tensor *scales = take_reshape(layer, take(layer, repeated, GGML_OP_REPEAT), 1, layer->experts, 1);
    if (!has_rows(scales, GGML_TYPE_F32, layer->experts, 1, 1)) return NULL;
    bind_operand(layer, role, scales);
    return take(layer, node, GGML_OP_MUL);
}

static bool is_lora(const tensor *node)
{
    const tensor *change = source(node, 1);
    return is_op(node, GGML_OP_ADD) && is_op(change, GGML_OP_SCALE) &&
           is_op(change->src[0], GGML_OP_MUL_MAT_ID);
}

/* node = (matrix[ids] * input) * scale[ids] + bias[ids], of which the scale and the bias are optional. */
static const char *take_matrix(layer *layer, tensor *node, role matrix, int64_t rows, tensor **input)
{
    if (is_op(node, GGML_OP_ADD_ID)) {
        if (!has_rows(node->src[1], GGML_TYPE_F32, rows, layer->experts, 1) || !take_ids(layer, node->src[2]))
            return UNKNOWN;
        bind_operand(layer, GATE_BIAS + (matrix - GATE), node->src[1]);
        node = take(layer, node, GGML_OP_ADD_ID);
    }
    if (is_lora(node)) return "a LoRA changes them";
    if (is_expert_scaling(node)) node = take_expert_scaling(layer, node, GATE_GLOBAL + (matrix - GATE));

    tensor *weights = take(layer, node, GGML_OP_MUL_MAT_ID);
    if (!weights || !has_rows(weights, weights->type, weights->ne[0], rows, layer->experts)) return UNKNOWN;
    if (!take_ids(layer, node->src[2])) return UNKNOWN;
    if (wants_wide_input(node) && ggml_is_quantized(weights->type))
        return "the model asks for more than 8 bits in their activations";
    bind_operand(layer, matrix, weights);
    *input = node->src[1];
    return NULL;
}

static bool is_half(const tensor *view, const tensor *whole, int64_t half)
{
    const int64_t rows = whole->ne[0] / 2;
    return view->src[0] == whole && has_shape(view, rows, whole->ne[1], whole->ne[2]) &&
           view->nb[1] == whole->nb[1] && view->nb[2] == whole->nb[2] &&
           view->view_offs == (size_t)(half * rows) * sizeof(float);
}

/* One matrix holds each expert's gate rows and then its up rows. */
static const char *take_merged(layer *layer, tensor *gate, tensor *up, tensor **input)
{
    tensor *both = take(layer, gate, GGML_OP_VIEW);
    if (!both || !take(layer, up, GGML_OP_VIEW) || !is_half(gate, both, 0) || !is_half(up, both, 1))
        return UNKNOWN;
    const char *refusal = take_matrix(layer, both, GATE, 2 * layer->intermediate, input);
    operand *operands = layer->operands;
    operands[UP] = operands[GATE];
    operands[UP].offset = (size_t)layer->intermediate * operands[GATE].row_stride;
    operands[UP_BIAS] = operands[GATE_BIAS];
    operands[UP_BIAS].offset = (size_t)layer->intermediate * sizeof(float);
    operands[UP_GLOBAL] = operands[GATE_GLOBAL];
    return refusal;
}

static const char *take_gate_and_up(layer *layer, tensor *gate, tensor *up, tensor **input)
{
    if (is_op(gate, GGML_OP_VIEW)) return take_merged(layer, gate, up, input);
    const char *refusal = take_matrix(layer, up, UP, layer->intermediate, input);
    if (refusal || !gate) return refusal;
    tensor *gate_input = NULL;
    refusal = take_matrix(layer, gate, GATE, layer->intermediate, &gate_input);
    return refusal || gate_input == *input ? refusal : UNKNOWN;
}

static bool take_x(layer *layer, tensor *input)
{
    if (layer->weights_on_input) {
        if (!has_shape(input, layer->hidden, layer->k, layer->tokens)) return false;
        input = take(layer, take_weighting(layer, input), GGML_OP_REPEAT);
    }
    tensor *x = take_reshape(layer, input, layer->hidden, 1, layer->tokens);
    if (!has_rows(x, GGML_TYPE_F32, layer->hidden, layer->tokens, 1)) return false;
    bind_operand(layer, X, x);
    return true;
}

/* Whether every matrix has an operand in the group of three at `first`, or none has. */
static bool all_or_none(const layer *layer, role first)
{
    const bool down = layer->operands[first + (DOWN - GATE)].tensor != NULL;
    for (role matrix = GATE; matrix < DOWN; matrix++)
        if (layer->operands[matrix].tensor &&
            (layer->operands[first + (matrix - GATE)].tensor != NULL) != down)
            return false;
    return true;
}

static const char *settle_biases_and_scales(layer *layer)
{
    operand *operands = layer->operands;
    const bool scales_down_alone = !operands[GATE_GLOBAL].tensor && !operands[UP_GLOBAL].tensor;
    /* A factor on the last product is a factor on the slot's weight. */
    if (scales_down_alone && !operands[DOWN_BIAS].tensor && !layer->weights_on_input) {
        operands[EXPERT_SCALE] = operands[DOWN_GLOBAL];
        operands[DOWN_GLOBAL].tensor = NULL;
    }
    if (all_or_none(layer, GATE_BIAS) && all_or_none(layer, GATE_GLOBAL)) return NULL;
    return "only some of their matrices have a bias or a scale";
}

const char *match_experts(layer *layer, tensor *sum)
{
    const tensor *last_product = layer_ending_at(sum);
    if (!last_product) return UNKNOWN;
    tensor *slots = summed_slots(sum);
    layer->hidden = slots->ne[0];
    layer->k = slots->ne[1];
    layer->tokens = slots->ne[2];
    layer->intermediate = last_product->src[0]->ne[0];
    layer->experts = last_product->src[0]->ne[2];
    if (layer->k > MAX_SLOTS) return "they use more than 64 experts for a token";
    if (!take_sum(layer, sum, slots)) return UNKNOWN;
    bind_operand(layer, Y, sum);

    layer->weights_on_input = !is_op(slots, GGML_OP_MUL) || is_expert_scaling(slots);
    tensor *results = layer->weights_on_input ? slots : take_weighting(layer, slots);
    tensor *activated = NULL;
    const char *refusal = take_matrix(layer, results, DOWN, layer->hidden, &activated);
    if (refusal) return refusal;

    tensor *gate = NULL;
    tensor *up = NULL;
    if (!match_activation(layer, activated, &layer->activation, &gate, &up))
        return "Wavesmith does not know their activation";
    tensor *input = NULL;
    if ((refusal = take_gate_and_up(layer, gate, up, &input))) return refusal;
    return take_x(layer, input) ? settle_biases_and_scales(layer) : UNKNOWN;
}
