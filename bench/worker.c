/* Times bundles for suite.py, with the code of `wavesmith bench`, in one process that keeps the device open.
 *
 * It first prints the device, and then answers each line of its input with a line. All are JSON objects:
 *
 *   {"bundle": PATH, "reference": PATH, "tokens": N, "time": BOOL, "steps": BOOL}
 *   {"us", "bytes", "operations", "agrees", "worst", "rerouted", "steps": [[SYMBOL, US], ...]}
 *
 * Each bundle holds one kernel. After {"error": TEXT} it exits, since a fault spoils the device's context. */
#include "cli/bench/results.h"
#include "cli/bench/steps.h"
#include "gen/status.h"
#include "runtime/error.h"

#include <json-c/json.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MEASURE_US = 30000, STEP_US = 10000 };

/* What one request leaves for the next: the weights, and the reference's results at one token count. */
typedef struct state {
    const char *device;
    bench_workload workload;
    bench_batch batch;
    char *reference;
    bench_results expected;
} state;

static void put(json_object *answer, const char *key, json_object *value)
{
    json_object_object_add(answer, key, value);
}

static void send(json_object *answer)
{
    puts(json_object_to_json_string_ext(answer, JSON_C_TO_STRING_PLAIN));
    fflush(stdout);
    json_object_put(answer);
}

static void drop_batch(state *s)
{
    bench_results_free(&s->expected);
    bench_batch_close(&s->batch);
    free(s->reference);
    s->batch = (bench_batch){0};
    s->reference = NULL;
}

static ws_status has_held_signature(const state *s, const char *path, bool *same, ws_error *err)
{
    ws_bundle *bundle = NULL;
    bench_signature signature;
    ws_status status = ws_bundle_open(path, &bundle, err);
    if (!status) status = bench_signature_read(bundle, ws_bundle_kernel_name(bundle, 0), &signature, err);
    *same = !status && bench_signature_equal(&signature, &s->workload.signature);
    ws_bundle_close(bundle);
    return status;
}

static ws_status prepare(state *s, const char *reference, int64_t tokens, ws_error *err)
{
    if (s->reference && strcmp(s->reference, reference) == 0 && s->batch.tokens == tokens) return WS_OK;
    drop_batch(s);
    s->reference = gen_format("%s", reference);
    bool same = false;
    ws_status status = has_held_signature(s, reference, &same, err);
    if (!status && !same) {
        bench_workload_close(&s->workload);
        status = bench_workload_open(s->device, reference, NULL, &s->workload, err);
    }
    ws_kernel *kernel = NULL;
    if (!status) status = bench_batch_open(&s->workload, tokens, &s->batch, err);
    if (!status) status = bench_workload_load(&s->workload, reference, &kernel, err);
    if (!status) status = bench_results_get(&s->batch, kernel, &s->expected, err);
    ws_kernel_close(kernel);
    return status;
}

static ws_status add_difference(state *s, const ws_kernel *kernel, bool is_reference, json_object *answer,
                                ws_error *err)
{
    bench_results got = {0};
    const ws_status status = is_reference ? WS_OK : bench_results_get(&s->batch, kernel, &got, err);
    if (!status) {
        const bench_difference found =
            bench_results_compare(&s->batch, is_reference ? &s->expected : &got, &s->expected);
        put(answer, "agrees", json_object_new_boolean(found.agrees));
        put(answer, "worst", isfinite(found.worst) ? json_object_new_double(found.worst) : NULL);
        put(answer, "rerouted", json_object_new_int64(found.rerouted));
    }
    bench_results_free(&got);
    return status;
}

static ws_status add_time(state *s, const ws_kernel *kernel, json_object *answer, ws_error *err)
{
    const bench_signature *signature = &s->workload.signature;
    double us = 0;
    const ws_status status = bench_batch_time(&s->batch, kernel, MEASURE_US, &us, err);
    put(answer, "us", json_object_new_double(us));
    put(answer, "bytes", json_object_new_double(bench_least_bytes(signature, s->batch.tokens)));
    put(answer, "operations",
        json_object_new_double(2 * signature->products_a_token * (double)s->batch.tokens));
    return status;
}

static ws_status add_steps(state *s, const ws_kernel *kernel, json_object *answer, ws_error *err)
{
    bench_steps steps;
    const ws_status status = bench_batch_steps(&s->batch, kernel, STEP_US, &steps, err);
    json_object *list = json_object_new_array();
    put(answer, "steps", list);
    for (size_t i = 0; i < steps.count && !status; i++) {
        json_object *step = json_object_new_array();
        json_object_array_add(step, json_object_new_string(steps.symbols[i]));
        json_object_array_add(step, json_object_new_double(steps.us[i]));
        json_object_array_add(list, step);
    }
    return status;
}

static ws_status serve(state *s, const json_object *request, json_object *answer, ws_error *err)
{
    const char *bundle = json_object_get_string(json_object_object_get(request, "bundle"));
    const char *reference = json_object_get_string(json_object_object_get(request, "reference"));
    const int64_t tokens = json_object_get_int64(json_object_object_get(request, "tokens"));
    if (!bundle || !reference || tokens < 1)
        return ws_fail(err, WS_BAD_ARGUMENT, "a request needs a bundle, a reference and tokens");

    bool same = false;
    ws_kernel *kernel = NULL;
    ws_status status = prepare(s, reference, tokens, err);
    if (!status) status = has_held_signature(s, bundle, &same, err);
    if (!status && !same) status = ws_fail(err, WS_BAD_ARGUMENT, "its tensors are not the reference's");
    if (!status) status = bench_workload_load(&s->workload, bundle, &kernel, err);
    if (!status) status = add_difference(s, kernel, strcmp(bundle, reference) == 0, answer, err);
    if (!status && json_object_get_boolean(json_object_object_get(request, "time")))
        status = add_time(s, kernel, answer, err);
    if (!status && json_object_get_boolean(json_object_object_get(request, "steps")))
        status = add_steps(s, kernel, answer, err);
    ws_kernel_close(kernel);
    return status;
}

static ws_status serve_all(const ws_device_info *device, ws_error *err)
{
    json_object *greeting = json_object_new_object();
    put(greeting, "name", json_object_new_string(device->name));
    put(greeting, "chip", json_object_new_string(device->chip));
    put(greeting, "product", json_object_new_string(device->product));
    send(greeting);

    state s = {.device = device->name};
    ws_status status = WS_OK;
    char *line = NULL;
    for (size_t capacity = 0; !status && getline(&line, &capacity, stdin) > 0;) {
        json_object *request = json_tokener_parse(line), *answer = json_object_new_object();
        status = serve(&s, request, answer, err);
        if (!status) send(json_object_get(answer));
        json_object_put(answer);
        json_object_put(request);
    }
    free(line);
    drop_batch(&s);
    bench_workload_close(&s.workload);
    return status;
}

int main(int argc, char **argv)
{
    /* This handle keeps the driver's context alive from one workload to the next. */
    timer clock;
    ws_error err;
    ws_status status = timer_open(argc > 1 ? argv[1] : NULL, &clock, &err);
    if (!status) status = serve_all(&clock.info, &err);
    if (status) {
        json_object *answer = json_object_new_object();
        put(answer, "error", json_object_new_string(err.message));
        send(answer);
    }
    timer_close(&clock);
    return status != WS_OK;
}
