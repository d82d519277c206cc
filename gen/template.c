/* The template expander. A template becomes a Lua function with the same line numbers, so errors need no map.
 * Each line of text becomes one call of `emit_line`, whose arguments are literals and values by turns. */
#include "gen/host.h"

#include <string.h>

static void add_literal(luaL_Buffer *code, const char *text, const char *end)
{
    luaL_addchar(code, '"');
    for (; text < end; text++) {
        if (*text == '"' || *text == '\\') luaL_addchar(code, '\\');
        if (*text != '\r') luaL_addchar(code, *text);
    }
    luaL_addchar(code, '"');
}

/* The brace that ends an expression, which may hold tables and strings; NULL if the line has none. */
static const char *closing_brace(const char *at, const char *end)
{
    int depth = 0;
    for (char quote = 0; at < end; at++) {
        if (quote && *at == '\\')
            at++;
        else if (quote)
            quote = *at == quote ? '\0' : quote;
        else if (*at == '"' || *at == '\'')
            quote = *at;
        else if (*at == '{')
            depth++;
        else if (*at == '}' && depth-- == 0)
            return at;
    }
    return NULL;
}

static bool translate_text(luaL_Buffer *code, const char *literal, const char *end)
{
    luaL_addstring(code, "emit_line(");
    for (const char *at = literal; at < end; at++) {
        if (at[0] != '$' || at[1] != '{') continue;
        const char *close = closing_brace(at + 2, end);
        if (!close) return false;
        add_literal(code, literal, at);
        luaL_addstring(code, ", (");
        luaL_addlstring(code, at + 2, (size_t)(close - at - 2));
        luaL_addstring(code, "), ");
        at = close;
        literal = close + 1;
    }
    add_literal(code, literal, end);
    luaL_addstring(code, ");");
    return true;
}

static void push_compiled(lua_State *lua, const char *name)
{
    const char *path;
    const char *line = gen_template_text(name, &path);
    if (!line) {
        luaL_error(lua, "there is no templates/%s", name);
        return;
    }
    luaL_Buffer code;
    luaL_buffinit(lua, &code);
    luaL_addstring(&code, "local _ENV, emit_line = ...; ");
    for (int number = 1; *line; number++) {
        const char *end = line + strcspn(line, "\n");
        const char *first = line + strspn(line, " \t");
        if (first[0] == '$' && first[1] != '{') {
            luaL_addlstring(&code, first + 1, (size_t)(end - first - 1));
        } else if (!translate_text(&code, line, end)) {
            lua_pushfstring(lua, "%s:%d: ${ has no closing brace", path, number);
            lua_error(lua);
        }
        luaL_addchar(&code, '\n');
        line = *end ? end + 1 : end;
    }
    luaL_pushresult(&code);
    size_t size;
    const char *text = lua_tolstring(lua, -1, &size);
    if (luaL_loadbufferx(lua, text, size, lua_pushfstring(lua, "@%s", path), "t") != LUA_OK) lua_error(lua);
}

/* Turns the values into text in place. True if the line holds nothing but blanks and empty values. */
static bool convert_values(lua_State *lua, int count)
{
    bool empty = count > 1;
    for (int i = 1; i <= count; i++) {
        if (!lua_isstring(lua, i) && !lua_isboolean(lua, i))
            luaL_error(lua, "${} number %d of this line gives a %s value", i / 2, luaL_typename(lua, i));
        const char *text = luaL_tolstring(lua, i, NULL);
        if (text[i % 2 ? strspn(text, " \t") : 0]) empty = false;
        lua_replace(lua, i);
    }
    return empty;
}

/* Upvalue 1 is the list of finished lines. */
static int emit_line(lua_State *lua)
{
    const int count = lua_gettop(lua);
    if (convert_values(lua, count)) return 0;
    const char *indent = lua_tostring(lua, 1);
    const size_t indent_size = strspn(indent, " \t");
    luaL_Buffer line;
    luaL_buffinit(lua, &line);
    for (int i = 1; i <= count; i++) {
        for (const char *at = lua_tostring(lua, i); *at; at++) {
            /* A rendered value ends its own last line, and this line ends it again. */
            if (at[0] == '\n' && !at[1] && i == count - 1 && !lua_rawlen(lua, count)) break;
            luaL_addchar(&line, *at);
            if (at[0] == '\n' && at[1] != '\n') luaL_addlstring(&line, indent, indent_size);
        }
    }
    luaL_addchar(&line, '\n');
    luaL_pushresult(&line);
    lua_rawseti(lua, lua_upvalueindex(1), (lua_Integer)lua_rawlen(lua, lua_upvalueindex(1)) + 1);
    return 0;
}

/* Upvalue 1 is the caller's `env`. */
static int look_up(lua_State *lua)
{
    const char *name = luaL_checkstring(lua, 2);
    if (!lua_istable(lua, lua_upvalueindex(1)) || lua_getfield(lua, lua_upvalueindex(1), name) == LUA_TNIL)
        lua_getglobal(lua, name);
    return 1;
}

int gen_render(lua_State *lua)
{
    enum { NAME = 1, ENV, LINES, CACHE };
    const char *name = luaL_checkstring(lua, NAME);
    lua_settop(lua, ENV);
    lua_newtable(lua);
    luaL_getsubtable(lua, LUA_REGISTRYINDEX, "compiled templates");
    if (lua_getfield(lua, CACHE, name) == LUA_TNIL) {
        push_compiled(lua, name);
        lua_pushvalue(lua, -1);
        lua_setfield(lua, CACHE, name);
    }

    /* The template gets a scope of its own, so that what it assigns reaches neither `env` nor the globals. */
    lua_newtable(lua);
    lua_newtable(lua);
    lua_pushvalue(lua, ENV);
    lua_pushcclosure(lua, look_up, 1);
    lua_setfield(lua, -2, "__index");
    lua_setmetatable(lua, -2);
    lua_pushvalue(lua, LINES);
    lua_pushcclosure(lua, emit_line, 1);
    lua_call(lua, 2, 0);

    luaL_Buffer text;
    luaL_buffinit(lua, &text);
    for (lua_Integer i = 1; i <= (lua_Integer)lua_rawlen(lua, LINES); i++) {
        lua_rawgeti(lua, LINES, i);
        luaL_addvalue(&text);
    }
    luaL_pushresult(&text);
    return 1;
}
