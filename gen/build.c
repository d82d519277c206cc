/* A build, from start to end: generate, compile, and only then write, so that a failure leaves the previous
 * build whole. gen/lua/core/generate.lua and folder.lua describe the tables. */
#include "gen/compiler.h"
#include "gen/files.h"
#include "gen/folder.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* The stack of `run_build`. */
enum { PRODUCT = 1, FOLDER, JOBS };

typedef struct build {
    const gen_spec *spec;
    const gen_build_options *options;
    gen_build_report report;
    gen_job *jobs;
    size_t job_count;
    int lock;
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
                                 .failed_path = gen_text_field(lua, -2, "failed_path", NULL),
                                 .mark = gen_text_field(lua, -2, "mark", NULL)};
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
        lua_pushlstring(lua, job->object, job->object_size);
        lua_pushstring(lua, job->log);
        gen_call(lua, "core.objects", 3);
        lua_pop(lua, 1);
    }
}

static void run_build(lua_State *lua, void *context)
{
    build *run = context;
    gen_push_spec(lua);
    if (!run->options->targets && !gen_spec_target(run->spec, 0))
        fprintf(stderr, "%s: no targets are given, so the bundle holds sources alone, as with --target jit\n",
                gen_text_field(lua, -1, "path", NULL));
    push_options(lua, run);
    gen_call(lua, "core.generate", 2);
    gen_push_folder(lua, run->options->folder);
    lua_pushvalue(lua, PRODUCT);
    lua_pushvalue(lua, FOLDER);
    gen_call_in(lua, "core.folder", "jobs", 2);

    compile(lua, run);
    take_objects(lua, run);

    /* Another spec may be on its way into the same folder, as under `make -j`. */
    gen_error err;
    gen_raise_if(lua, gen_make_folder(run->options->folder, &err), &err);
    run->lock = gen_lock_folder(run->options->folder);
    lua_pushvalue(lua, PRODUCT);
    gen_push_folder(lua, run->options->folder);
    gen_push_bundle(lua, PRODUCT);
    run->report.bundle_bytes = lua_rawlen(lua, -1);
    gen_call_in(lua, "core.folder", "files", 3);
    gen_write_folder(lua, run->options->folder);
    lua_getfield(lua, PRODUCT, "kernels");
    run->report.kernels = lua_rawlen(lua, -1);
}

gen_status gen_build(gen_spec *spec, const gen_build_options *options, gen_build_report *report,
                     gen_error *err)
{
    build run = {.spec = spec, .options = options, .lock = -1};
    const gen_status status = gen_protect(spec->lua, run_build, &run, err);
    if (run.lock >= 0) close(run.lock);
    for (size_t i = 0; i < run.job_count; i++) {
        free(run.jobs[i].object);
        free(run.jobs[i].log);
    }
    free(run.jobs);
    if (report) *report = run.report;
    return status;
}
