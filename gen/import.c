/* Hands a model's file to the rules as plain tables, and checks the spec that comes back. */
#include "gen/import.h"

#include "gen/files.h"
#include "gen/gen.h"
#include "gen/gguf.h"
#include "gen/json_table.h"

#include <json-c/json.h>
#include <lua.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

typedef struct source {
    const char *path, *format;
    json_object *config;
    const gguf_header *gguf; /* NULL for a config */
} source;

static void push_key(lua_State *lua, const gguf_key *key)
{
    if (key->kind == GGUF_NUMBER) {
        lua_pushnumber(lua, key->number);
    } else if (key->kind == GGUF_BOOLEAN) {
        lua_pushboolean(lua, key->number != 0);
    } else if (key->kind == GGUF_TEXT) {
        lua_pushstring(lua, key->text);
    } else { /* A skipped value is an empty list, so a rule that needs it refuses it. */
        lua_createtable(lua, (int)key->length, 0);
        for (size_t i = 0; i < key->length; i++) {
            lua_pushnumber(lua, key->list[i]);
            lua_rawseti(lua, -2, (lua_Integer)i + 1);
        }
    }
}

/* { dims..., type = NAME } */
static void push_tensor(lua_State *lua, const gguf_tensor *tensor)
{
    lua_createtable(lua, GGUF_MAX_RANK, 1);
    for (int i = 0; i < GGUF_MAX_RANK; i++) {
        lua_pushinteger(lua, tensor->dims[i]);
        lua_rawseti(lua, -2, i + 1);
    }
    if (tensor->type)
        lua_pushstring(lua, tensor->type);
    else
        lua_pushfstring(lua, "type %I", (lua_Integer)tensor->type_number);
    lua_setfield(lua, -2, "type");
}

static void add_gguf(lua_State *lua, const gguf_header *header)
{
    lua_newtable(lua);
    for (size_t i = 0; i < header->key_count; i++) {
        push_key(lua, &header->keys[i]);
        lua_setfield(lua, -2, header->keys[i].name);
    }
    lua_setfield(lua, -2, "keys");
    lua_newtable(lua);
    for (size_t i = 0; i < header->tensor_count; i++) {
        push_tensor(lua, &header->tensors[i]);
        lua_setfield(lua, -2, header->tensors[i].name);
    }
    lua_setfield(lua, -2, "tensors");
}

/* { path, format, keys, tensors }, where only a GGUF file has tensors. */
static int push_source(lua_State *lua, void *context)
{
    const source *from = context;
    lua_newtable(lua);
    lua_pushstring(lua, from->path);
    lua_setfield(lua, -2, "path");
    lua_pushstring(lua, from->format);
    lua_setfield(lua, -2, "format");
    if (from->gguf) {
        add_gguf(lua, from->gguf);
    } else {
        gen_json_push(lua, from->config);
        lua_setfield(lua, -2, "keys");
    }
    return 1;
}

/* Model stores keep files under bare hashes, so the name alone does not tell. A pipe cannot be read twice. */
static bool is_gguf(const char *path)
{
    if (gen_has_extension(path, ".gguf")) return true;
    struct stat status;
    FILE *file = stat(path, &status) == 0 && S_ISREG(status.st_mode) ? fopen(path, "rb") : NULL;
    if (!file) return false;
    char magic[4];
    const bool found = fread(magic, sizeof magic, 1, file) == 1 && memcmp(magic, "GGUF", sizeof magic) == 0;
    fclose(file);
    return found;
}

/* What users have at hand and take for the model, or NULL. */
static const char *model_container(const char *path)
{
    struct stat status;
    if (stat(path, &status) == 0 && S_ISDIR(status.st_mode)) return "a directory";
    return gen_has_extension(path, ".safetensors") ? "a file of weights, which holds no routing rule" : NULL;
}

static gen_status import_gguf(source from, char **spec, gen_error *err)
{
    gguf_model model;
    gguf_error error;
    from.gguf = &model.header;
    const gen_status status = gguf_open(from.path, &model, &error)
                                  ? gen_run_module("models", push_source, &from, spec, err)
                                  : gen_fail(err, GEN_BAD_INPUT, "%s", error.message);
    gguf_close(&model);
    return status;
}

static gen_status import_config(source from, char **spec, gen_error *err)
{
    gen_status status = gen_json_read(from.path, &from.config, err);
    if (status == GEN_OK) status = gen_run_module("models", push_source, &from, spec, err);
    json_object_put(from.config);
    return status;
}

/* The operation's own checks know its limits, so the rules need not repeat them. */
static gen_status check_spec(const char *path, const char *text, gen_error *err)
{
    static const char name[] = "spec.lua";
    gen_spec *spec = NULL;
    gen_error cause;
    const gen_status status = gen_spec_open_text(name, text, strlen(text), &spec, &cause);
    gen_spec_close(spec);
    if (status == GEN_OK) return GEN_OK;
    /* The place is a line of a spec that the user never sees. */
    const char *message = cause.message;
    if (strncmp(message, name, strlen(name)) == 0)
        message += strlen(name) + strspn(message + strlen(name), ":0123456789 ");
    return gen_fail(err, status, "%s: no kernel can serve this model: %s", path, message);
}

gen_status gen_import(const char *path, const char *format, char **spec, gen_error *err)
{
    const source from = {.path = path, .format = format};
    *spec = NULL;
    const char *kind = model_container(path);
    if (kind)
        return gen_fail(err, GEN_BAD_INPUT, "%s: this is %s; name the model's config.json or a .gguf file",
                        path, kind);
    gen_status status = is_gguf(path) ? import_gguf(from, spec, err) : import_config(from, spec, err);
    if (status == GEN_OK) status = check_spec(path, *spec, err);
    if (status != GEN_OK) {
        free(*spec);
        *spec = NULL;
    }
    return status;
}
