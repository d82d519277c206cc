/* The command's Lua states, which have no limits and print to standard error. */
#include "gen/host.h"

#include <stdio.h>

void gen_print_to_stderr(void *context, const char *line)
{
    (void)context;
    fprintf(stderr, "%s\n", line);
}

gen_status gen_host_open(lua_State **lua, gen_error *err)
{
    static gen_printer printer = {.print = gen_print_to_stderr};
    *lua = gen_allocated(luaL_newstate());
    const gen_status status = gen_host_prepare(*lua, &printer, err);
    if (status != GEN_OK) {
        lua_close(*lua);
        *lua = NULL;
    }
    return status;
}

typedef struct module_run {
    const char *module;
    int (*push)(lua_State *lua, void *context);
    void *context;
    char **text;
} module_run;

static void run_module(lua_State *lua, void *context)
{
    const module_run *run = context;
    gen_call(lua, run->module, run->push(lua, run->context));
    if (!lua_isstring(lua, -1)) luaL_error(lua, "%s returned no text", run->module);
    *run->text = gen_format("%s", lua_tostring(lua, -1));
}

gen_status gen_run_module(const char *module, int (*push)(lua_State *lua, void *context), void *context,
                          char **text, gen_error *err)
{
    *text = NULL;
    lua_State *lua;
    gen_status status = gen_host_open(&lua, err);
    if (status != GEN_OK) return status;
    status = gen_protect(lua, run_module, &(module_run){module, push, context, text}, err);
    lua_close(lua);
    return status;
}
