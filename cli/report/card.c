#include "cli/report/card.h"

#include "cli/bench/timer.h"
#include "runtime/device.h"

#include <lauxlib.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MOST_PROBES = 48, MOST_LANES = 64, LANE_WORDS = 8, HANG_SECONDS = 120 };
/* Beyond the largest cache. */
enum { COPY_BYTES = 512 << 20, COPIES = 8 };

typedef struct probes {
    const char *chip;
    char *source, *flags, *symbols[MOST_PROBES];
    size_t count;
    uint32_t wave;
} probes;

/* It lies in shared memory, so that it outlives a fault. */
typedef struct probe_run {
    const probes *list;
    const char *device;
    const char *running; /* the probe that has started and not ended */
    uint32_t words[MOST_PROBES][MOST_LANES * LANE_WORDS];
} probe_run;

static int describe(lua_State *lua)
{
    probes *list = lua_touserdata(lua, lua_upvalueindex(1));
    luaL_argcheck(lua, lua_gettop(lua) - 2 <= MOST_PROBES, 3, "too many probes");
    list->flags = gen_format("%s", lua_tostring(lua, 1));
    list->wave = (uint32_t)lua_tointeger(lua, 2);
    for (int i = 3; i <= lua_gettop(lua); i++)
        list->symbols[list->count++] = gen_format("%s", lua_tostring(lua, i));
    return 0;
}

static int push_chip(lua_State *lua, void *context)
{
    lua_pushstring(lua, ((probes *)context)->chip);
    lua_pushlightuserdata(lua, context);
    lua_pushcclosure(lua, describe, 1);
    return 2;
}

static ws_status run_loaded(probe_run *run, ws_device *device, void *module, ws_error *err)
{
    const probes *list = run->list;
    const size_t bytes = sizeof *run->words;
    void *out = NULL, *params[] = {(void *)&out};
    ws_status status = ws_alloc(device, bytes, &out, err);
    for (size_t i = 0; i < list->count && !status; i++) {
        run->running = list->symbols[i];
        ws_dispatch dispatch = {.grid = {1, 1, 1}, .block = list->wave, .params = params};
        status = ws_copy(device, out, run->words[i], bytes, WS_TO_DEVICE, err);
        if (!status)
            status =
                device->backend->function(device->state, module, run->running, 0, &dispatch.function, err);
        if (!status) status = device->backend->launch(device->state, &dispatch, err);
        if (!status) status = ws_copy(device, run->words[i], out, bytes, WS_TO_HOST, err);
    }
    ws_free(device, out);
    return status;
}

static ws_status run_probes(void *context, ws_error *err)
{
    probe_run *run = context;
    const probes *list = run->list;
    const ws_compile_job job = {list->source, list->flags, list->chip, (const char *const *)list->symbols,
                                list->count};
    ws_device *device = NULL;
    void *image = NULL, *module = NULL;
    size_t size = 0;
    alarm(HANG_SECONDS);
    ws_status status = ws_device_open(run->device, &device, err);
    if (!status) status = device->backend->compile(device->state, &job, &image, &size, err);
    if (!status) status = device->backend->load(device->state, image, size, list->wave, &module, err);
    if (!status) status = run_loaded(run, device, module, err);
    if (module) device->backend->unload(device->state, module);
    free(image);
    ws_device_close(device);
    return status;
}

static int write_differences(const probe_run *card, const probe_run *sim, FILE *out)
{
    const probes *list = card->list;
    int status = GEN_OK;
    for (size_t i = 0; i < list->count; i++) {
        size_t at = 0;
        const size_t words = (size_t)list->wave * LANE_WORDS;
        while (at < words && card->words[i][at] == sim->words[i][at]) at++;
        if (at == words) {
            fprintf(out, "ok   %s\n", list->symbols[i]);
            continue;
        }
        fprintf(out, "FAIL %s: lane %zu has 0x%08x in word %zu, and sim has 0x%08x\n", list->symbols[i],
                at / LANE_WORDS, card->words[i][at], at % LANE_WORDS, sim->words[i][at]);
        status = GEN_TEST_FAILED;
    }
    return status;
}

static int compare_runs(const probes *list, const char *device, FILE *out)
{
    char *simulated = gen_format("sim:%s", list->chip);
    probe_run *runs = bench_shared_new(2 * sizeof *runs);
    ws_status status = WS_OK;
    for (size_t i = 0; i < 2 && !status; i++) {
        runs[i].list = list;
        runs[i].device = i ? simulated : device;
        ws_error err;
        status = bench_in_child(run_probes, &runs[i], &err);
        if (status)
            fprintf(out, "FAIL %s on %s: %s\n", runs[i].running ? runs[i].running : "to compile",
                    runs[i].device, err.message);
    }
    const int result = status ? GEN_FAILED : write_differences(&runs[0], &runs[1], out);
    bench_shared_free(runs, 2 * sizeof *runs);
    free(simulated);
    return result;
}

int report_instructions(const bench_session *session, FILE *out, size_t *count)
{
    probes list = {.chip = session->device.chip};
    gen_error err;
    int status = gen_run_module("probes", push_chip, &list, &list.source, &err);
    if (status) fprintf(out, "%s\n", err.message);
    if (!status && list.count) status = compare_runs(&list, session->device.name, out);
    *count = list.count;
    for (size_t i = 0; i < list.count; i++) free(list.symbols[i]);
    free(list.flags);
    free(list.source);
    return status;
}

typedef struct copy_run {
    const char *device;
    double seconds; /* of the quickest copy */
} copy_run;

static ws_status time_copies(void *context, ws_error *err)
{
    copy_run *run = context;
    timer clock;
    void *data = NULL;
    ws_status status = timer_open(run->device, &clock, err);
    if (!status) status = ws_alloc(clock.device, 2 * (size_t)COPY_BYTES, &data, err);
    for (int i = 0; i < COPIES && !status; i++) {
        const double start = timer_now();
        status = timer_driver_repeat(clock.device, data, COPY_BYTES, 2 * (size_t)COPY_BYTES, err);
        if (!status) status = ws_sync(clock.device, NULL, err);
        run->seconds = fmin(run->seconds, timer_now() - start);
    }
    ws_free(clock.device, data);
    timer_close(&clock);
    return status;
}

ws_status report_copy_speed(const bench_session *session, double *gbps, ws_error *err)
{
    copy_run *run = bench_shared_new(sizeof *run);
    *run = (copy_run){session->device.name, INFINITY};
    const ws_status status = bench_in_child(time_copies, run, err);
    *gbps = 2.0 * COPY_BYTES / run->seconds * 1e-9;
    bench_shared_free(run, sizeof *run);
    return status;
}
