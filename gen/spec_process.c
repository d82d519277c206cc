/* Bounds a spec's time. It runs in a child process, which a timer simply ends, however long the C function
 * that it is in. The child writes what the spec prints, a NUL, and then its result or its error. */
#define _GNU_SOURCE
#include "gen/process.h"
#include "gen/sandbox.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <unistd.h>

enum { CPU_SECONDS = 2, OUT_OF_TIME = 10 };

typedef struct spec_process {
    gen_spec_text *spec;
    gen_status status;
    gen_error *err;
} spec_process;

/* The child's, where its signal handler finds the line. */
static gen_limited child_run = {.printer = {.print = gen_print_to_stderr}};

/* The result is the line's number. */
static void on_timer(int signal)
{
    (void)signal;
    char digits[16];
    size_t first = sizeof digits;
    for (int line = child_run.spec_line; line > 0; line /= 10) digits[--first] = (char)('0' + line % 10);
    digits[--first] = '\0';
    _exit(write(STDOUT_FILENO, digits + first, sizeof digits - first) > 0 ? OUT_OF_TIME : GEN_FAILED);
}

static int run_child(void *context, size_t index)
{
    (void)index;
    const spec_process *process = context;
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    signal(SIGPROF, on_timer);
    setitimer(ITIMER_PROF, &(struct itimerval){.it_value = {.tv_sec = CPU_SECONDS}}, NULL);

    const gen_status status = gen_sandbox_run(process->spec, &child_run, process->err);
    signal(SIGPROF, SIG_IGN);
    printf("%c%s", '\0', status == GEN_OK ? process->spec->declared : process->err->message);
    return (int)status;
}

static gen_status read_result(const spec_process *process, int exit_status, const char *result)
{
    switch (exit_status) {
    case GEN_OK:
        process->spec->declared = gen_format("%s", result);
        return GEN_OK;
    case OUT_OF_TIME:
        return gen_fail(process->err, GEN_BAD_INPUT,
                        "%s:%s: the spec ran past its time limit of %d seconds; is this an endless loop?",
                        process->spec->path, result, CPU_SECONDS);
    default:
        return gen_fail(process->err, exit_status == GEN_BAD_INPUT ? GEN_BAD_INPUT : GEN_FAILED, "%s",
                        result);
    }
}

static bool child_ended(void *context, size_t index, const gen_outcome *outcome)
{
    (void)index;
    spec_process *process = context;
    const size_t printed = strlen(outcome->output);
    fputs(outcome->output, stderr);
    if (outcome->signal || printed == outcome->output_size)
        process->status =
            gen_fail(process->err, GEN_FAILED, "%s: the process that ran the spec ended with status %d",
                     process->spec->path, outcome->exit_status);
    else
        process->status = read_result(process, outcome->exit_status, outcome->output + printed + 1);
    return true;
}

gen_status gen_sandbox_run_apart(gen_spec_text *spec, gen_error *err)
{
    spec->declared = NULL;
    spec_process process = {spec, GEN_OK, err};
    const gen_status status = gen_run_batch(&(gen_batch){1, 1, run_child, child_ended, &process}, err);
    return status != GEN_OK ? status : process.status;
}
