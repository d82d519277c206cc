/* A signal handler cannot walk a folder, so a second process, the sweeper, does. It waits on a pipe for a
 * byte, or for the end of the pipe if the program was killed or crashed. */
#define _GNU_SOURCE
#include "gen/interrupts.h"

#include "gen/files.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum { SWEEPS = 20 };

static const int interrupts[] = {SIGINT, SIGTERM, SIGHUP, SIGPIPE};

static pid_t program, sweeper;
static int to_sweeper = -1;
static atomic_bool held;
static atomic_int waiting_signal;

static _Noreturn void sweep(int from_program, const char *folder)
{
    char byte;
    TEMP_FAILURE_RETRY(read(from_program, &byte, 1));
    /* A compiler that has not ended yet may add a file during a sweep. */
    for (int i = 0; i < SWEEPS && access(folder, F_OK) == 0; i++) gen_remove_folder(folder);
    _exit(0);
}

/* Safe in a signal handler. Children inherit the handlers, and must leave the folder alone. */
static void wait_for_sweep(void)
{
    if (getpid() != program || sweeper <= 0) return;
    signal(SIGPIPE, SIG_IGN);
    if (write(to_sweeper, "", 1) == 1) TEMP_FAILURE_RETRY(waitpid(sweeper, NULL, 0));
}

static void on_interrupt(int number)
{
    if (held) {
        waiting_signal = number;
        return;
    }
    wait_for_sweep();
    signal(number, SIG_DFL);
    raise(number);
}

static void start_sweeper(const char *folder)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0) return;
    sweeper = fork();
    if (sweeper == 0) {
        /* A signal to the program's whole group must not reach it. */
        setpgid(0, 0);
        close(ends[1]);
        sweep(ends[0], folder);
    }
    if (sweeper > 0) setpgid(sweeper, sweeper);
    close(ends[0]);
    to_sweeper = ends[1];
}

void gen_catch_interrupts(void)
{
    program = getpid();
    gen_hold_interrupts();
    for (size_t i = 0; i < sizeof interrupts / sizeof interrupts[0]; i++) {
        /* nohup, and a shell's background jobs, ask for some to be ignored. */
        struct sigaction before;
        sigaction(interrupts[i], NULL, &before);
        if (before.sa_handler != SIG_IGN)
            sigaction(interrupts[i], &(struct sigaction){.sa_handler = on_interrupt, .sa_flags = SA_RESTART},
                      NULL);
    }

    /* Not every command needs the folder. One that does fails later, and says why. */
    char *folder;
    gen_error ignored;
    if (gen_temporary_folder(&folder, &ignored) == GEN_OK) {
        start_sweeper(folder);
        if (sweeper > 0)
            setenv("TMPDIR", folder, 1);
        else
            gen_remove_folder(folder);
        atexit(wait_for_sweep);
        free(folder);
    }
    gen_release_interrupts();
}

void gen_hold_interrupts(void)
{
    held = true;
}

void gen_release_interrupts(void)
{
    held = false;
    if (waiting_signal) on_interrupt(waiting_signal);
}
