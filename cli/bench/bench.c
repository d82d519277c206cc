#include "cli/bench/bench.h"

#include "cli/bench/workload.h"
#include "cli/inspect/inspect.h"

#include <inttypes.h>
#include <json-c/json.h>
#include <stdlib.h>
#include <string.h>

enum { MEASURE_US = 100000 };

typedef struct table {
    const bench_session *session;
    bench_counts counts;
    const char *bundle, *kernel;
    int name_width;
    FILE *out;
    json_object *model; /* or NULL */
    size_t kernel_index;
} table;

bench_counts bench_parse_counts(const cli_command *command, const char *text)
{
    bench_counts counts = {0};
    while (text) {
        if (counts.count == BENCH_MOST_COUNTS)
            cli_usage_error(command, "--tokens takes at most %d counts", BENCH_MOST_COUNTS);
        const int length = (int)strcspn(text, ",");
        char item[32];
        snprintf(item, sizeof item, "%.*s", length, text);
        counts.tokens[counts.count++] = cli_integer(command, "--tokens", item, 1, BENCH_MOST_TOKENS, 0);
        text = text[length] ? text + length + 1 : NULL;
    }
    return counts;
}

static double modelled_us(const table *t, size_t row)
{
    const json_object *kernel =
        json_object_array_get_idx(json_object_object_get(t->model, "kernels"), t->kernel_index);
    const json_object *call = json_object_array_get_idx(json_object_object_get(kernel, "calls"), row);
    return json_object_get_double(json_object_object_get(call, "us"));
}

static void write_row(const table *t, const bench_signature *signature, size_t row, double us)
{
    const int64_t tokens = t->counts.tokens[row];
    cli_progress_clear();
    fprintf(t->out, "%-*s %8" PRId64 " %12.2f", t->name_width, t->kernel, tokens, us);
    if (t->model) fprintf(t->out, " %12.2f", modelled_us(t, row));
    if (!t->session->simulated) {
        fprintf(t->out, " %9.1f", bench_least_bytes(signature, tokens) / us * 1e-3);
        if (signature->products_a_token > 0)
            fprintf(t->out, " %9.2f", 2 * signature->products_a_token * (double)tokens / us * 1e-6);
    }
    fputc('\n', t->out);
    fflush(t->out);
}

static ws_status time_kernel(void *context, ws_error *err)
{
    const table *t = context;
    cli_progress(t->kernel, 0, t->counts.count);
    bench_workload workload;
    ws_status status = bench_workload_open(t->session->device.name, t->bundle, t->kernel, &workload, err);
    for (size_t i = 0; i < t->counts.count && !status; i++) {
        cli_progress(t->kernel, i, t->counts.count);
        bench_batch batch;
        double us = 0;
        status = bench_batch_open(&workload, t->counts.tokens[i], &batch, err);
        if (!status) status = bench_batch_time(&batch, workload.kernel, MEASURE_US, &us, err);
        if (!status) write_row(t, &workload.signature, i, us);
        bench_batch_close(&batch);
    }
    bench_workload_close(&workload);
    return status;
}

static void write_heading(const table *t)
{
    const bench_session *session = t->session;
    if (session->simulated)
        fprintf(t->out, "%s: these are the simulator's times on the CPU, and no measure of a GPU\n",
                session->device.name);
    else
        fprintf(t->out, "%s, %s (%s%s): median time per call in a replayed graph\n", session->device.name,
                session->device.product, session->device.chip, session->known_chip ? "" : ", portable code");
    fprintf(t->out, "%-*s %8s %12s", t->name_width, "kernel", "tokens", "us");
    if (t->model) fprintf(t->out, " %12s", "modelled");
    fputs(session->simulated ? "\n" : "      GB/s   TFLOP/s\n", t->out);
}

