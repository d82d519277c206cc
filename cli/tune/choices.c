/* The choices that a kernel has won, or that it starts from. */
#include "cli/tune/tune.h"

#include <json-c/json.h>
#include <stdlib.h>
#include <string.h>

void tune_choices_put(tune_choices *choices, const gen_choice *choice)
{
    size_t at = 0;
    while (at < choices->count && strcmp(choices->items[at].tunable, choice->tunable) != 0) at++;
    if (at == choices->count)
        choices->items = gen_allocated(realloc(choices->items, ++choices->count * sizeof *choice));
    choices->items[at] = *choice;
}

static bool has_text(const json_object *entry, const char *key, const char *text)
{
    return strcmp(json_object_get_string(json_object_object_get(entry, key)), text) == 0;
}

static void put_stored(tune_choices *choices, const char *tunable, const json_object *values)
{
    gen_choice choice = {.tunable = tunable};
    json_object_object_foreach(values, key, value)
    {
        if (choice.count == GEN_MAX_KEYS) return; /* no kernel offers it, which its build says */
        choice.keys[choice.count] = key;
        choice.values[choice.count++] = json_object_get_int64(value);
    }
    tune_choices_put(choices, &choice);
}

tune_choices tune_choices_stored(const json_object *file, const char *kernel, const char *chip)
{
    tune_choices choices = {0};
    const json_object *entries = json_object_object_get(file, "entries");
    const size_t count =
        json_object_is_type(entries, json_type_array) ? json_object_array_length(entries) : 0;
    for (size_t i = 0; i < count; i++) {
        const json_object *entry = json_object_array_get_idx(entries, i);
        const json_object *stored = json_object_object_get(entry, "choices");
        if (!has_text(entry, "kernel", kernel) || !has_text(entry, "target", chip)) continue;
        if (!json_object_is_type(stored, json_type_object)) continue;
        json_object_object_foreach(stored, tunable, values) if (json_object_is_type(values, json_type_object))
            put_stored(&choices, tunable, values);
    }
    return choices;
}
