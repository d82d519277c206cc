/* A JSON file as plain Lua tables. */
#ifndef GEN_JSON_TABLE_H
#define GEN_JSON_TABLE_H

#include "gen/status.h"

#include <stddef.h>

struct json_object;
struct lua_State;

/* Takes a BOM, and the bare Infinity and NaN that Python writes. The caller puts `out`. */
gen_status gen_json_read(const char *path, struct json_object **out, gen_error *err);
/* The same for text in memory, with no BOM and a NUL after it. `path` names it in messages. */
gen_status gen_json_parse(const char *path, const char *text, size_t size, size_t max_values,
                          struct json_object **out, gen_error *err);

/* A null is left out of an object, and is false in a list. May raise a Lua error. */
void gen_json_push(struct lua_State *lua, struct json_object *value);

#endif
