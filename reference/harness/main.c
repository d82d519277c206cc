/* A generated test's command line and its report. */
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "internal.h"

enum { EXIT_TEST_FAILED = 1, EXIT_BAD_INPUT = 2, EXIT_MISSING = 3, EXIT_BROKEN = 4 };

typedef struct options {
    int portable, full;
    const char *bundle, *device;
} options;

static bool parse(options *o, int argc, char **argv)
{
    const struct option flags[] = {
        {"portable", no_argument, &o->portable, 1}, {"full", no_argument, &o->full, 1}, {0}};
    int found;
    while ((found = getopt_long(argc, argv, "", flags, NULL)) == 0) continue;
    if (found != -1 || optind >= argc || optind + 2 < argc) return false;
    o->bundle = argv[optind];
    o->device = argv[optind + 1];
    return true;
}

typedef struct program {
    const wsr_test *test;
    options options;
    wsr_session session;
    ws_kernel *kernel; /* as a user loads it */
    int passed, failed;
} program;

static ws_status load(const program *p, const char *variant, ws_kernel **kernel, ws_error *err)
{
    const ws_load_options how = {.size = sizeof how, .portable = p->options.portable, .variant = variant};
    return ws_kernel_load(p->session.bundle, p->session.device, p->test->kernel, &how, kernel, err);
}

static ws_status open_program(program *p, ws_error *err)
{
    wsr_session *s = &p->session;
    ws_status status = ws_bundle_open(p->options.bundle, &s->bundle, err);
    if (status == WS_OK) status = wsr_sample_describe(&s->sample, p->test, s->bundle, err);
    if (status == WS_OK) status = ws_device_open(p->options.device, &s->device, err);
    if (status == WS_OK) status = load(p, NULL, &p->kernel, err);
    return status;
}

static void close_buffers(wsr_session *s)
{
    for (int i = 0; i < WSR_MAX_TENSORS; i++) wsr_buffer_close(&s->buffers[i]);
}

static void close_program(program *p)
{
    close_buffers(&p->session);
    wsr_sample_free(&p->session.sample);
    ws_kernel_close(p->kernel);
    ws_device_close(p->session.device);
    ws_bundle_close(p->session.bundle);
}

static bool simulated(const program *p)
{
    return p->options.device && strncmp(p->options.device, "sim:", 4) == 0;
}

static void report(const char *verdict, const program *p, const wsr_run *run, const char *detail)
{
    static const char *const layouts[] = {"packed", "aligned", "odd strides"};
    static const char *const inputs[WSR_INPUT_KINDS] = {"", ", outliers in x",
                                                        ", outliers in the intermediate", ", small values"};
    const wsr_case *c = run->c;
    const wsr_sample *sample = &p->session.sample;
    printf("%-4s %s %s: ", verdict, p->test->kernel, c->variant);
    if (run->calls > 0 && run->tokens < c->tokens) printf("%lld of ", (long long)run->tokens);
    printf("%lld token%s", (long long)c->tokens, c->tokens == 1 ? "" : "s");
    if (run->tokens > 0 && sample->ends_only)
        printf(", %d of %lld experts", WSR_END_EXPERTS, (long long)sample->experts);
    printf(", %s%s", layouts[c->layout], inputs[c->inputs]);
    if (c->beta != 0) printf(", beta %g", c->beta);
    if (run->tokens > 0 && run->first_expert != 0) printf(", first_expert %d", run->first_expert);
    printf("%s%s\n", *detail ? ": " : "", detail);
    /* A kernel that ends the process must not take the earlier lines with it. */
    (void)fflush(stdout);
}

static bool run_in_variant(program *p, const wsr_run *run, double *error, ws_error *err)
{
    wsr_session *s = &p->session;
    const wsr_case *c = run->c;
    if (run->tokens > 0 && (s->sample.rows == 0 || s->sample.inputs != c->inputs)) {
        close_buffers(s);
        wsr_sample_fill(&s->sample, c->inputs, wsr_plan_rows(&s->sample, c->inputs, simulated(p)));
    }
    s->random = (uint64_t)(c - p->test->cases);
    ws_kernel *named = NULL;
    const bool by_name = run->variant && (c->by_name || run->tokens < c->tokens);
    const bool right = (!by_name || load(p, c->variant, &named, err) == WS_OK) &&
                       wsr_run_case(s, by_name ? named : p->kernel, run, error, err);
    ws_kernel_close(named);
    return right;
}

static void run_and_report(program *p, const wsr_run *run)
{
    ws_error detail = {""};
    double error = 0;
    const bool right = run_in_variant(p, run, &error, &detail);
    const bool part = run->tokens < run->c->tokens || (run->tokens > 0 && p->session.sample.ends_only);
    if (right && error > 0) (void)snprintf(detail.message, sizeof detail.message, "error %.2g", error);
    report(!right ? "FAIL" : part ? "part" : "ok", p, run, detail.message);
    p->passed += right;
    p->failed += !right;
}

static void fail_unless_run(program *p, const wsr_run *runs, const wsr_variant *variant)
{
    for (size_t i = 0; i < p->test->case_count; i++)
        if (runs[i].variant == variant && runs[i].calls > 0) return;
    printf("FAIL %s %s: the variant did not run\n", p->test->kernel, variant->name);
    p->failed++;
}

static int run_cases(program *p)
{
    const wsr_test *test = p->test;
    printf("variants");
    for (size_t i = 0; i < test->variant_count; i++) printf(" %s", test->variants[i].name);
    printf("\n");
    (void)fflush(stdout);

    wsr_run *runs = wsr_allocate((int64_t)test->case_count, sizeof *runs);
    wsr_plan_runs(&p->session.sample, simulated(p) && !p->options.full, runs);
    for (size_t i = 0; i < test->case_count; i++) {
        if (runs[i].calls > 0)
            run_and_report(p, &runs[i]);
        else
            report("skip", p, &runs[i], "above the simulator's budget, which --full lifts");
    }
    for (size_t i = 0; i < test->variant_count; i++) fail_unless_run(p, runs, &test->variants[i]);
    free(runs);
    printf("%d passed, %d failed\n", p->passed, p->failed);
    return p->failed ? EXIT_TEST_FAILED : EXIT_SUCCESS;
}

static int complain(ws_status status, const ws_error *err)
{
    (void)fprintf(stderr, "%s\n", err->message);
    if (status == WS_BAD_ARGUMENT || status == WS_BAD_BUNDLE) return EXIT_BAD_INPUT;
    return status == WS_UNAVAILABLE ? EXIT_MISSING : EXIT_BROKEN;
}

int wsr_main(const wsr_test *test, int argc, char **argv)
{
    program p = {.test = test};
    if (!parse(&p.options, argc, argv)) {
        (void)fprintf(stderr, "usage: %s [--portable] [--full] BUNDLE [DEVICE]\n", argv[0]);
        return EXIT_BAD_INPUT;
    }
    ws_error err;
    const ws_status status = open_program(&p, &err);
    const int exit_status = status == WS_OK ? run_cases(&p) : complain(status, &err);
    close_program(&p);
    return exit_status;
}
