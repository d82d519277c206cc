#include "gen/sandbox.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MEMORY_MIB = 256 };

static void evaluate(lua_State *lua, void *context)
{
    gen_spec_text *spec = context;
    lua_pushstring(lua, spec->path);
    lua_pushlstring(lua, spec->text, spec->size);
    gen_call(lua, "core.sandbox", 2);
    size_t size;
    const char *declared = lua_tolstring(lua, -1, &size);
    spec->declared = malloc(size + 1);
    if (spec->declared) memcpy(spec->declared, declared, size + 1);
}

gen_status gen_sandbox_run(gen_spec_text *spec, gen_limited *run, gen_error *err)
{
    spec->declared = NULL;
    run->memory_mib = MEMORY_MIB;
    run->follows_spec = true;
    const gen_status status = gen_run_limited(run, evaluate, spec, err);
    if (status == GEN_OK && !spec->declared) run->ending = GEN_SYSTEM_OUT_OF_MEMORY;

    char *message = err->message;
    const size_t room = sizeof err->message;
    const int line = run->spec_line;
    switch (run->ending) {
    case GEN_FINISHED:
        return status;
    case GEN_PASSED_MEMORY_LIMIT:
        snprintf(message, room, "%s:%d: the spec passed its memory limit of %d MiB", spec->path, line,
                 MEMORY_MIB);
        return GEN_BAD_INPUT;
    case GEN_PASSED_INSTRUCTION_LIMIT:
        snprintf(message, room,
                 "%s:%d: the spec passed its limit of %d million instructions; is this an endless loop?",
                 spec->path, line, (int)(run->instructions / 1000000));
        return GEN_BAD_INPUT;
    default:
        snprintf(message, room, "%s:%d: out of memory", spec->path, line);
        return GEN_FAILED;
    }
}

void gen_push_declared(lua_State *lua, const gen_spec_text *spec)
{
    lua_pushstring(lua, spec->path);
    lua_pushstring(lua, spec->name);
    lua_pushlstring(lua, spec->text, spec->size);
    lua_pushstring(lua, spec->declared);
    gen_call(lua, "core.spec", 4);
}
