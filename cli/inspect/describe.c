/* Turns a bundle's records into JSON. */
#include "cli/inspect/inspect.h"
#include "gen/status.h"

#include "bundle.h"

#include <iconv.h>
#include <json-c/json.h>
#include <stdlib.h>
#include <string.h>

/* The records that hold the one being described. */
typedef struct place {
    const ws_bundle *bundle;
    const wsb_kernel *kernel;
    const wsb_build *build;
} place;

typedef void describer(place at, const void *record, json_object *out);

static json_object *add(json_object *out, const char *key, json_object *value)
{
    json_object_object_add(out, key, value);
    return value;
}

/* Null unless it is known. */
static void add_number_if(bool known, json_object *out, const char *key, uint64_t value)
{
    add(out, key, known ? json_object_new_uint64(value) : NULL);
}

static void add_number(json_object *out, const char *key, uint64_t value)
{
    add_number_if(true, out, key, value);
}

/* A bundle is named after a file, and JSON must be UTF-8. So each byte that is not becomes "?". */
static json_object *text_of(place at, wsb_span span)
{
    char *from = (char *)ws_bundle_text(at.bundle, span), *text = gen_format("%s", from), *to = text;
    size_t left = strlen(from), room = left;
    iconv_t checker = iconv_open("UTF-8", "UTF-8");
    for (; iconv(checker, &from, &left, &to, &room) == (size_t)-1; from++, left--, room--) *to++ = '?';
    iconv_close(checker);
    json_object *value = json_object_new_string(text);
    free(text);
    return value;
}

static void add_text(place at, json_object *out, const char *key, wsb_span text)
{
    add(out, key, text_of(at, text));
}

static void add_list(place at, json_object *out, const char *key, wsb_span span, size_t record_size,
                     describer *describe)
{
    json_object *list = add(out, key, gen_allocated(json_object_new_array()));
    for (uint64_t i = 0; i < span.count; i++) {
        json_object *item = gen_allocated(json_object_new_object());
        describe(at, (const char *)ws_bundle_at(at.bundle, span) + i * record_size, item);
        json_object_array_add(list, item);
    }
}

static json_object *rule_of(const wsb_rule *rule)
{
    json_object *out = gen_allocated(json_object_new_object());
    add_number(out, "per_token", rule->per_token);
    add_number(out, "base", rule->base);
    add_number(out, "divisor", rule->divisor);
    add_number(out, "times", rule->times);
    add_number(out, "plus", rule->plus);
    add_number(out, "cap", rule->cap);
    add_number(out, "cap_per_unit", rule->cap_per_unit);
    return out;
}

static void describe_step(place at, const void *record, json_object *out)
{
    const wsb_step *step = record;
    const wsb_entry *entries = ws_bundle_at(at.bundle, at.build->entries);
    add_text(at, out, "symbol", entries[step->entry].symbol);
    json_object *grid = add(out, "grid", gen_allocated(json_object_new_array()));
    for (size_t axis = 0; axis < 3; axis++) json_object_array_add(grid, rule_of(&step->grid[axis]));

    json_object *names = add(out, "tensors", gen_allocated(json_object_new_array()));
    json_object *strided = add(out, "row_strides", gen_allocated(json_object_new_array()));
    json_object *offsets = add(out, "scratch", gen_allocated(json_object_new_array()));
    const wsb_tensor *tensors = ws_bundle_at(at.bundle, at.kernel->tensors);
    const wsb_arg *args = ws_bundle_at(at.bundle, step->args);
    for (uint64_t i = 0; i < step->args.count; i++) {
        if (args[i].kind == WSB_ARG_DATA)
            json_object_array_add(names, text_of(at, tensors[args[i].index].name));
        if (args[i].kind == WSB_ARG_ROW_STRIDE)
            json_object_array_add(strided, text_of(at, tensors[args[i].index].name));
        if (args[i].kind == WSB_ARG_SCRATCH) json_object_array_add(offsets, rule_of(&args[i].rule));
    }
}

/* A byte for each tensor, or NULL. Those that are 0 are left out. */
static void add_multiples(place at, json_object *out, const char *key, const uint8_t *multiples)
{
    json_object *by_name = add(out, key, gen_allocated(json_object_new_object()));
    const wsb_tensor *tensors = ws_bundle_at(at.bundle, at.kernel->tensors);
    for (uint64_t i = 0; multiples && i < at.kernel->tensors.count; i++)
        if (multiples[i]) add_number(by_name, ws_bundle_text(at.bundle, tensors[i].name), multiples[i]);
}