static int time_kernels(table *t, FILE *errors)
{
    const gen_spec *spec = t->session->spec;
    for (size_t i = 0; (t->kernel = gen_spec_kernel(spec, i)); i++)
        if ((int)strlen(t->kernel) > t->name_width) t->name_width = (int)strlen(t->kernel);
    write_heading(t);

    int status = GEN_OK;
    for (size_t i = 0; (t->kernel = gen_spec_kernel(spec, i)); i++) {
        t->kernel_index = i;
        ws_error err;
        const ws_status timed = bench_in_child(time_kernel, t, &err);
        if (!timed) continue;
        fprintf(errors, "%s: %s\n", t->kernel, err.message);
        status = timed == WS_UNAVAILABLE ? GEN_MISSING : GEN_FAILED;
    }
    return status;
}

/* The model of the chip's usual card, or NULL. It says which card that is, or why there is none. */
static json_object *model_of(const table *t)
{
    char tokens[BENCH_MOST_COUNTS * sizeof "16777216,"], *end = tokens, *text = NULL;
    for (size_t i = 0; i < t->counts.count; i++)
        end += sprintf(end, "%s%" PRId64, i ? "," : "", t->counts.tokens[i]);
    ws_bundle *bundle = NULL;
    if (ws_bundle_open(t->bundle, &bundle, NULL)) return NULL;
    json_object *description = inspect_describe(bundle);
    gen_error err;
    const gen_status status =
        inspect_model(bundle, description, t->session->device.chip, tokens, &text, &err);
    json_object *model = json_object_get(json_object_object_get(description, "model"));
    const json_object *card = json_object_object_get(model, "card");
    fprintf(t->out, status ? "No modelled times: %s\n" : "The modelled times are for the %s\n",
            status ? err.message : json_object_get_string(json_object_object_get(card, "product")));
    free(text);
    json_object_put(description);
    ws_bundle_close(bundle);
    return model;
}

int bench_write_table(const bench_session *session, bench_counts counts, bool modelled, FILE *out,
                      FILE *errors)
{
    gen_build_options options = bench_session_build_options(session, session->folder);
    options.progress = cli_progress;
    gen_error err;
    const gen_status built = gen_build(session->spec, &options, NULL, &err);
    cli_progress_clear();
    if (built) {
        fprintf(errors, "%s\n", err.message);
        return (int)built;
    }
    if (!counts.count) counts = (bench_counts){{1, 8, 64, 512, 4096}, session->simulated ? 2 : 5};
    char *bundle = bench_session_bundle(session, session->folder);
    table t = {session, counts, bundle, .name_width = (int)strlen("kernel"), .out = out};
    if (modelled && !session->simulated) t.model = model_of(&t);
    const int status = time_kernels(&t, errors);
    json_object_put(t.model);
    free(bundle);
    return status;
}

static int run(int argc, char **argv)
{
    const char *device = NULL, *tokens = NULL, *tuning = NULL, *like = NULL;
    const cli_option options[] = {
        {"device", 'd', "D", BENCH_DEVICE_HELP, &device},
        {"tokens", 0, "A,B", BENCH_TOKENS_HELP, &tokens},
        {"tuning", 0, "FILE", "the tuning file (default: NAME.tuning.json beside the spec, if any)", &tuning},
        {"like", 0, "CHIP", CLI_LIKE_HELP, &like},
        {0}};
    const int first = cli_parse(&cli_bench, argc, argv, options);
    const bench_counts counts = bench_parse_counts(&cli_bench, tokens);

    bench_session session;
    gen_error err;
    int status = bench_session_open(argv[first], device, &session);
    session.like = like;
    if (!status) status = cli_check(gen_tuning_read(session.spec, tuning, &err), &err);
    if (!status) status = bench_write_table(&session, counts, false, stdout, stderr);
    bench_session_close(&session);
    return status;
}

const cli_command cli_bench = {
    .name = "bench",
    .usage = "SPEC [options]",
    .summary = "time a spec's kernels",
    .details = "Each time is the median of a call in a replayed graph, on random data. The weights rotate\n"
               "through more copies than a cache holds, as they do in a model.",
    .min_operands = 1,
    .max_operands = 1,
    .run = run,
};
