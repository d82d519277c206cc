/* The router: from the ids and the weights back to its matrix and its input. */
#include "walk.h"

#include <math.h>
#include <string.h>

/* Takes the indices of the k largest values of each row, and returns the values. */
static tensor *take_top_k(layer *layer, tensor *node, int64_t k)
{
    tensor *sorted = take(layer, node, GGML_OP_VIEW);
    if (!sorted || !has_shape(node, k, sorted->ne[1], sorted->ne[2]) || node->view_offs) return NULL;
    if (node->nb[1] != sorted->nb[1] || node->nb[2] != sorted->nb[2]) return NULL;
    return sorted->op_params[0] == GGML_SORT_ORDER_DESC ? take(layer, sorted, GGML_OP_ARGSORT) : NULL;
}

static tensor *take_softmax(layer *layer, tensor *node)
{
    const bool plain = float_param(node, 0) == 1 && !source(node, 1) && !source(node, 2);
    return plain ? take(layer, node, GGML_OP_SOFT_MAX) : NULL;
}

/* Takes node = z + bias, where there is one, and returns z. */
static tensor *take_any_bias(layer *layer, tensor *node, role role)
{
    if (!is_op(node, GGML_OP_ADD)) return node;
    if (!has_rows(node->src[1], GGML_TYPE_F32, layer->experts, 1, 1)) return NULL;
    bind_operand(layer, role, node->src[1]);
    return take(layer, node, GGML_OP_ADD);
}

/* Whether `node` is the sum of each group's two best scores. */
static bool take_group_scores(layer *layer, tensor *node, const tensor *grouped)
{
    const int64_t groups = layer->routing.groups;
    tensor *sums = take_reshape(layer, node, groups, layer->tokens, 1);
    tensor *best = take_reshape(layer, take(layer, sums, GGML_OP_SUM_ROWS), 2, groups, layer->tokens);
    tensor *singles = take(layer, best, GGML_OP_GET_ROWS);
    return take(layer, singles, GGML_OP_RESHAPE) == grouped && singles->ne[0] == 1 &&
           singles->ne[1] == grouped->ne[0] && take_top_k(layer, source(best, 1), 2) == grouped;
}

/* Takes the scores with all but the best groups' set to -inf, and returns the scores. */
static tensor *take_group_mask(layer *layer, tensor *node)
{
    tensor *masked = take_reshape(layer, node, layer->experts, layer->tokens, 1);
    tensor *survivors = take(layer, masked, GGML_OP_SET_ROWS);
    tensor *kept = source(masked, 1);
    tensor *blank = source(masked, 2);
    tensor *grouped = take(layer, survivors, GGML_OP_GET_ROWS);
    if (!grouped || source(survivors, 1) != kept) return NULL;
    if (take(layer, blank, GGML_OP_FILL) != grouped || float_param(blank, 0) != -INFINITY) return NULL;

    layer->routing.groups = grouped->ne[1];
    layer->routing.kept_groups = kept->ne[0];
    if (!take_group_scores(layer, take_top_k(layer, kept, kept->ne[0]), grouped)) return NULL;
    return take_reshape(layer, grouped, grouped->ne[0], grouped->ne[1], layer->tokens);
}

/* Takes node = z / divisor(sum of z), and returns z. */
static tensor *take_division(layer *layer, tensor *node)
{
    routing *routing = &layer->routing;
    tensor *chosen = take(layer, node, GGML_OP_DIV);
    tensor *sum = source(node, 1);
    routing->divisor = SUM;
    if (is_op(sum, GGML_OP_CLAMP)) {
        routing->divisor = SUM_WITH_FLOOR;
        routing->constant = float_param(sum, 0);
        sum = take_clamp(layer, sum, routing->constant, INFINITY);
    } else if (is_op(sum, GGML_OP_SCALE) && float_param(sum, 0) == 1) {
        routing->divisor = SUM_PLUS_EPSILON;
        routing->constant = float_param(sum, 1);
        sum = take(layer, sum, GGML_OP_SCALE);
    }
    return isfinite(routing->constant) && take(layer, sum, GGML_OP_SUM_ROWS) == chosen ? chosen : NULL;
}

