/* Opens a spec, and answers questions about it. The spec itself is a Lua table. */
#include "gen/files.h"
#include "gen/sandbox.h"

#include <json-c/json.h>
#include <stdlib.h>
#include <string.h>

static const char spec_key[] = "spec";

void gen_push_spec(lua_State *lua)
{
    lua_getfield(lua, LUA_REGISTRYINDEX, spec_key);
}

static void keep_spec(lua_State *lua, void *context)
{
    gen_push_declared(lua, context);
    lua_setfield(lua, LUA_REGISTRYINDEX, spec_key);
}

gen_status gen_spec_open_text(const char *path, const char *text, size_t size, gen_spec **out, gen_error *err)
{
    const char *slash = strrchr(path, '/');
    const char *file = slash ? slash + 1 : path;
    const char *dot = strrchr(file, '.');
    const char *stem_end = dot && dot != file ? dot : file + strlen(file);
    gen_spec *spec = gen_allocated(calloc(1, sizeof *spec));
    spec->name = gen_format("%.*s", (int)(stem_end - file), file);
    spec->tuning_path = gen_format("%.*s.tuning.json", (int)(stem_end - path), path);

    gen_spec_text given = {path, spec->name, text, size, NULL};
    gen_status status = gen_sandbox_run_apart(&given, err);
    if (status == GEN_OK) status = gen_host_open(&spec->lua, err);
    if (status == GEN_OK) status = gen_protect(spec->lua, keep_spec, &given, err);
    free(given.declared);
    if (status != GEN_OK) gen_spec_close(spec);
    *out = status == GEN_OK ? spec : NULL;
    return status;
}

gen_status gen_spec_open(const char *path, gen_spec **out, gen_error *err)
{
    *out = NULL;
    if (gen_has_extension(path, ".json") || gen_has_extension(path, ".gguf"))
        return gen_fail(err, GEN_BAD_INPUT,
                        "%s: this is no spec; `wavesmith import` makes one from a model's file", path);
    if (gen_has_extension(path, ".wsb"))
        return gen_fail(err, GEN_BAD_INPUT, "%s: this is a bundle; name the spec that it was built from",
                        path);
    char *text;
    size_t size;
    gen_status status = gen_read_file(path, GEN_MAX_SPEC_BYTES, &text, &size, err);
    if (status == GEN_OK) status = gen_spec_open_text(path, text, size, out, err);
    free(text);
    return status;
}

void gen_spec_close(gen_spec *spec)
{
    if (!spec) return;
    if (spec->lua) lua_close(spec->lua);
    json_object_put(spec->unwritten_tuning);
    free(spec->name);
    free(spec->tuning_path);
    free(spec);
}

const char *gen_spec_name(const gen_spec *spec)
{
    return spec->name;
}

static const char *list_item(const gen_spec *spec, const char *list, size_t index)
{
    lua_State *lua = spec->lua;
    gen_push_spec(lua);
    lua_getfield(lua, -1, list);
    lua_rawgeti(lua, -1, (lua_Integer)index + 1);
    const char *text = lua_tostring(lua, -1);
    lua_pop(lua, 3);
    return text;
}

const char *gen_spec_kernel(const gen_spec *spec, size_t index)
{
    return list_item(spec, "kernel_names", index);
}

const char *gen_spec_target(const gen_spec *spec, size_t index)
{
    return list_item(spec, "targets", index);
}

bool gen_is_target(const gen_spec *spec, const char *name)
{
    const char *known = list_item(spec, "known_targets", 0);
    for (size_t i = 1; known && strcmp(known, name) != 0; i++) known = list_item(spec, "known_targets", i);
    return known != NULL;
}
