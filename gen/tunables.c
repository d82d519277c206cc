/* Carries tunables from Lua to C, and choices back. */
#include "gen/host.h"

#include <string.h>

/* The stack of `list_tunables`. What KEPT holds lives as long as the spec. */
enum { KEPT = 1, TUNABLES };

typedef struct query {
    const char *kernel, *target;
    const gen_tunable **tunables;
    size_t *count;
} query;

void gen_push_choices(lua_State *lua, const gen_choice *choices, size_t count)
{
    lua_newtable(lua);
    for (const gen_choice *choice = choices; count--; choice++) {
        lua_newtable(lua);
        for (size_t i = 0; i < choice->count; i++) {
            lua_pushinteger(lua, choice->values[i]);
            lua_setfield(lua, -2, choice->keys[i]);
        }
        lua_setfield(lua, -2, choice->tunable);
    }
}

/* Zeroed records, one for each item of the list on top of the stack. */
static void *new_records(lua_State *lua, size_t record_size, size_t *count)
{
    *count = lua_rawlen(lua, -1);
    void *records = memset(lua_newuserdatauv(lua, *count * record_size, 0), 0, *count * record_size);
    luaL_ref(lua, KEPT);
    return records;
}

/* The candidate on top of the stack is a list of { key, value }. */
static void read_candidate(lua_State *lua, gen_choice *choice)
{
    choice->count = lua_rawlen(lua, -1);
    if (choice->count > GEN_MAX_KEYS) luaL_error(lua, "a candidate of %s has too many keys", choice->tunable);
    for (size_t i = 0; i < choice->count; i++) {
        lua_rawgeti(lua, -1, (lua_Integer)i + 1);
        choice->keys[i] = gen_text_field(lua, -1, "key", NULL);
        choice->values[i] = gen_integer_field(lua, -1, "value");
        lua_pop(lua, 1);
    }
}

static void read_tunable(lua_State *lua, gen_tunable *tunable)
{
    tunable->name = gen_text_field(lua, -1, "name", NULL);
    lua_getfield(lua, -1, "tokens");
    int64_t *tokens = new_records(lua, sizeof *tokens, &tunable->token_count);
    for (size_t i = 0; i < tunable->token_count; i++) {
        lua_rawgeti(lua, -1, (lua_Integer)i + 1);
        tokens[i] = lua_tointeger(lua, -1);
        lua_pop(lua, 1);
    }
    lua_getfield(lua, -2, "candidates");
    gen_choice *candidates = new_records(lua, sizeof *candidates, &tunable->candidate_count);
    for (size_t i = 0; i < tunable->candidate_count; i++) {
        lua_rawgeti(lua, -1, (lua_Integer)i + 1);
        candidates[i].tunable = tunable->name;
        read_candidate(lua, &candidates[i]);
        lua_pop(lua, 1);
    }
    lua_pop(lua, 2);
    tunable->tokens = tokens;
    tunable->candidates = candidates;
}

static void list_tunables(lua_State *lua, void *context)
{
    const query *asked = context;
    luaL_getsubtable(lua, LUA_REGISTRYINDEX, "kept");
    gen_push_spec(lua);
    lua_pushstring(lua, asked->kernel);
    lua_pushstring(lua, asked->target);
    gen_call(lua, "core.tunables", 3);
    lua_pushvalue(lua, TUNABLES);
    luaL_ref(lua, KEPT);

    size_t count;
    gen_tunable *tunables = new_records(lua, sizeof *tunables, &count);
    for (size_t i = 0; i < count; i++) {
        lua_rawgeti(lua, TUNABLES, (lua_Integer)i + 1);
        read_tunable(lua, &tunables[i]);
        lua_pop(lua, 1);
    }
    *asked->tunables = tunables;
    *asked->count = count;
}

gen_status gen_tunables(gen_spec *spec, const char *kernel, const char *target, const gen_tunable **tunables,
                        size_t *count, gen_error *err)
{
    *tunables = NULL;
    *count = 0;
    return gen_protect(spec->lua, list_tunables, &(query){kernel, target, tunables, count}, err);
}
