#define _GNU_SOURCE /* for memfd_create and environ */
#include "host.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum { STREAMS = 3, MAX_OUTPUT_BYTES = 1 << 30 };

static bool is_program(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0;
}

bool ws_host_find_program(const char *name, char path[WS_OS_PATH_MAX])
{
    if (strchr(name, '/'))
        return snprintf(path, WS_OS_PATH_MAX, "%s", name) < WS_OS_PATH_MAX && is_program(path);
    char folder[WS_OS_PATH_MAX];
    for (size_t i = 0; ws_os_list_item(getenv("PATH"), ':', i, folder); i++)
        if (ws_os_join(path, folder, name) && is_program(path)) return true;
    return false;
}

static int spawn(const char *const *argv, const int streams[STREAMS], pid_t *child)
{
    posix_spawn_file_actions_t actions;
    int code = posix_spawn_file_actions_init(&actions);
    if (code) return code;
    for (int i = 0; i < STREAMS && !code; i++)
        code = posix_spawn_file_actions_adddup2(&actions, streams[i], i);
    if (!code) code = posix_spawnp(child, argv[0], &actions, NULL, (char *const *)argv, environ);
    posix_spawn_file_actions_destroy(&actions);
    return code;
}

static int read_stream(int stream, char **bytes, size_t *size)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/self/fd/%d", stream);
    return ws_os_read_file(path, MAX_OUTPUT_BYTES, (void **)bytes, size);
}

static int run(const char *const *argv, const int streams[STREAMS], ws_host_outcome *out)
{
    pid_t child;
    int code = lseek(streams[STDIN_FILENO], 0, SEEK_SET) == 0 ? spawn(argv, streams, &child) : EIO;
    if (code) return code;

    /* A program that ignores SIGCHLD gets no status. A failure then shows as an empty output. */
    int status = 0;
    TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
    out->signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    out->exit_status = out->signal ? 128 + out->signal : WEXITSTATUS(status);
    size_t log_size;
    code = read_stream(streams[STDOUT_FILENO], &out->output, &out->output_size);
    return code ? code : read_stream(streams[STDERR_FILENO], &out->log, &log_size);
}

int ws_host_run(const char *const *argv, const ws_os_chunk *input, size_t count, ws_host_outcome *out)
{
    *out = (ws_host_outcome){0};
    int streams[STREAMS], opened = 0;
    while (opened < STREAMS && (streams[opened] = memfd_create("wavesmith", MFD_CLOEXEC)) >= 0) opened++;
    int code = errno;
    if (opened == STREAMS) {
        code = ws_os_write_chunks((ws_os_file){.descriptor = streams[STDIN_FILENO]}, input, count);
        if (!code) code = run(argv, streams, out);
    }
    while (opened > 0) close(streams[--opened]);
    return code;
}

void ws_host_outcome_free(ws_host_outcome *outcome)
{
    free(outcome->output);
    free(outcome->log);
    *outcome = (ws_host_outcome){0};
}
