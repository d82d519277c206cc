/* Chooses the devices, builds the spec for them, and finds the generated test of each kernel. */
#include "cli/test/test.h"

#include <lua.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct plan {
    gen_spec *spec;
    const cli_test_options *options;
    ws_device *device; /* NULL: a simulator for each target */
    ws_device_info info;
    char *targets, *folder, *bundle;
    cli_test_program *programs;
    size_t count;
} plan;

static gen_status runtime_failed(ws_status status, const ws_error *from, gen_error *err)
{
    const gen_status other = status == WS_UNAVAILABLE ? GEN_MISSING : GEN_FAILED;
    return gen_fail(err, status == WS_BAD_ARGUMENT ? GEN_BAD_INPUT : other, "%s", from->message);
}

static int push_targets(lua_State *lua, void *context)
{
    const plan *p = context;
    lua_pushstring(lua, p->options->targets);
    lua_newtable(lua);
    for (size_t i = 0; gen_spec_target(p->spec, i); i++) {
        lua_pushstring(lua, gen_spec_target(p->spec, i));
        lua_rawseti(lua, -2, (lua_Integer)i + 1);
    }
    lua_pushboolean(lua, p->options->portable);
    return 3;
}

static gen_status choose_simulators(plan *p, gen_error *err)
{
    const gen_status status = gen_run_module("testing.simulated", push_targets, p, &p->targets, err);
    if (status != GEN_OK) return status;
    if (!*p->targets)
        return gen_fail(err, GEN_MISSING, "there is no GPU, and sim cannot run %s", p->options->targets);
    if (p->options->out) (void)fprintf(p->options->out, "no GPU found: simulating %s\n", p->targets);
    return GEN_OK;
}

static gen_status choose_targets(plan *p, gen_error *err)
{
    ws_error why;
    ws_status status = ws_device_open(p->options->device, &p->device, &why);
    if (status == WS_UNAVAILABLE && !p->options->device) return choose_simulators(p, err);
    if (status == WS_OK) status = ws_device_describe(p->device, &p->info, &why);
    if (status != WS_OK) return runtime_failed(status, &why, err);

    const bool own = !p->options->portable && gen_is_target(p->spec, p->info.chip);
    p->targets = gen_format("%s", p->options->targets ? p->options->targets : own ? p->info.chip : "jit");
    return GEN_OK;
}

static bool simulated(const plan *p)
{
    return !p->device || strncmp(p->info.name, "sim:", 4) == 0;
}

static gen_status build(plan *p, gen_error *err)
{
    const gen_status status = gen_temporary_folder(&p->folder, err);
    if (status != GEN_OK) return status;
    p->bundle = gen_format("%s/%s.wsb", p->folder, gen_spec_name(p->spec));
    const gen_build_options options = {
        .folder = p->folder,
        .targets = p->targets,
        .like = p->options->like,
        .kernel = p->options->kernel,
        .choices = p->options->choices,
        .choice_count = p->options->choice_count,
        .sources_only = simulated(p),
        .jobs = p->options->jobs,
        .progress = cli_progress,
    };
    return gen_build(p->spec, &options, NULL, err);
}

static char *source_for(const plan *p, const char *target, const char *kernel)
{
    return gen_format("%s/%s/%s_test.c", p->folder, target, kernel);
}

static void add_program(plan *p, const char *kernel, char *device, char *source)
{
    p->programs = gen_allocated(realloc(p->programs, (p->count + 1) * sizeof *p->programs));
    p->programs[p->count++] = (cli_test_program){kernel, device, source};
}

/* Where the chip has no build of its own, only the runtime knows which it takes. */
static gen_status loaded_source(const plan *p, const char *name, char **source, gen_error *err)
{
    const ws_load_options options = {.size = sizeof options, .portable = p->options->portable};
    ws_kernel_info info = {.size = sizeof info};
    ws_bundle *bundle = NULL;
    ws_kernel *kernel = NULL;
    ws_error why;
    ws_status status = ws_bundle_open(p->bundle, &bundle, &why);
    if (status == WS_OK) status = ws_kernel_load(bundle, p->device, name, &options, &kernel, &why);
    if (status == WS_OK) status = ws_kernel_describe(kernel, &info, &why);
    if (status == WS_OK) *source = source_for(p, info.target, name);
    ws_kernel_close(kernel);
    ws_bundle_close(bundle);
    return status == WS_OK ? GEN_OK : runtime_failed(status, &why, err);
}

static gen_status add_for_device(plan *p, const char *kernel, gen_error *err)
{
    char *source = source_for(p, p->info.chip, kernel);
    if (p->options->portable || access(source, F_OK) != 0) {
        free(source);
        const gen_status status = loaded_source(p, kernel, &source, err);
        if (status != GEN_OK) return status;
    }
    add_program(p, kernel, gen_format("%s", p->info.name), source);
    return GEN_OK;
}

static void add_for_simulators(plan *p, const char *kernel)
{
    char *names = gen_format("%s", p->targets), *rest = NULL;
    for (const char *target = strtok_r(names, ",", &rest); target; target = strtok_r(NULL, ",", &rest))
        add_program(p, kernel, gen_format("sim:%s", target), source_for(p, target, kernel));
    free(names);
}

static gen_status list_programs(plan *p, gen_error *err)
{
    gen_status status = GEN_OK;
    const char *kernel;
    for (size_t i = 0; status == GEN_OK && (kernel = gen_spec_kernel(p->spec, i)); i++) {
        if (p->options->kernel && strcmp(kernel, p->options->kernel) != 0) continue;
        if (p->device)
            status = add_for_device(p, kernel, err);
        else
            add_for_simulators(p, kernel);
    }
    return status;
}

gen_status cli_test_spec(gen_spec *spec, const cli_test_options *options, cli_test_counts *counts,
                         gen_error *err)
{
    plan p = {spec, options, .info.size = sizeof p.info};
    *counts = (cli_test_counts){0};
    gen_status status = choose_targets(&p, err);
    if (status == GEN_OK) status = build(&p, err);
    if (status == GEN_OK) status = list_programs(&p, err);

    /* One layer's weights may fill a card. */
    cli_test_options running = *options;
    if (!simulated(&p) && running.jobs == 0) running.jobs = 1;
    ws_device_close(p.device);
    if (status == GEN_OK) status = cli_test_run(p.programs, p.count, p.bundle, &running, counts, err);

    for (size_t i = 0; i < p.count; i++) {
        free(p.programs[i].device);
        free(p.programs[i].source);
    }
    gen_remove_folder(p.folder);
    free(p.programs);
    free(p.bundle);
    free(p.folder);
    free(p.targets);
    return status;
}
