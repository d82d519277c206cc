/* A matched layer in Wavesmith's terms: the text of its spec, and the names of its tensors. */
#include "layer.h"

#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static const char *const names[ROLE_COUNT] = {
    [X] = "x",
    [ROUTER_X] = "router_x",
    [IDS] = "ids",
    [WEIGHTS] = "weights",
    [ROUTER] = "router",
    [BIAS] = "bias",
    [LOGIT_BIAS] = "logit_bias",
    [GATE] = "gate",
    [UP] = "up",
    [DOWN] = "down",
    [GATE_BIAS] = "gate_bias",
    [UP_BIAS] = "up_bias",
    [DOWN_BIAS] = "down_bias",
    [GATE_GLOBAL] = "gate_global",
    [UP_GLOBAL] = "up_global",
    [DOWN_GLOBAL] = "down_global",
    [EXPERT_SCALE] = "expert_scale",
    [SHARED_GATE] = "shared_gate",
    [SHARED_UP] = "shared_up",
    [SHARED_DOWN] = "shared_down",
    [SHARED_MIX] = "shared_mix",
    [Y] = "y",
};

role role_named(const char *name)
{
    role role = 0;
    while (role < ROLE_COUNT && strcmp(names[role], name) != 0) role++;
    return role;
}

__attribute__((format(printf, 2, 3))) static void add(char *text, const char *format, ...)
{
    const size_t length = strlen(text);
    va_list values;
    va_start(values, format);
    vsnprintf(text + length, MAX_SPEC_BYTES - length, format, values);
    va_end(values);
}

/* Exact, and with no decimal point for the program's locale to change. */
static void add_number(char *text, const char *field, float value)
{
    int exponent = 0;
    while (value != truncf(value)) {
        value *= 2;
        exponent--;
    }
    add(text, "%s = %.0f", field, (double)value);
    if (exponent) add(text, " * 2^%d", exponent);
    add(text, ", ");
}

/* A format's name is ggml's, in lower case. The generator refuses one that it lacks. */
static void add_format(char *text, const char *field, const tensor *matrix)
{
    if (!matrix) return;
    add(text, "%s = \"", field);
    for (const char *letter = ggml_type_name(matrix->type); *letter; letter++)
        add(text, "%c", *letter == 'K' ? 'k' : *letter);
    add(text, "\", ");
}

static void add_formats(char *text, const operand *matrices, const tensor *router)
{
    add(text, "formats = { ");
    for (role matrix = GATE; matrix <= DOWN; matrix++)
        add_format(text, names[matrix], matrices[matrix - GATE].tensor);
    add_format(text, "router", router);
    add(text, "}, ");
}

static void add_router(char *text, const layer *layer)
{
    const routing *routing = &layer->routing;
    const operand *operands = layer->operands;
    add(text, "score = \"%s\", ", routing->score);
    if (operands[IDS].tensor) add(text, "select = \"given\", ");
    if (operands[BIAS].tensor) add(text, "select_bias = true, ");
    if (operands[LOGIT_BIAS].tensor) add(text, "logit_bias = true, ");
    if (operands[ROUTER_X].tensor) add(text, "hidden = %" PRId64 ", ", operands[ROUTER_X].tensor->ne[0]);
    if (routing->groups)
        add(text, "groups = { count = %" PRId64 ", keep = %" PRId64 " }, ", routing->groups,
            routing->kept_groups);
    if (routing->divisor == SUM) {
        add(text, "renormalize = true, ");
    } else if (routing->divisor != NO_DIVISOR) {
        add(text, "renormalize = { ");
        add_number(text, routing->divisor == SUM_WITH_FLOOR ? "floor" : "epsilon", routing->constant);
        add(text, "}, ");
    }
    if (routing->scale != 1) add_number(text, "scale", routing->scale);
}

static void add_shared(char *text, const layer *layer)
{
    add(text, "shared = { intermediate = %" PRId64 ", ", layer->operands[SHARED_DOWN].tensor->ne[0]);
    add_formats(text, &layer->operands[SHARED_GATE], NULL);
    if (layer->operands[SHARED_MIX].tensor) add(text, "gated = true, ");
    if (layer->shared_limit > 0) add_number(text, "limit", layer->shared_limit);
    add(text, "}, ");
}

void layer_spec(const layer *layer, char text[MAX_SPEC_BYTES])
{
    const operand *operands = layer->operands;
    text[0] = '\0';
    add(text, layer->extent.router ? "moe \"layer\" { router = { " : "experts \"layer\" { ");
    add(text, "experts = %" PRId64 ", k = %" PRId64 ", ", layer->experts, layer->k);
    if (layer->extent.router) {
        add_router(text, layer);
        add(text, "}, ");
    }
    add(text, "hidden = %" PRId64 ", intermediate = %" PRId64 ", ", layer->hidden, layer->intermediate);
    add(text, "activation = \"%s\", ", layer->activation.name);
    if (layer->activation.limit > 0) add_number(text, "limit", layer->activation.limit);
    add_formats(text, &operands[GATE], operands[ROUTER].tensor);
    if (operands[DOWN_BIAS].tensor) add(text, "biases = true, ");
    if (operands[DOWN_GLOBAL].tensor) add(text, "global_scales = true, ");
    if (operands[EXPERT_SCALE].tensor) add(text, "expert_scale = true, ");
    if (layer->weights_on_input) add(text, "apply_weights = \"input\", ");
    if (layer->extent.shared) add_shared(text, layer);
    add(text, "}");
}
