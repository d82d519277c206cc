/* Bounds a spec's time and memory. It runs in a child process, which a limit simply ends: no `pcall`,
 * coroutine or long C function can outlast that, and nothing that the spec does reaches the parent's state.
 * gen/lua/core/sandbox.lua decides what the spec can see.
 *
 * The child writes what the spec prints, a NUL, and then its result or its error. */
#define _GNU_SOURCE
#include "gen/host.h"
#include "gen/process.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <unistd.h>

enum { CPU_SECONDS = 2, MEMORY_MIB = 256, OUT_OF_TIME = 10, OUT_OF_MEMORY = 11 };

typedef struct sandbox {
    lua_State *lua;
    const char *path, *text;
    size_t size;
    char **declared;
    gen_status status;
    gen_error *err;
} sandbox;

/* The child's: the signal handler cannot ask Lua. */
static volatile sig_atomic_t spec_line = 1;

static void note_line(lua_State *lua, lua_Debug *event)
{
    /* Embedded templates are named "@...", and the spec "=...". */
    if (lua_getinfo(lua, "S", event) && event->source[0] == '=') spec_line = event->currentline;
}

/* Safe in a signal handler. The result is the line's number. */
static _Noreturn void stop(int reason)
{
    char digits[16];
    size_t first = sizeof digits;
    for (int line = spec_line; line > 0; line /= 10) digits[--first] = (char)('0' + line % 10);
    digits[--first] = '\0';
    _exit(write(STDOUT_FILENO, digits + first, sizeof digits - first) > 0 ? reason : GEN_FAILED);
}

static void on_timer(int signal)
{
    (void)signal;
    stop(OUT_OF_TIME);
}

static void *limited_allocator(void *context, void *block, size_t old_size, size_t new_size)
{
    size_t *used = context;
    if (block) *used -= old_size;
    if (new_size == 0) {
        free(block);
        return NULL;
    }
    if (new_size > ((size_t)MEMORY_MIB << 20) - *used) stop(OUT_OF_MEMORY);
    *used += new_size;
    void *moved = realloc(block, new_size);
    if (!moved) stop(OUT_OF_MEMORY);
    return moved;
}

static void set_limits(lua_State *lua)
{
    static size_t used;
    used = (size_t)lua_gc(lua, LUA_GCCOUNT) * 1024 + (size_t)lua_gc(lua, LUA_GCCOUNTB);
    lua_setallocf(lua, limited_allocator, &used);
    lua_sethook(lua, note_line, LUA_MASKLINE, 0);

    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    signal(SIGPROF, on_timer);
    setitimer(ITIMER_PROF, &(struct itimerval){.it_value = {.tv_sec = CPU_SECONDS}}, NULL);
}

static void evaluate(lua_State *lua, void *context)
{
    const sandbox *box = context;
    lua_pushstring(lua, box->path);
    lua_pushlstring(lua, box->text, box->size);
    gen_call(lua, "core.sandbox", 2);
    printf("%c%s", '\0', lua_tostring(lua, -1));
}

static int run_child(void *context, size_t index)
{
    (void)index;
    sandbox *box = context;
    set_limits(box->lua);
    const gen_status status = gen_protect(box->lua, evaluate, box, box->err);
    if (status != GEN_OK) printf("%c%s", '\0', box->err->message);
    return (int)status;
}

static gen_status read_result(const sandbox *box, int exit_status, const char *result)
{
    switch (exit_status) {
    case GEN_OK:
        *box->declared = gen_format("%s", result);
        return GEN_OK;
    case OUT_OF_TIME:
        return gen_fail(box->err, GEN_BAD_INPUT,
                        "%s:%s: the spec ran past its time limit of %d seconds; is this an endless loop?",
                        box->path, result, CPU_SECONDS);
    case OUT_OF_MEMORY:
        return gen_fail(box->err, GEN_BAD_INPUT, "%s:%s: the spec passed its memory limit of %d MiB",
                        box->path, result, MEMORY_MIB);
    default:
        return gen_fail(box->err, exit_status == GEN_BAD_INPUT ? GEN_BAD_INPUT : GEN_FAILED, "%s", result);
    }
}

static bool child_ended(void *context, size_t index, const gen_outcome *outcome)
{
    (void)index;
    sandbox *box = context;
    const size_t printed = strlen(outcome->output);
    fputs(outcome->output, stderr);
    if (outcome->signal || printed == outcome->output_size)
        box->status = gen_fail(box->err, GEN_FAILED, "%s: the process that ran the spec ended with status %d",
                               box->path, outcome->exit_status);
    else
        box->status = read_result(box, outcome->exit_status, outcome->output + printed + 1);
    return true;
}

gen_status gen_sandbox_run(lua_State *lua, const char *path, const char *text, size_t size, char **declared,
                           gen_error *err)
{
    *declared = NULL;
    sandbox box = {lua, path, text, size, declared, GEN_OK, err};
    const gen_status status = gen_run_batch(&(gen_batch){1, 1, run_child, child_ended, &box}, err);
    return status != GEN_OK ? status : box.status;
}
