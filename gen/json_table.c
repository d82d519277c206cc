#include "gen/json_table.h"

#include "gen/files.h"

#include <json-c/json.h>
#include <lauxlib.h>
#include <stdlib.h>
#include <string.h>

/* A config that lists each quantised tensor has some MiB and 200,000 values. */
enum { MAX_BYTES = 32 << 20, MAX_VALUES = 500000, MAX_DEPTH = 64 };

static size_t count_of(const char *marks, const char *text, size_t size)
{
    size_t count = 0;
    for (size_t i = 0; i < size; i++) count += text[i] != 0 && strchr(marks, text[i]) != NULL;
    return count;
}

gen_status gen_json_parse(const char *path, const char *text, size_t size, size_t max_values,
                          json_object **out, gen_error *err)
{
    *out = NULL;
    if (memchr(text, 0, size))
        return gen_fail(err, GEN_BAD_INPUT, "%s: not JSON in UTF-8: it holds zero bytes", path);
    /* json-c takes some hundred bytes for each value, so the file's size alone does not bound its memory. */
    if (count_of(",[{", text, size) > max_values)
        return gen_fail(err, GEN_BAD_INPUT, "%s: the file is above the limit of %zu values", path,
                        max_values);

    json_tokener *tokener = gen_allocated(json_tokener_new_ex(MAX_DEPTH));
    *out = json_tokener_parse_ex(tokener, text, (int)size + 1);
    const enum json_tokener_error error = json_tokener_get_error(tokener);
    const size_t end = json_tokener_get_parse_end(tokener);
    json_tokener_free(tokener);
    if (error == json_tokener_success && end >= size) return GEN_OK;

    json_object_put(*out);
    *out = NULL;
    const size_t line = 1 + count_of("\n", text, end < size ? end : size);
    if (error == json_tokener_error_depth)
        return gen_fail(err, GEN_BAD_INPUT, "%s:%zu: the nesting is above the limit of %d", path, line,
                        MAX_DEPTH);
    return gen_fail(err, GEN_BAD_INPUT, "%s:%zu: not valid JSON: %s", path, line,
                    error == json_tokener_success ? "more text follows the end"
                                                  : json_tokener_error_desc(error));
}

gen_status gen_json_read(const char *path, json_object **out, gen_error *err)
{
    char *text;
    size_t size;
    *out = NULL;
    gen_status status = gen_read_file(path, MAX_BYTES, &text, &size, err);
    if (status != GEN_OK) return status;
    const size_t bom = strncmp(text, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0;
    status = gen_json_parse(path, text + bom, size - bom, MAX_VALUES, out, err);
    free(text);
    return status;
}

// NOLINTNEXTLINE(misc-no-recursion): MAX_DEPTH bounds it
void gen_json_push(lua_State *lua, json_object *value)
{
    luaL_checkstack(lua, 2, NULL);
    switch (json_object_get_type(value)) {
    case json_type_null:
    case json_type_boolean:
        lua_pushboolean(lua, json_object_get_boolean(value));
        break;
    case json_type_int:
    case json_type_double:
        lua_pushnumber(lua, json_object_get_double(value));
        break;
    case json_type_string:
        lua_pushlstring(lua, json_object_get_string(value), (size_t)json_object_get_string_len(value));
        break;
    case json_type_array:
        lua_newtable(lua);
        for (size_t i = 0; i < json_object_array_length(value); i++) {
            gen_json_push(lua, json_object_array_get_idx(value, i));
            lua_rawseti(lua, -2, (lua_Integer)i + 1);
        }
        break;
    case json_type_object:
        lua_newtable(lua);
        for (struct lh_entry *entry = lh_table_head(json_object_get_object(value)); entry;
             entry = lh_entry_next(entry)) {
            if (!lh_entry_v(entry)) continue;
            gen_json_push(lua, lh_entry_v(entry));
            lua_setfield(lua, -2, lh_entry_k(entry));
        }
        break;
    }
}
