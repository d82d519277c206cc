/* Compiles generated tests and runs them. */
#include "cli/test/test.h"

#include "host/host.h"

#include <libgen.h>
#include <stdlib.h>
#include <string.h>

/* A sanitized reference library links only with the compiler and the flag that built it. */
#ifndef TEST_COMPILER
#define TEST_COMPILER "cc"
#endif

static const char *const compiler[] = {TEST_COMPILER};

typedef struct tests {
    const cli_test_program *programs;
    size_t count, finished;
    const char *bundle;
    const cli_test_options *options;
    char *reference, *runtime, *header;
    const char *libraries, *includes;
    cli_test_counts *counts;
    gen_status status;
    gen_error *err;
} tests;

static gen_status compile(const tests *t, const char *source, const char *program)
{
    const char *const argv[] = {TEST_COMPILER, "-std=c11",   "-I",       t->includes, source,   "-o",
                                program,       t->reference, t->runtime, "-Xlinker",  "-rpath", "-Xlinker",
                                t->libraries,  "-pthread",   "-lm",      NULL};
    ws_host_outcome outcome;
    const int problem = ws_host_run(argv, NULL, 0, &outcome);
    const bool compiled = !problem && outcome.exit_status == 0;
    if (!compiled)
        cli_fail(GEN_FAILED, "%s failed:\n%s", argv[0], problem ? ws_os_error_text(problem) : outcome.log);
    ws_host_outcome_free(&outcome);
    return compiled ? GEN_OK : GEN_FAILED;
}

static int compile_and_run(void *context, size_t index)
{
    const tests *t = context;
    const cli_test_program *test = &t->programs[index];
    char *program = gen_format("%s.%zu.out", test->source, index);
    const char *argv[6] = {program}, **next = argv + 1;
    if (t->options->portable) *next++ = "--portable";
    if (t->options->full) *next++ = "--full";
    *next++ = t->bundle;
    *next = test->device;
    const gen_status status = compile(t, test->source, program);
    const int exit_status = status == GEN_OK ? gen_exec(argv) : (int)status;
    free(program);
    return exit_status;
}

static bool tally(void *context, size_t index, const gen_outcome *outcome)
{
    tests *t = context;
    const cli_test_program *test = &t->programs[index];
    if (outcome->exit_status >= GEN_BAD_INPUT && outcome->exit_status <= GEN_FAILED) {
        t->status = gen_fail(t->err, (gen_status)outcome->exit_status, "%s on %s: %.*s", test->kernel,
                             test->device, (int)outcome->output_size - 1, outcome->output);
        return false;
    }
    cli_progress_clear();
    cli_test_count(test, outcome, t->options, t->counts);
    cli_progress("testing", ++t->finished, t->count);
    return true;
}

static gen_status find_installed(const char *relative, char **path, gen_error *err)
{
    *path = cli_installed_path(relative);
    return *path
               ? GEN_OK
               : gen_fail(err, GEN_MISSING, "the tests need %s, which is not beside this program", relative);
}

static gen_status find_tools(tests *t)
{
    char path[WS_OS_PATH_MAX];
    if (!ws_host_find_program(compiler[0], path))
        return gen_fail(t->err, GEN_MISSING, "the tests need a C compiler, and %s is not on PATH",
                        compiler[0]);
    gen_status status = find_installed("lib/libwavesmith_reference.a", &t->reference, t->err);
    if (status == GEN_OK) status = find_installed("lib/libwavesmith.so", &t->runtime, t->err);
    if (status == GEN_OK) status = find_installed("include/wavesmith.h", &t->header, t->err);
    return status;
}

gen_status cli_test_run(const cli_test_program *programs, size_t count, const char *bundle,
                        const cli_test_options *options, cli_test_counts *counts, gen_error *err)
{
    tests t = {programs, count, 0, bundle, options, .counts = counts, .err = err};
    *counts = (cli_test_counts){0};
    gen_status status = find_tools(&t);
    if (status == GEN_OK) {
        char *runtime = gen_format("%s", t.runtime);
        t.libraries = dirname(runtime);
        t.includes = dirname(t.header);
        if (options->out) (void)fflush(options->out);
        cli_progress("testing", 0, count);
        status = gen_run_batch(&(gen_batch){count, options->jobs, compile_and_run, tally, &t}, err);
        free(runtime);
    }
    free(t.reference);
    free(t.runtime);
    free(t.header);
    if (status == GEN_OK) status = t.status;
    return status == GEN_OK && counts->failed ? GEN_TEST_FAILED : status;
}
