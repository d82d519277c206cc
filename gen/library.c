/* ws_generate: runs the spec in one Lua state, and generates its sources in another. */
#include "gen/sandbox.h"
#include "gen/wavesmith_gen.h"

#include "error.h"
#include "os.h"
#include "sized.h"

#include <stdlib.h>
#include <string.h>

enum { SPEC_INSTRUCTIONS = 50 * 1000 * 1000, GENERATING_MIB = 1024 };

typedef struct generation {
    ws_generate_options options;
    gen_spec_text spec;
    ws_device_info device;
    /* The caller's callback runs in the caller's locale, so warnings wait here, with a NUL after each. */
    char *warnings;
    size_t warning_bytes;
    ws_bundle **out;
    ws_status opened;
    ws_error *err;
} generation;

static void keep_warning(void *context, const char *line)
{
    generation *run = context;
    const size_t size = strlen(line) + 1;
    char *longer = run->options.warn ? realloc(run->warnings, run->warning_bytes + size) : NULL;
    if (!longer) return;
    memcpy(longer + run->warning_bytes, line, size);
    run->warnings = longer;
    run->warning_bytes += size;
}

static void push_options(lua_State *lua, const generation *run)
{
    lua_newtable(lua);
    lua_pushstring(lua, run->options.targets);
    lua_setfield(lua, -2, "targets");
    lua_pushstring(lua, run->options.like);
    lua_setfield(lua, -2, "like");
    if (!run->options.device) return;
    lua_pushstring(lua, run->device.chip);
    lua_setfield(lua, -2, "chip");
    lua_pushinteger(lua, run->device.wave);
    lua_setfield(lua, -2, "wave");
}

static void make_bundle(lua_State *lua, void *context)
{
    generation *run = context;
    gen_push_declared(lua, &run->spec);
    push_options(lua, run);
    gen_call(lua, "core.generate", 2);
    gen_push_bundle(lua, -1);
    run->opened = ws_bundle_open_memory(lua_tostring(lua, -1), lua_rawlen(lua, -1), run->out, run->err);
}

static ws_status generate(generation *run)
{
    gen_error why;
    const gen_printer printer = {keep_warning, run};
    gen_limited lua = {.instructions = SPEC_INSTRUCTIONS, .printer = printer};
    gen_status status = gen_sandbox_run(&run->spec, &lua, &why);
    if (status == GEN_OK) {
        lua = (gen_limited){.memory_mib = GENERATING_MIB, .printer = printer};
        status = gen_run_limited(&lua, make_bundle, run, &why);
    }
    free(run->spec.declared);

    if (status == GEN_OK) return run->opened;
    if (status == GEN_BAD_INPUT) return ws_fail(run->err, WS_BAD_ARGUMENT, "%s", why.message);
    if (lua.ending == GEN_PASSED_MEMORY_LIMIT)
        return ws_fail(
            run->err, WS_BAD_ARGUMENT,
            "%s: its sources pass the memory limit of %d MiB; make fewer kernels or targets in a call",
            run->spec.path, GENERATING_MIB);
    if (lua.ending == GEN_SYSTEM_OUT_OF_MEMORY) return ws_fail(run->err, WS_NO_MEMORY, "out of memory");
    return ws_fail(run->err, WS_COMPILE_FAILED, "%s", why.message);
}

static ws_status take_options(generation *run, const ws_generate_options *options)
{
    const ws_status status = ws_sized_check(options, sizeof *options, "ws_generate_options", run->err);
    if (status != WS_OK) return status;
    run->options = *options;
    if (options->name) run->spec.path = run->spec.name = options->name;
    if (options->device && options->targets)
        return ws_fail(run->err, WS_BAD_ARGUMENT, "the options give both a device and targets; give one");
    run->device.size = sizeof run->device;
    return options->device ? ws_device_describe(options->device, &run->device, run->err) : WS_OK;
}

ws_status ws_generate(const char *spec, const ws_generate_options *options, ws_bundle **out, ws_error *err)
{
    if (out) *out = NULL;
    if (!spec || !out)
        return ws_fail(err, WS_BAD_ARGUMENT, "ws_generate: `%s` is NULL", spec ? "out" : "spec");
    generation run = {.spec = {"spec", "spec", spec, strlen(spec), NULL}, .out = out, .err = err};
    ws_status status = options ? take_options(&run, options) : WS_OK;
    if (status != WS_OK) return status;
    if (run.spec.size > GEN_MAX_SPEC_BYTES)
        return ws_fail(err, WS_BAD_ARGUMENT, "%s: the text is above the limit of %d bytes", run.spec.path,
                       GEN_MAX_SPEC_BYTES);

    /* Lua prints and reads numbers, sorts text and matches letters as the locale says. */
    ws_os_locale locale;
    if (!ws_os_locale_enter(&locale)) return ws_fail(err, WS_NO_MEMORY, "out of memory");
    status = generate(&run);
    ws_os_locale_leave(&locale);

    for (size_t at = 0; at < run.warning_bytes; at += strlen(run.warnings + at) + 1)
        run.options.warn(run.options.warn_context, run.warnings + at);
    free(run.warnings);
    return status;
}