/* Takes what is done to the chosen scores, and returns the scores of all experts. */
static tensor *take_weights(layer *layer, tensor *node, bool *softmax_of_chosen)
{
    layer->routing.scale = is_op(node, GGML_OP_SCALE) ? float_param(node, 0) : 1;
    if (is_op(node, GGML_OP_SCALE)) node = take_scale(layer, node, layer->routing.scale);
    if (is_op(node, GGML_OP_RESHAPE)) {
        node = take_reshape(layer, node, 1, layer->k, layer->tokens);
        *softmax_of_chosen = is_op(node, GGML_OP_SOFT_MAX);
        node = *softmax_of_chosen ? take_softmax(layer, node) : take_division(layer, node);
        node = take_reshape(layer, node, layer->k, layer->tokens, 1);
    }
    if (source(node, 1) != layer->operands[IDS].tensor || !isfinite(layer->routing.scale)) return NULL;
    return take_reshape(layer, take(layer, node, GGML_OP_GET_ROWS), 1, layer->experts, layer->tokens);
}

/* Returns the logits. */
static tensor *take_score(layer *layer, tensor *node)
{
    if (is_op(node, GGML_OP_SOFT_MAX)) {
        layer->routing.score = "softmax";
        return take_softmax(layer, node);
    }
    if (is_op(node, GGML_OP_SQRT)) {
        layer->routing.score = "sqrt_softplus";
        return take_unary(layer, take(layer, node, GGML_OP_SQRT), GGML_UNARY_OP_SOFTPLUS);
    }
    layer->routing.score = "sigmoid";
    return take_unary(layer, node, GGML_UNARY_OP_SIGMOID);
}

/* Ids that no sort gave, such as a hash table's, stay an input. */
static bool take_selection(layer *layer, const tensor *scores, const tensor *logits)
{
    tensor *ids = layer->operands[IDS].tensor;
    if (!is_op(source(ids, 0), GGML_OP_ARGSORT)) return true;
    layer->operands[IDS].tensor = NULL;

    /* Every score rises with its logit, so both give one order. */
    tensor *ranked = take_top_k(layer, ids, layer->k);
    if (ranked == scores || ranked == logits) return true;
    if (scores == logits) return false;
    if (is_op(source(ranked, 0), GGML_OP_SET_ROWS)) ranked = take_group_mask(layer, ranked);
    return take_any_bias(layer, ranked, BIAS) == scores;
}

/* The k largest of a softmax add up to at least k / experts, so a floor well below that never acts. */
static void drop_idle_floor(layer *layer)
{
    routing *routing = &layer->routing;
    const bool largest = !layer->operands[IDS].tensor && !layer->operands[BIAS].tensor && !routing->groups;
    if (routing->divisor == SUM_WITH_FLOOR && strcmp(routing->score, "softmax") == 0 && largest &&
        2 * routing->constant * (float)layer->experts <= (float)layer->k)
        routing->divisor = SUM;
}

bool match_router(layer *layer)
{
    bool softmax_of_chosen = false;
    tensor *scores = take_weights(layer, layer->operands[WEIGHTS].tensor, &softmax_of_chosen);
    layer->operands[WEIGHTS].tensor = NULL;
    if (!has_shape(scores, layer->experts, layer->tokens, 1)) return false;

    /* A softmax over the chosen logits equals one over all, divided by the sum of the chosen. */
    if (softmax_of_chosen) {
        layer->routing.score = "softmax";
        layer->routing.divisor = SUM;
    }
    tensor *logits = softmax_of_chosen ? scores : take_score(layer, scores);
    if (!logits || !take_selection(layer, scores, logits)) return false;
    drop_idle_floor(layer);

    tensor *input = take_product(layer, take_any_bias(layer, logits, LOGIT_BIAS), ROUTER, layer->experts);
    if (input && input != layer->operands[X].tensor) bind_operand(layer, ROUTER_X, input);
    return input != NULL;
}
