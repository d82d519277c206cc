/* A build, from start to end: generate, write the sources, compile, and write the bundle last, so that a
 * failure leaves the previous one whole. gen/lua/core/generate.lua describes the tables. */
#include "gen/compiler.h"
#include "gen/files.h"
#include "gen/host.h"

#include <stdlib.h>

/* The stack of `run_build`. */
enum { PRODUCT = 1, JOBS };

typedef struct build {
    const gen_build_options *options;
    gen_build_report report;
    gen_job *jobs;
    size_t job_count;
} build;

static void push_options(lua_State *lua, const build *run)
{
    const gen_build_options *options = run->options;
    lua_newtable(lua);
    lua_pushstring(lua, options->targets);
    lua_setfield(lua, -2, "targets");
    lua_pushstring(lua, options->like);
    lua_setfield(lua, -2, "like");
    lua_pushstring(lua, options->kernel);
    lua_setfield(lua, -2, "kernel");
    lua_pushstring(lua, options->choose);
    lua_setfield(lua, -2, "choose");
    lua_pushboolean(lua, options->sources_only);
    lua_setfield(lua, -2, "sources_only");
    lua_pushboolean(lua, options->bundle_only);
    lua_setfield(lua, -2, "bundle_only");
    lua_pushboolean(lua, options->embed);
    lua_setfield(lua, -2, "embed");
    gen_push_choices(lua, options->choices, options->choice_count);
    lua_setfield(lua, -2, "choices");
}

/* Writes and pops the list of { path, text } on top of the stack. */
static void write_files(lua_State *lua, const build *run)
{
    for (lua_Integer i = 1; lua_rawgeti(lua, -1, i) != LUA_TNIL; i++) {
        size_t size;
        const char *text = gen_text_field(lua, -1, "text", &size);
        const char *path = gen_text_field(lua, -1, "path", NULL);
        gen_error err;
        gen_raise_if(lua, gen_write_in(run->options->folder, path, text, size, &err), &err);
        lua_pop(lua, 1);
    }
    lua_pop(lua, 2);
}

static void compile(lua_State *lua, build *run)
{
    run->job_count = lua_rawlen(lua, JOBS);
    run->jobs = gen_allocated(calloc(run->job_count + 1, sizeof *run->jobs));
    for (size_t i = 0; i < run->job_count; i++) {
        lua_rawgeti(lua, JOBS, (lua_Integer)i + 1);
        lua_getfield(lua, -1, "nvidia");
        run->jobs[i] = (gen_job){.nvidia = lua_toboolean(lua, -1),
                                 .chip = gen_text_field(lua, -2, "chip", NULL),
                                 .flags = gen_text_field(lua, -2, "flags", NULL),
                                 .source = gen_text_field(lua, -2, "source", NULL),
                                 .source_path = gen_text_field(lua, -2, "source_path", NULL),
                                 .object_path = gen_text_field(lua, -2, "object_path", NULL),
                                 .stamp_path = gen_text_field(lua, -2, "stamp_path", NULL)};
        lua_pop(lua, 2);
    }
    gen_error err;
    gen_raise_if(lua, gen_compile_jobs(run->jobs, run->job_count, run->options, &run->report, &err), &err);
}

static void take_objects(lua_State *lua, const build *run)
{
    for (size_t i = 0; i < run->job_count; i++) {
        const gen_job *job = &run->jobs[i];
        lua_rawgeti(lua, JOBS, (lua_Integer)i + 1);
        gen_push_elf(lua, lua_pushlstring(lua, job->object, job->object_size), job->object_size);
        lua_pushstring(lua, job->log);
        gen_call(lua, "core.objects", 4);
        lua_pop(lua, 1);
    }
}

static void run_build(lua_State *lua, void *context)
{
    build *run = context;
    gen_push_spec(lua);
    push_options(lua, run);
    gen_call(lua, "core.generate", 2);
    lua_getfield(lua, PRODUCT, "jobs");
    lua_getfield(lua, PRODUCT, "kernels");
    run->report.kernels = lua_rawlen(lua, -1);
    lua_getfield(lua, PRODUCT, "files");
    write_files(lua, run);

    compile(lua, run);
    take_objects(lua, run);

    lua_pushvalue(lua, PRODUCT);
    gen_push_bundle(lua, PRODUCT);
    run->report.bundle_bytes = lua_rawlen(lua, -1);
    gen_call(lua, "core.publish", 2);
    write_files(lua, run);
}

gen_status gen_build(gen_spec *spec, const gen_build_options *options, gen_build_report *report,
                     gen_error *err)
{
    build run = {.options = options};
    const gen_status status = gen_protect(spec->lua, run_build, &run, err);
    for (size_t i = 0; i < run.job_count; i++) {
        free(run.jobs[i].object);
        free(run.jobs[i].log);
    }
    free(run.jobs);
    if (report) *report = run.report;
    return status;
}