static void describe_variant(place at, const void *record, json_object *out)
{
    const wsb_variant *variant = record;
    add_text(at, out, "name", variant->name);
    add_number(out, "min_tokens", variant->min_tokens);
    add_number_if(variant->max_tokens < INT64_MAX, out, "max_tokens", variant->max_tokens);

    add_multiples(at, out, "alignment", ws_variant_alignment(at.bundle, variant));
    add_multiples(at, out, "ends", ws_variant_ends(at.bundle, variant));

    const uint64_t most = ws_rule_value(&variant->scratch, variant->max_tokens, 0);
    add_number(out, "min_scratch_bytes", ws_rule_value(&variant->scratch, variant->min_tokens, 0));
    add_number_if(most < INT64_MAX, out, "max_scratch_bytes", most);
    add(out, "scratch", rule_of(&variant->scratch));
    add_list(at, out, "steps", variant->steps, sizeof(wsb_step), describe_step);
}

static void describe_entry(place at, const void *record, json_object *out)
{
    const wsb_entry *entry = record;
    add_text(at, out, "symbol", entry->symbol);
    add_number(out, "block", entry->block);
    add_number(out, "lds_bytes", (uint64_t)entry->static_lds + entry->dynamic_lds);
    const struct {
        const char *key;
        uint32_t value;
    } reported[] = {{"vgprs", entry->vgprs},
                    {"agprs", entry->agprs},
                    {"sgprs", entry->sgprs},
                    {"spills", entry->spills},
                    {"private_bytes", entry->private_bytes},
                    {"occupancy", entry->occupancy},
                    {"code_bytes", entry->code_bytes}};
    for (size_t i = 0; i < sizeof reported / sizeof reported[0]; i++)
        add_number_if(at.build->object.count != 0, out, reported[i].key, reported[i].value);
}

static void describe_build(place at, const void *record, json_object *out)
{
    const wsb_build *build = at.build = record;
    add_text(at, out, "target", build->target);
    add_text(at, out, "chips", build->chips);
    add_number(out, "wave", build->wave);
    add_number(out, "source_bytes", build->source.count);
    add_number(out, "object_bytes", build->object.count);
    add_list(at, out, "variants", build->variants, sizeof(wsb_variant), describe_variant);
    add_list(at, out, "entries", build->entries, sizeof(wsb_entry), describe_entry);
}

static void describe_scalar(place at, const void *record, json_object *out)
{
    const wsb_scalar *scalar = record;
    add_text(at, out, "name", scalar->name);
    add(out, "type", json_object_new_string(scalar->type == WS_SCALAR_F32 ? "f32" : "i32"));
}

static void describe_tensor(place at, const void *record, json_object *out)
{
    static const char *const roles[] = {
        [WS_INPUT] = "input", [WS_OUTPUT] = "output", [WS_INPUT_OUTPUT] = "input_output"};
    const wsb_tensor *tensor = record;
    add_text(at, out, "name", tensor->name);
    add_text(at, out, "type", tensor->type);
    add(out, "role", json_object_new_string(roles[tensor->role]));
    json_object *shape = add(out, "shape", gen_allocated(json_object_new_array()));
    for (uint32_t i = 0; i < tensor->rank; i++)
        json_object_array_add(shape, tensor->shape[i] == WS_TOKENS ? json_object_new_string("tokens")
                                                                   : json_object_new_int64(tensor->shape[i]));
    add_number(out, "row_bytes", tensor->row_bytes);
    add_number(out, "alignment", tensor->alignment);
    add(out, "table", json_object_new_boolean(tensor->table != 0));
}

static void describe_kernel(place at, const void *record, json_object *out)
{
    const wsb_kernel *kernel = at.kernel = record;
    add_text(at, out, "name", kernel->name);
    add_text(at, out, "operation", kernel->operation);
    ws_signature signature = {.size = sizeof signature};
    ws_bundle_signature(at.bundle, ws_bundle_text(at.bundle, kernel->name), &signature, NULL);
    json_object *layers = add(out, "layers", gen_allocated(json_object_new_array()));
    for (uint32_t i = 0; i < signature.layer_count; i++)
        json_object_array_add(layers, json_object_new_uint64(signature.layers[i]));
    add_list(at, out, "tensors", kernel->tensors, sizeof(wsb_tensor), describe_tensor);
    add_list(at, out, "scalars", kernel->scalars, sizeof(wsb_scalar), describe_scalar);
    add_list(at, out, "builds", kernel->builds, sizeof(wsb_build), describe_build);
}

json_object *inspect_describe(const ws_bundle *bundle)
{
    const place at = {.bundle = bundle};
    const wsb_header *header = ws_bundle_header(bundle);
    json_object *out = gen_allocated(json_object_new_object());
    add_text(at, out, "name", header->name);
    add_number(out, "version", header->version);
    add_number(out, "bytes", header->size);
    add_list(at, out, "kernels", header->kernels, sizeof(wsb_kernel), describe_kernel);
    return out;
}
