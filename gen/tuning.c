/* Reads and writes tuning files. gen/lua/core/tuning.lua knows what they hold. */
#define _GNU_SOURCE
#include "gen/files.h"
#include "gen/host.h"
#include "gen/json_table.h"
#include "gen/outputs.h"

#include <errno.h>
#include <json-c/json.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const char module[] = "core.tuning";

typedef struct document {
    const char *path;
    json_object *value;
} document;

typedef struct entry {
    const char *kernel, *target;
    const gen_choice *choices;
    size_t count;
} entry;

const char *gen_tuning_path(const gen_spec *spec)
{
    return spec->tuning_path;
}

static void take_document(lua_State *lua, void *context)
{
    const document *file = context;
    gen_push_spec(lua);
    lua_pushstring(lua, file->path);
    gen_json_push(lua, file->value);
    gen_call_in(lua, module, "read", 3);
}

gen_status gen_tuning_read(gen_spec *spec, const char *path, gen_error *err)
{
    if (!path && access(spec->tuning_path, F_OK) != 0) return GEN_OK;
    document file = {.path = path ? path : spec->tuning_path};
    gen_status status = gen_json_read(file.path, &file.value, err);
    if (status == GEN_OK) status = gen_protect(spec->lua, take_document, &file, err);
    if (status == GEN_OK && !path) fprintf(stderr, "Using the tuning in %s\n", file.path);
    json_object_put(file.value);
    return status;
}

static void set_entry(lua_State *lua, void *context)
{
    const entry *given = context;
    gen_push_spec(lua);
    lua_pushstring(lua, given->kernel);
    lua_pushstring(lua, given->target);
    gen_push_choices(lua, given->choices, given->count);
    gen_call_in(lua, module, "set", 4);
}

static json_object *entry_as_json(const entry *given)
{
    json_object *choices = json_object_new_object();
    for (size_t i = 0; i < given->count; i++) {
        const gen_choice *choice = &given->choices[i];
        json_object *values = json_object_new_object();
        for (size_t j = 0; j < choice->count; j++)
            json_object_object_add(values, choice->keys[j], json_object_new_int64(choice->values[j]));
        json_object_object_add(choices, choice->tunable, values);
    }
    json_object *result = json_object_new_object();
    json_object_object_add(result, "kernel", json_object_new_string(given->kernel));
    json_object_object_add(result, "target", json_object_new_string(given->target));
    json_object_object_add(result, "choices", choices);
    return result;
}

gen_status gen_tuning_set(gen_spec *spec, const char *kernel, const char *target, const gen_choice *choices,
                          size_t count, gen_error *err)
{
    entry given = {kernel, target, choices, count};
    if (!spec->unwritten_tuning) spec->unwritten_tuning = gen_allocated(json_object_new_array());
    json_object_array_add(spec->unwritten_tuning, entry_as_json(&given));
    return gen_protect(spec->lua, set_entry, &given, err);
}

static int compare_field(json_object *a, json_object *b, const char *key)
{
    return strcmp(json_object_get_string(json_object_object_get(a, key)),
                  json_object_get_string(json_object_object_get(b, key)));
}

static int by_kernel_and_target(const void *left, const void *right)
{
    json_object *a = *(json_object *const *)left, *b = *(json_object *const *)right;
    const int order = compare_field(a, b, "kernel");
    return order ? order : compare_field(a, b, "target");
}

static void merge(json_object *entries, json_object *changes)
{
    for (size_t i = 0; changes && i < json_object_array_length(changes); i++) {
        json_object *change = json_object_array_get_idx(changes, i);
        size_t at = 0;
        for (json_object *old; (old = json_object_array_get_idx(entries, at)); at++)
            if (by_kernel_and_target((void *)&old, (void *)&change) == 0) break;
        json_object_array_put_idx(entries, at, json_object_get(change));
    }
    json_object_array_sort(entries, by_kernel_and_target);
}

/* Checks the file as it is now, or starts one where `value` is NULL. */
static void prepare_document(lua_State *lua, void *context)
{
    document *file = context;
    lua_pushstring(lua, file->path);
    if (file->value) gen_json_push(lua, file->value);
    gen_call_in(lua, module, "check_before_writing", file->value ? 2 : 1);
    if (!file->value) file->value = gen_allocated(json_object_new_object());
    json_object_object_add(file->value, "version", json_object_new_int64(lua_tointeger(lua, -1)));
    if (!json_object_is_type(json_object_object_get(file->value, "entries"), json_type_array))
        json_object_object_add(file->value, "entries", json_object_new_array());
}

static gen_status merge_into_file(gen_spec *spec, const char *path, gen_error *err)
{
    document file = {.path = path};
    struct stat info;
    gen_status status = GEN_OK;
    if (stat(path, &info) == 0 && S_ISREG(info.st_mode) && info.st_size > 0) {
        status = gen_json_read(path, &file.value, err);
        if (status == GEN_OK && !json_object_is_type(file.value, json_type_object))
            status = gen_fail(err, GEN_BAD_INPUT, "%s: this is no tuning file", path);
    }
    if (status == GEN_OK) status = gen_protect(spec->lua, prepare_document, &file, err);
    if (status == GEN_OK) {
        merge(json_object_object_get(file.value, "entries"), spec->unwritten_tuning);
        const int style = JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED;
        char *text = gen_format("%s\n", json_object_to_json_string_ext(file.value, style));
        status = gen_write_output(path, NULL, text, strlen(text), err);
        free(text);
    }
    json_object_put(file.value);
    return status;
}

/* The file itself is replaced by each write, so the lock is on its folder. Closing the result unlocks. */
static int lock_folder_of(const char *path)
{
    char *place = realpath(path, NULL);
    if (!place) place = gen_format("%s", path);
    const int folder = gen_lock_folder(dirname(place));
    free(place);
    return folder;
}

gen_status gen_tuning_write(gen_spec *spec, const char *path, gen_error *err)
{
    const int lock = lock_folder_of(path);
    const gen_status status = merge_into_file(spec, path, err);
    if (lock >= 0) close(lock);
    if (status != GEN_OK) return status;
    json_object_put(spec->unwritten_tuning);
    spec->unwritten_tuning = NULL;
    return GEN_OK;
}
