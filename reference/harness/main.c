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

static ws_status open_session(wsr_session *s, const wsr_test *test, const options *o, ws_error *err)
{
    const ws_load_options load = {.size = sizeof load, .portable = o->portable};
    ws_status status = ws_bundle_open(o->bundle, &s->bundle, err);
    if (status == WS_OK) status = wsr_sample_describe(&s->sample, test, s->bundle, err);
    if (status == WS_OK) status = ws_device_open(o->device, &s->device, err);
    if (status == WS_OK) status = ws_kernel_load(s->bundle, s->device, test->kernel, &load, &s->kernel, err);
    return status;
}

static void close_session(wsr_session *s)
{
    for (int i = 0; i < WSR_MAX_TENSORS; i++) wsr_buffer_close(&s->buffers[i]);
    wsr_sample_free(&s->sample);
    ws_kernel_close(s->kernel);
    ws_device_close(s->device);
    ws_bundle_close(s->bundle);
}

static void report(const char *verdict, const wsr_test *test, const wsr_case *c, const char *detail)
{
    static const char *const layouts[] = {"packed", "aligned", "odd strides"};
    printf("%-4s %s %s: %lld token%s, %s", verdict, test->kernel, c->variant, (long long)c->tokens,
           c->tokens == 1 ? "" : "s", layouts[c->layout]);
    if (c->beta != 0) printf(", beta %g", c->beta);
    if (c->first_expert != 0) printf(", first_expert %d", c->first_expert);
    printf("%s%s\n", *detail ? ": " : "", detail);
    /* A kernel that ends the process must not take the earlier lines with it. */
    (void)fflush(stdout);
}

static bool run_and_report(wsr_session *s, const wsr_case *c, int64_t calls)
{
    ws_error detail = {""};
    double error;
    s->random = (uint64_t)(c - s->sample.test->cases);
    const bool right = wsr_run_case(s, c, calls, &error, &detail);
    if (right && error > 0) (void)snprintf(detail.message, sizeof detail.message, "error %.2g", error);
    report(right ? "ok" : "FAIL", s->sample.test, c, detail.message);
    return right;
}

static int run_cases(wsr_session *s, const options *o)
{
    const wsr_test *test = s->sample.test;
    const bool simulated = o->device && strncmp(o->device, "sim:", 4) == 0;
    int64_t *calls = wsr_allocate((int64_t)test->case_count, sizeof *calls);
    wsr_plan_calls(&s->sample, simulated && !o->full, calls);
    int passed = 0, failed = 0;
    for (size_t i = 0; i < test->case_count; i++) {
        const wsr_case *c = &test->cases[i];
        if (calls[i] > 0 && c->tokens > 0 && s->sample.rows == 0)
            wsr_sample_fill(&s->sample, wsr_plan_rows(&s->sample, simulated));
        if (calls[i] == 0)
            report("skip", test, c, "above the simulator's budget, which --full lifts");
        else if (run_and_report(s, c, calls[i]))
            passed++;
        else
            failed++;
    }
    free(calls);
    printf("%d passed, %d failed\n", passed, failed);
    return failed ? EXIT_TEST_FAILED : EXIT_SUCCESS;
}

static int complain(ws_status status, const ws_error *err)
{
    (void)fprintf(stderr, "%s\n", err->message);
    if (status == WS_BAD_ARGUMENT || status == WS_BAD_BUNDLE) return EXIT_BAD_INPUT;
    return status == WS_UNAVAILABLE ? EXIT_MISSING : EXIT_BROKEN;
}

int wsr_main(const wsr_test *test, int argc, char **argv)
{
    options o = {0};
    if (!parse(&o, argc, argv)) {
        (void)fprintf(stderr, "usage: %s [--portable] [--full] BUNDLE [DEVICE]\n", argv[0]);
        return EXIT_BAD_INPUT;
    }
    wsr_session session = {0};
    ws_error err;
    const ws_status status = open_session(&session, test, &o, &err);
    const int exit_status = status == WS_OK ? run_cases(&session, &o) : complain(status, &err);
    close_session(&session);
    return exit_status;
}
