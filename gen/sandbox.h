/* Runs a spec. gen/lua/core/sandbox.lua decides what it can see. Inside gen/ only. */
#ifndef GEN_SANDBOX_H
#define GEN_SANDBOX_H

#include "gen/limited.h"

enum { GEN_MAX_SPEC_BYTES = 4 << 20 };

typedef struct gen_spec_text {
    const char *path, *name; /* for messages, and for the bundle */
    const char *text;
    size_t size;
    char *declared; /* what running it gave, as Lua text */
} gen_spec_text;

/* Sets `spec->declared`, which the caller frees. The caller gives `run` its printer, and any limit on
 * instructions. Nothing that the spec does reaches another Lua state. */
gen_status gen_sandbox_run(gen_spec_text *spec, gen_limited *run, gen_error *err);

/* The same in a child process, which a limit on time ends even inside one of Lua's C functions. It is for
 * the command alone. */
gen_status gen_sandbox_run_apart(gen_spec_text *spec, gen_error *err);

/* Pushes the table of a spec that has run: see gen/lua/core/spec.lua. */
void gen_push_declared(lua_State *lua, const gen_spec_text *spec);

#endif
