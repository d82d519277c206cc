/* Runs the speed model of templates/speed, and lends it a disassembler. */
#define _GNU_SOURCE
#include "cli/cli.h"
#include "cli/inspect/inspect.h"
#include "gen/json_table.h"

#include "bundle.h"
#include "host/host.h"

#include <json-c/json.h>
#include <lauxlib.h>
#include <libgen.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct request {
    const ws_bundle *bundle;
    json_object *description;
    const char *card, *tokens;
    ws_host_outcome listing; /* held here, since Lua may raise an error at any call */
} request;

/* LLVM's tools lie beside the clang that compiles for AMD, which Debian links to. */
static bool find_disassembler(const char *name, char path[WS_OS_PATH_MAX])
{
    if (strncmp(name, "llvm-", 5) != 0) return ws_host_find_program(name, path);
    char *clang = ws_host_find_clang(path, NULL) ? realpath(path, NULL) : NULL;
    if (!clang) return false;
    char *beside = gen_format("%s/%s", dirname(clang), name);
    const bool found = ws_host_find_program(beside, path);
    free(beside);
    free(clang);
    return found;
}

static gen_status list_object(request *r, wsb_span object, const char *name, const char *option,
                              gen_error *err)
{
    char program[WS_OS_PATH_MAX];
    if (!find_disassembler(name, program))
        return gen_fail(err, GEN_MISSING, "--card needs %s, which is missing: see docs/model.md", name);
    const ws_os_chunk input = {ws_bundle_at(r->bundle, object), object.count};
    ws_host_outcome_free(&r->listing);
    const int error =
        ws_host_run((const char *[]){program, option, "/dev/stdin", NULL}, &input, 1, &r->listing);
    if (error || r->listing.exit_status)
        return gen_fail(err, GEN_FAILED, "%s failed: %s", program, error ? strerror(error) : r->listing.log);
    return GEN_OK;
}

static int disassemble(lua_State *lua)
{
    request *r = lua_touserdata(lua, lua_upvalueindex(1));
    const wsb_kernel *kernels = ws_bundle_at(r->bundle, ws_bundle_header(r->bundle)->kernels);
    const wsb_build *builds = ws_bundle_at(r->bundle, kernels[luaL_checkinteger(lua, 1) - 1].builds);
    gen_error err;
    const gen_status status = list_object(r, builds[luaL_checkinteger(lua, 2) - 1].object,
                                          luaL_checkstring(lua, 3), luaL_checkstring(lua, 4), &err);
    if (status) return gen_refuse(lua, status, err.message);
    lua_pushstring(lua, r->listing.output);
    return 1;
}

/* The value on top of the stack. A table with a first item is a list. */
// NOLINTNEXTLINE(misc-no-recursion): the model's results are a few tables deep
static json_object *to_json(lua_State *lua)
{
    if (lua_isboolean(lua, -1)) return json_object_new_boolean(lua_toboolean(lua, -1));
    if (lua_type(lua, -1) == LUA_TSTRING) return json_object_new_string(lua_tostring(lua, -1));
    if (!lua_istable(lua, -1)) {
        const double number = lua_tonumber(lua, -1);
        return number == floor(number) ? json_object_new_int64((int64_t)number)
                                       : json_object_new_double(number);
    }
    const lua_Integer length = (lua_Integer)lua_rawlen(lua, -1);
    json_object *out = gen_allocated(length ? json_object_new_array() : json_object_new_object());
    for (lua_pushnil(lua); lua_next(lua, -2); lua_pop(lua, 1)) {
        if (length)
            json_object_array_put_idx(out, (size_t)lua_tointeger(lua, -2) - 1, to_json(lua));
        else
            json_object_object_add(out, lua_tostring(lua, -2), to_json(lua));
    }
    return out;
}

static int deliver(lua_State *lua)
{
    const request *r = lua_touserdata(lua, lua_upvalueindex(1));
    luaL_checkstack(lua, 64, NULL);
    json_object_object_add(r->description, "model", to_json(lua));
    return 0;
}

static int push_request(lua_State *lua, void *context)
{
    const request *r = context;
    gen_json_push(lua, r->description);
    lua_pushstring(lua, r->card);
    lua_pushstring(lua, r->tokens);
    lua_pushlightuserdata(lua, context);
    lua_pushcclosure(lua, disassemble, 1);
    lua_pushlightuserdata(lua, context);
    lua_pushcclosure(lua, deliver, 1);
    return 5;
}

gen_status inspect_model(const ws_bundle *bundle, json_object *description, const char *card,
                         const char *tokens, char **text, gen_error *err)
{
    request r = {bundle, description, card, tokens, {0}};
    const gen_status status = gen_run_module("speed", push_request, &r, text, err);
    ws_host_outcome_free(&r.listing);
    return status;
}
