/* A JSON file as plain Lua tables. */
#ifndef GEN_JSON_TABLE_H
#define GEN_JSON_TABLE_H

#include "gen/status.h"

struct json_object;
struct lua_State;

/* Takes a BOM, and the bare Infinity and NaN that Python writes. The caller puts `out`. */
gen_status gen_json_read(const char *path, struct json_object **out, gen_error *err);

/* A null is left out of an object, and is false in a list. May raise a Lua error. */
void gen_json_push(struct lua_State *lua, struct json_object *value);

#endif
