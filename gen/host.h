/* The Lua state that runs templates/. Inside gen/ only. */
#ifndef GEN_HOST_H
#define GEN_HOST_H

#include "gen/gen.h"

#include <lauxlib.h>
#include <lua.h>

struct gen_spec {
    lua_State *lua;
    char *name, *tuning_path;
    struct json_object *unwritten_tuning; /* a list of a tuning file's entries, or NULL */
};

/* Where Lua's `print` sends each line. */
typedef struct gen_printer {
    void (*print)(void *context, const char *line);
    void *context;
} gen_printer;

/* Gives a new state `require`, `render` and `print`, and no access to files or processes. */
gen_status gen_host_prepare(lua_State *lua, gen_printer *printer, gen_error *err);

/* For the command alone: a prepared state, and its printer. */
gen_status gen_host_open(lua_State **lua, gen_error *err);
void gen_print_to_stderr(void *context, const char *line);

/* Runs `body` protected, on an empty stack. It must own no memory while it may raise an error. */
gen_status gen_protect(lua_State *lua, void (*body)(lua_State *lua, void *context), void *context,
                       gen_error *err);

/* Calls what `require(module)` gives with the `count` values on top of the stack, which one result replaces.
 */
void gen_call(lua_State *lua, const char *module, int count);
/* The same for the function `name` of a module that is a table. */
void gen_call_in(lua_State *lua, const char *module, const char *name, int count);

/* Raises the error unless `status` is GEN_OK. */
void gen_raise_if(lua_State *lua, gen_status status, const gen_error *err);

/* A field of the table at `index`. The text lives as long as the table holds it, and is NULL if there is
 * none. */
const char *gen_text_field(lua_State *lua, int index, const char *key, size_t *size);
lua_Integer gen_integer_field(lua_State *lua, int index, const char *key);

/* Pushes the table of the open spec: see gen/lua/core/spec.lua. */
void gen_push_spec(lua_State *lua);

/* An embedded file, or NULL. `name` is its path under templates/ or gen/lua/, and `path` gets the whole. */
const char *gen_template_text(const char *name, const char **path);
/* Lua's `render(name, env)`. */
int gen_render(lua_State *lua);

/* Pushes { TUNABLE = { key = value } }. */
void gen_push_choices(lua_State *lua, const gen_choice *choices, size_t count);

/* Pushes the bytes of a bundle, given the table at `index`: see gen/lua/core/generate.lua. */
void gen_push_bundle(lua_State *lua, int index);

#endif
