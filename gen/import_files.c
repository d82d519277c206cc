/* Reads a model's files into plain Lua tables. */
#include "gen/import_lua.h"

#include "gen/files.h"
#include "gen/gen.h"
#include "gen/json_table.h"

#include <errno.h>
#include <json-c/json.h>
#include <lauxlib.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

/* For an index or a header of safetensors. Kimi K3's index names half a million tensors. */
enum { MAX_LISTING_BYTES = 128 << 20, MAX_LISTING_VALUES = 2000000 };

void import_release_files(import_files *files)
{
    json_object_put(files->json);
    gguf_close(&files->gguf);
    if (files->folder) closedir(files->folder);
    *files = (import_files){0};
}

/* Each reader drops what the one before it held. */
static import_files *files_of(lua_State *lua)
{
    import_files *files = lua_touserdata(lua, lua_upvalueindex(1));
    import_release_files(files);
    return files;
}

static bool starts_with(const char *path, const char *magic)
{
    char start[32];
    FILE *file = fopen(path, "rb");
    if (!file) return false;
    const bool found = fread(start, strlen(magic), 1, file) == 1 && memcmp(start, magic, strlen(magic)) == 0;
    fclose(file);
    return found;
}

/* Model stores keep files under bare hashes, so the name alone does not tell. A pipe cannot be read twice. */
static const char *kind_of(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0) return lstat(path, &status) == 0 ? "other" : NULL;
    if (S_ISDIR(status.st_mode)) return "folder";
    if (!S_ISREG(status.st_mode)) return "other";
    if (starts_with(path, "GGUF")) return "gguf";
    return starts_with(path, "version https://git-lfs") ? "pointer" : "file";
}

static int read_kind(lua_State *lua)
{
    lua_pushstring(lua, kind_of(luaL_checkstring(lua, 1)));
    return 1;
}

static int read_names(lua_State *lua)
{
    const char *path = luaL_checkstring(lua, 1);
    import_files *files = files_of(lua);
    files->folder = opendir(path);
    if (!files->folder)
        return gen_refuse(lua, GEN_BAD_INPUT, lua_pushfstring(lua, "%s: %s", path, strerror(errno)));
    lua_newtable(lua);
    lua_Integer count = 0;
    for (const struct dirent *entry = readdir(files->folder); entry; entry = readdir(files->folder)) {
        if (entry->d_name[0] == '.') continue;
        lua_pushstring(lua, entry->d_name);
        lua_rawseti(lua, -2, ++count);
    }
    return 1;
}

static gen_status parse_index(const char *path, json_object **out, gen_error *err)
{
    char *text;
    size_t size;
    gen_status status = gen_read_file(path, MAX_LISTING_BYTES, &text, &size, err);
    if (status != GEN_OK) return status;
    status = gen_json_parse(path, text, size, MAX_LISTING_VALUES, out, err);
    free(text);
    return status;
}

/* The file starts with its header's length, in 8 bytes, little-endian. */
static gen_status parse_header(const char *path, json_object **out, gen_error *err)
{
    FILE *file = fopen(path, "rb");
    if (!file) return gen_fail(err, GEN_BAD_INPUT, "%s: %s", path, strerror(errno));
    uint8_t raw[8];
    uint64_t size = 0;
    if (fread(raw, sizeof raw, 1, file) == 1)
        for (size_t i = 0; i < sizeof raw; i++) size |= (uint64_t)raw[i] << (8 * i);
    char *text = size > 0 && size <= MAX_LISTING_BYTES ? gen_allocated(calloc(size + 1, 1)) : NULL;
    const gen_status status =
        text && fread(text, size, 1, file) == 1
            ? gen_json_parse(path, text, size, MAX_LISTING_VALUES, out, err)
            : gen_fail(err, GEN_BAD_INPUT,
                       "%s: the file is cut or damaged: it does not start with a safetensors header of up to "
                       "%d MiB",
                       path, MAX_LISTING_BYTES >> 20);
    free(text);
    fclose(file);
    return status;
}

static int push_parsed(lua_State *lua, gen_status (*parse)(const char *, json_object **, gen_error *))
{
    const char *path = luaL_checkstring(lua, 1);
    import_files *files = files_of(lua);
    gen_error err;
    const gen_status status = parse(path, &files->json, &err);
    if (status != GEN_OK) return gen_refuse(lua, status, err.message);
    gen_json_push(lua, files->json);
    return 1;
}

static int read_config(lua_State *lua)
{
    return push_parsed(lua, gen_json_read);
}

static int read_index(lua_State *lua)
{
    return push_parsed(lua, parse_index);
}

static int read_header(lua_State *lua)
{
    return push_parsed(lua, parse_header);
}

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

static int read_gguf(lua_State *lua)
{
    const char *path = luaL_checkstring(lua, 1);
    gguf_model *model = &files_of(lua)->gguf;
    gguf_error error;
    if (!gguf_open(path, model, &error)) return gen_refuse(lua, GEN_BAD_INPUT, error.message);
    const gguf_header *header = &model->header;
    lua_newtable(lua);
    for (size_t i = 0; i < header->key_count; i++) {
        push_key(lua, &header->keys[i]);
        lua_setfield(lua, -2, header->keys[i].name);
    }
    lua_newtable(lua);
    for (size_t i = 0; i < header->tensor_count; i++) {
        push_tensor(lua, &header->tensors[i]);
        lua_setfield(lua, -2, header->tensors[i].name);
    }
    return 2;
}

void import_push_readers(lua_State *lua, import_files *files)
{
    static const luaL_Reg readers[] = {
        {"kind", read_kind},   {"names", read_names},   {"config", read_config},
        {"index", read_index}, {"header", read_header}, {"gguf", read_gguf},
        {NULL, NULL}};
    lua_newtable(lua);
    lua_pushlightuserdata(lua, files);
    luaL_setfuncs(lua, readers, 1);
}
