#include "gen/import_lua.h"

#include <lauxlib.h>
#include <regex.h>

static int free_regex(lua_State *lua)
{
    regfree(lua_touserdata(lua, 1));
    return 0;
}

static int matches(lua_State *lua)
{
    const regex_t *regex = lua_touserdata(lua, lua_upvalueindex(1));
    lua_pushboolean(lua, regexec(regex, luaL_checkstring(lua, 1), 0, NULL, 0) == 0);
    return 1;
}

int import_regex(lua_State *lua)
{
    const char *text = luaL_checkstring(lua, 1);
    regex_t *regex = lua_newuserdatauv(lua, sizeof *regex, 0);
    lua_createtable(lua, 0, 1);
    lua_pushcfunction(lua, free_regex);
    lua_setfield(lua, -2, "__gc");
    if (regcomp(regex, text, REG_EXTENDED | REG_NOSUB) != 0) return 0;
    lua_setmetatable(lua, -2);
    lua_pushcclosure(lua, matches, 1);
    return 1;
}
