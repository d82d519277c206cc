#include "cli/bench/bench.h"

#include "cli/bench/workload.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { MEASURE_US = 100000 };

typedef struct table {
    const bench_session *session;
    bench_counts counts;
    const char *bundle, *kernel;
    int name_width;
    FILE *out;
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

static void write_row(const table *t, const bench_signature *signature, int64_t tokens, double us)
{
    cli_progress_clear();
    fprintf(t->out, "%-*s %8" PRId64 " %12.2f", t->name_width, t->kernel, tokens, us);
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
        if (!status) write_row(t, &workload.signature, batch.tokens, us);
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
        ws_error err;
        const ws_status timed = bench_in_child(time_kernel, t, &err);
        if (!timed) continue;
        fprintf(errors, "%s: %s\n", t->kernel, err.message);
        status = timed == WS_UNAVAILABLE ? GEN_MISSING : GEN_FAILED;
    }
    return status;
}

int bench_write_table(const bench_session *session, bench_counts counts, FILE *out, FILE *errors)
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
    const int status = time_kernels(&t, errors);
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
    if (!status) status = bench_write_table(&session, counts, stdout, stderr);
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
