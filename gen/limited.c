/* A limit raises no Lua error, which `pcall` or a coroutine could catch. It jumps out of Lua altogether, and
 * the state is never used again. That loses nothing, since all that the state owns is memory, which is on a
 * list. */
#include "gen/limited.h"

#include <setjmp.h>
#include <stdlib.h>

enum { INSTRUCTIONS_PER_HOOK = 100, BYTES_PER_INSTRUCTION = 64 };

/* What lies before each of Lua's allocations. */
typedef struct block {
    _Alignas(max_align_t) struct block *previous;
    struct block *next;
} block;

typedef struct arena {
    gen_limited *run;
    block ring;
    size_t bytes;
    uint64_t instructions;
    jmp_buf way_out;
} arena;

static _Noreturn void cut_off(arena *memory, gen_ending ending)
{
    memory->run->ending = ending;
    longjmp(memory->way_out, 1);
}

static void *allocate(void *context, void *pointer, size_t old_size, size_t new_size)
{
    arena *memory = context;
    block *old = pointer ? (block *)pointer - 1 : NULL;
    if (old) memory->bytes -= old_size;
    if (new_size == 0) {
        if (old) old->previous->next = old->next, old->next->previous = old->previous;
        free(old);
        return NULL;
    }
    if (new_size > (memory->run->memory_mib << 20) - memory->bytes) cut_off(memory, GEN_PASSED_MEMORY_LIMIT);
    block *moved = realloc(old, sizeof *moved + new_size);
    if (!moved) cut_off(memory, GEN_SYSTEM_OUT_OF_MEMORY);
    if (!old) *moved = (block){&memory->ring, memory->ring.next};
    moved->previous->next = moved->next->previous = moved;
    memory->bytes += new_size;
    memory->instructions += new_size / BYTES_PER_INSTRUCTION;
    return moved + 1;
}

static void watch(lua_State *lua, lua_Debug *event)
{
    void *context;
    lua_getallocf(lua, &context);
    arena *memory = context;
    gen_limited *run = memory->run;
    if (event->event == LUA_HOOKCOUNT) memory->instructions += INSTRUCTIONS_PER_HOOK;
    /* Embedded files are named "@...", and the spec "=...". */
    if (event->event == LUA_HOOKLINE && lua_getinfo(lua, "S", event) && event->source[0] == '=')
        run->spec_line = event->currentline;
    if (run->instructions && memory->instructions > run->instructions)
        cut_off(memory, GEN_PASSED_INSTRUCTION_LIMIT);
}

static gen_status run_in(arena *memory, void (*body)(lua_State *lua, void *context), void *context,
                         gen_error *err)
{
    if (setjmp(memory->way_out)) return GEN_FAILED;
    lua_State *lua = lua_newstate(allocate, memory);
    const gen_status status = gen_host_prepare(lua, &memory->run->printer, err);
    if (status != GEN_OK) return status;
    if (memory->run->follows_spec)
        lua_sethook(lua, watch, LUA_MASKLINE | LUA_MASKCOUNT, INSTRUCTIONS_PER_HOOK);
    return gen_protect(lua, body, context, err);
}

gen_status gen_run_limited(gen_limited *run, void (*body)(lua_State *lua, void *context), void *context,
                           gen_error *err)
{
    arena memory = {.run = run, .ring = {&memory.ring, &memory.ring}};
    run->ending = GEN_FINISHED;
    run->spec_line = 1;
    const gen_status status = run_in(&memory, body, context, err);
    for (block *at = memory.ring.next, *next; at != &memory.ring; at = next) {
        next = at->next;
        free(at);
    }
    return status;
}
