/* Reads and writes tuning files. gen/lua/core/tuning.lua knows what they hold. */
#include "gen/files.h"
#include "gen/host.h"
#include "gen/json_table.h"

#include <json-c/json.h>
#include <stdio.h>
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

gen_status gen_tuning_set(gen_spec *spec, const char *kernel, const char *target, const gen_choice *choices,
                          size_t count, gen_error *err)
{
    return gen_protect(spec->lua, set_entry, &(entry){kernel, target, choices, count}, err);
}

static void write_document(lua_State *lua, void *context)
{
    const document *file = context;
    gen_push_spec(lua);
    gen_call_in(lua, module, "text", 1);
    gen_error err;
    gen_raise_if(lua, gen_write_file(file->path, lua_tostring(lua, -1), lua_rawlen(lua, -1), &err), &err);
}

gen_status gen_tuning_write(gen_spec *spec, const char *path, gen_error *err)
{
    return gen_protect(spec->lua, write_document, &(document){.path = path}, err);
}
