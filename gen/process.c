#define _GNU_SOURCE
#include "gen/process.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

typedef struct child {
    pid_t pid;
    size_t index;
    gen_outcome outcome;
} child;

int gen_processors(void)
{
    cpu_set_t set;
    return sched_getaffinity(0, sizeof set, &set) == 0 ? CPU_COUNT(&set) : 1;
}

int gen_exec(const char *const *argv)
{
    execvp(argv[0], (char *const *)argv);
    fprintf(stderr, "%s: cannot run: %s\n", argv[0], strerror(errno));
    return 127;
}

/* Returns the pipe that carries the child's output, or -1. */
static int start(const gen_batch *batch, size_t index, child *out)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0) return -1;
    fflush(NULL);
    const pid_t pid = fork();
    if (pid == 0) {
        /* Nobody would read its result. */
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        dup2(ends[1], STDOUT_FILENO);
        dup2(ends[1], STDERR_FILENO);
        close(ends[0]);
        close(ends[1]);
        const int status = batch->work(batch->context, index);
        fflush(stdout);
        _exit(status);
    }
    close(ends[1]);
    if (pid < 0) {
        close(ends[0]);
        return -1;
    }
    *out = (child){.pid = pid, .index = index};
    return ends[0];
}

/* False at the end of the output. */
static bool read_some(int pipe, gen_outcome *outcome)
{
    enum { CHUNK = 1 << 16 };
    outcome->output = gen_allocated(realloc(outcome->output, outcome->output_size + CHUNK + 1));
    const ssize_t got = TEMP_FAILURE_RETRY(read(pipe, outcome->output + outcome->output_size, CHUNK));
    if (got > 0) outcome->output_size += (size_t)got;
    outcome->output[outcome->output_size] = '\0';
    return got > 0;
}

static bool finish(const gen_batch *batch, child *ended)
{
    int status = 0;
    TEMP_FAILURE_RETRY(waitpid(ended->pid, &status, 0));
    ended->outcome.signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    ended->outcome.exit_status = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
    const bool go_on = batch->done(batch->context, ended->index, &ended->outcome);
    free(ended->outcome.output);
    return go_on;
}

gen_status gen_run_batch(const gen_batch *batch, gen_error *err)
{
    const size_t slots = (size_t)(batch->parallel > 0 ? batch->parallel : gen_processors());
    child *children = gen_allocated(calloc(slots, sizeof *children));
    struct pollfd *pipes = gen_allocated(calloc(slots, sizeof *pipes));
    gen_status status = GEN_OK;
    size_t next = 0, running = 0;
    while (next < batch->count || running) {
        if (next < batch->count && running < slots) {
            pipes[running] = (struct pollfd){.fd = start(batch, next, &children[running]), .events = POLLIN};
            if (pipes[running].fd >= 0) {
                next++, running++;
                continue;
            }
            /* Short of processes or descriptors: try again when a child has ended. */
            if (!running) {
                status = gen_fail(err, GEN_FAILED, "cannot start a process: %s", strerror(errno));
                break;
            }
        }
        if (poll(pipes, running, -1) < 0) continue;
        for (size_t i = running; i-- > 0;) {
            if (!pipes[i].revents || read_some(pipes[i].fd, &children[i].outcome)) continue;
            close(pipes[i].fd);
            if (!finish(batch, &children[i])) next = batch->count;
            running--;
            children[i] = children[running];
            pipes[i] = pipes[running];
        }
    }
    free(children);
    free(pipes);
    return status;
}
