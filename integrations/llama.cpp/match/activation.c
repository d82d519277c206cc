/* The activations, as llama.cpp spells them: one GLU node, or several plain ones. */
#include "walk.h"

#include <math.h>

enum { GLU_SWAPPED = 1, GLU_ALPHA = 2, GLU_LIMIT = 3 };

static const struct {
    enum ggml_glu_op op;
    const char *name;
    float alpha;
    bool limited;
} glus[] = {
    {GGML_GLU_OP_SWIGLU, "swiglu", 0, false},
    {GGML_GLU_OP_GEGLU, "geglu", 0, false},
    {GGML_GLU_OP_SWIGLU_CLAMP, "swiglu_clamp", 0, true},
    {GGML_GLU_OP_SWIGLU_OAI, "swiglu_oai", 1.702f, true},
};

static bool is_limit(float value)
{
    return value > 0 && isfinite(value);
}

static bool match_glu(layer *layer, tensor *node, activation *out, tensor **gate, tensor **up)
{
    *gate = take(layer, node, GGML_OP_GLU);
    *up = source(node, 1);
    if (!*gate || !*up || node->op_params[GLU_SWAPPED]) return false;
    for (size_t i = 0; i < sizeof glus / sizeof glus[0]; i++) {
        if (glus[i].op != ggml_get_glu_op(node) || glus[i].alpha != float_param(node, GLU_ALPHA)) continue;
        *out = (activation){glus[i].name, glus[i].limited ? float_param(node, GLU_LIMIT) : 0};
        return !glus[i].limited || is_limit(out->limit);
    }
    return false;
}

/* min(silu(g), L) * clip(u) */
static bool match_late_clamp(layer *layer, tensor *node, activation *out, tensor **gate, tensor **up)
{
    const float limit = float_param(source(node, 1), 1);
    tensor *silu = take_clamp(layer, take(layer, node, GGML_OP_MUL), -INFINITY, limit);
    *gate = take_unary(layer, silu, GGML_UNARY_OP_SILU);
    *up = take_clamp(layer, source(node, 1), -limit, limit);
    *out = (activation){"swiglu_late_clamp", limit};
    return *gate && *up && is_limit(limit);
}

/* bound * tanh(z / bound) */
static tensor *take_soft_bound(layer *layer, tensor *node, float bound)
{
    tensor *scaled = take_unary(layer, take_scale(layer, node, bound), GGML_UNARY_OP_TANH);
    return take_scale(layer, scaled, 1 / bound);
}

/* (4 tanh(g / 4) * sigmoid(g)) * 25 tanh(u / 25) */
static bool match_situ(layer *layer, tensor *node, activation *out, tensor **gate, tensor **up)
{
    tensor *gating = take(layer, node, GGML_OP_MUL);
    *gate = take_soft_bound(layer, take(layer, gating, GGML_OP_MUL), 4);
    *up = take_soft_bound(layer, source(node, 1), 25);
    *out = (activation){"situ", 0};
    return *gate && *up && take_unary(layer, source(gating, 1), GGML_UNARY_OP_SIGMOID) == *gate;
}

static bool match_relu2(layer *layer, tensor *node, activation *out, tensor **gate, tensor **up)
{
    *gate = NULL;
    *up = take_unary(layer, take(layer, node, GGML_OP_SQR), GGML_UNARY_OP_RELU);
    *out = (activation){"relu2", 0};
    return *up != NULL;
}

bool match_activation(layer *layer, tensor *node, activation *out, tensor **gate, tensor **up)
{
    if (is_op(node, GGML_OP_GLU)) return match_glu(layer, node, out, gate, up);
    if (is_op(node, GGML_OP_SQR)) return match_relu2(layer, node, out, gate, up);
    if (is_op(source(node, 0), GGML_OP_CLAMP)) return match_late_clamp(layer, node, out, gate, up);
    return match_situ(layer, node, out, gate, up);
}
