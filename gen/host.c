#include "gen/host.h"

#include <lualib.h>
#include <stdio.h>
#include <string.h>

/* Each file's name, path and text, a NUL after each, and an empty name last. */
extern const char gen_embedded_templates[];

static const char *after(const char *text)
{
    return text + strlen(text) + 1;
}

const char *gen_template_text(const char *name, const char **path)
{
    for (const char *file = gen_embedded_templates; *file; file = after(after(after(file)))) {
        if (strcmp(file, name) != 0) continue;
        *path = after(file);
        return after(*path);
    }
    return NULL;
}

static int template_names(lua_State *lua)
{
    lua_newtable(lua);
    lua_Integer count = 0;
    for (const char *file = gen_embedded_templates; *file; file = after(after(after(file)))) {
        lua_pushstring(lua, file);
        lua_rawseti(lua, -2, ++count);
    }
    return 1;
}

static int require_module(lua_State *lua)
{
    const char *module = luaL_checkstring(lua, 1);
    luaL_getsubtable(lua, LUA_REGISTRYINDEX, LUA_LOADED_TABLE);
    const int loaded = lua_gettop(lua);
    if (lua_getfield(lua, loaded, module) != LUA_TNIL) return 1;

    const char *stem = luaL_gsub(lua, module, ".", "/");
    const char *path;
    const char *text = gen_template_text(lua_pushfstring(lua, "%s.lua", stem), &path);
    if (!text) text = gen_template_text(lua_pushfstring(lua, "%s/init.lua", stem), &path);
    if (!text) return luaL_error(lua, "there is no %s.lua in templates/ or gen/lua/", stem);
    if (luaL_loadbufferx(lua, text, strlen(text), lua_pushfstring(lua, "@%s", path), "t") != LUA_OK)
        return lua_error(lua);
    lua_call(lua, 0, 1);
    lua_pushvalue(lua, -1);
    lua_setfield(lua, loaded, module);
    return 1;
}

/* Upvalue 1 is the printer. */
static int print_line(lua_State *lua)
{
    const gen_printer *printer = lua_touserdata(lua, lua_upvalueindex(1));
    const int count = lua_gettop(lua);
    luaL_Buffer line;
    luaL_buffinit(lua, &line);
    for (int i = 1; i <= count; i++) {
        if (i > 1) luaL_addchar(&line, '\t');
        luaL_tolstring(lua, i, NULL);
        luaL_addvalue(&line);
    }
    luaL_pushresult(&line);
    printer->print(printer->context, lua_tostring(lua, -1));
    return 0;
}

static void open_libraries(lua_State *lua, void *printer)
{
    static const luaL_Reg libraries[] = {{LUA_GNAME, luaopen_base},       {LUA_STRLIBNAME, luaopen_string},
                                         {LUA_TABLIBNAME, luaopen_table}, {LUA_MATHLIBNAME, luaopen_math},
                                         {LUA_UTF8LIBNAME, luaopen_utf8}, {LUA_COLIBNAME, luaopen_coroutine},
                                         {LUA_DBLIBNAME, luaopen_debug}};
    static const luaL_Reg globals[] = {{"require", require_module},
                                       {"render", gen_render},
                                       {"template_names", template_names},
                                       {"dofile", NULL},
                                       {"loadfile", NULL},
                                       {NULL, NULL}};
    for (size_t i = 0; i < sizeof libraries / sizeof libraries[0]; i++)
        luaL_requiref(lua, libraries[i].name, libraries[i].func, 1);
    lua_pushglobaltable(lua);
    luaL_setfuncs(lua, globals, 0);
    lua_pushlightuserdata(lua, printer);
    lua_pushcclosure(lua, print_line, 1);
    lua_setglobal(lua, "print");

    /* Lua's own `pairs` changes its order from run to run, and builds must not. */
    lua_pushcfunction(lua, require_module);
    lua_pushliteral(lua, "core.ordered");
    lua_call(lua, 1, 1);
    lua_getfield(lua, -1, "pairs");
    lua_setglobal(lua, "pairs");
}

gen_status gen_host_prepare(lua_State *lua, gen_printer *printer, gen_error *err)
{
    return gen_protect(lua, open_libraries, printer, err);
}

int gen_refuse(lua_State *lua, gen_status status, const char *message)
{
    lua_newtable(lua);
    lua_pushinteger(lua, status);
    lua_setfield(lua, -2, "status");
    lua_pushstring(lua, message);
    lua_setfield(lua, -2, "message");
    return lua_error(lua);
}

void gen_raise_if(lua_State *lua, gen_status status, const gen_error *err)
{
    if (status != GEN_OK) gen_refuse(lua, status, err->message);
}

/* A refusal is a table. Anything else is a fault in a template, whose author needs the calls that led to it.
 */
static int add_traceback(lua_State *lua)
{
    if (!lua_istable(lua, 1)) luaL_traceback(lua, lua, luaL_tolstring(lua, 1, NULL), 1);
    return 1;
}

typedef struct protected_call {
    void (*body)(lua_State *lua, void *context);
    void *context;
} protected_call;

static int run_body(lua_State *lua)
{
    const protected_call *call = lua_touserdata(lua, 1);
    lua_settop(lua, 0);
    luaL_checkstack(lua, 64, NULL);
    call->body(lua, call->context);
    return 0;
}

gen_status gen_protect(lua_State *lua, void (*body)(lua_State *lua, void *context), void *context,
                       gen_error *err)
{
    const int top = lua_gettop(lua);
    protected_call call = {body, context};
    gen_status status = GEN_OK;
    lua_pushcfunction(lua, add_traceback);
    lua_pushcfunction(lua, run_body);
    lua_pushlightuserdata(lua, &call);
    if (lua_pcall(lua, 1, 0, top + 1) != LUA_OK) {
        const bool refusal = lua_istable(lua, -1);
        const lua_Integer given = refusal ? gen_integer_field(lua, -1, "status") : 0;
        const char *message = refusal ? gen_text_field(lua, -1, "message", NULL) : lua_tostring(lua, -1);
        snprintf(err->message, sizeof err->message, "%s", message ? message : "a template failed");
        status = given ? (gen_status)given : GEN_FAILED;
    }
    lua_settop(lua, top);
    return status;
}

void gen_call_in(lua_State *lua, const char *module, const char *name, int count)
{
    lua_pushcfunction(lua, require_module);
    lua_pushstring(lua, module);
    lua_call(lua, 1, 1);
    if (name) {
        lua_getfield(lua, -1, name);
        lua_remove(lua, -2);
    }
    lua_insert(lua, -1 - count);
    lua_call(lua, count, 1);
}

void gen_call(lua_State *lua, const char *module, int count)
{
    gen_call_in(lua, module, NULL, count);
}

const char *gen_text_field(lua_State *lua, int index, const char *key, size_t *size)
{
    if (size) *size = 0;
    const char *text = lua_getfield(lua, index, key) == LUA_TSTRING ? lua_tolstring(lua, -1, size) : NULL;
    lua_pop(lua, 1);
    return text;
}

lua_Integer gen_integer_field(lua_State *lua, int index, const char *key)
{
    lua_getfield(lua, index, key);
    const lua_Integer value = lua_tointeger(lua, -1);
    lua_pop(lua, 1);
    return value;
}
