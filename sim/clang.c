/* Finds and runs the host's clang. */
#include "sim.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static bool find_in(const char *folders, const char *name, char path[PATH_MAX])
{
    while (folders && *folders) {
        const int length = (int)strcspn(folders, ":");
        snprintf(path, PATH_MAX, "%.*s/%s", length, folders, name);
        if (length > 0 && access(path, X_OK) == 0) return true;
        folders += length + (folders[length] == ':');
    }
    return false;
}

ws_status sim_find_clang(char path[PATH_MAX], ws_error *err)
{
    const char *const search = getenv("PATH");
    const char *const places[][2] = {
        {search, "clang-22"},
        {getenv("ROCM_PATH"), "llvm/bin/clang"},
        {"/opt/rocm", "llvm/bin/clang"},
        {search, "clang-21"},
        {search, "clang-20"},
        {search, "clang-19"},
        {search, "clang-18"},
        {search, "clang"},
    };
    for (size_t i = 0; i < sizeof places / sizeof *places; i++)
        if (find_in(places[i][0], places[i][1], path)) return WS_OK;
    return sim_fail(err, WS_UNAVAILABLE, "sim needs clang 18 or later: install clang-22, or set ROCM_PATH");
}

static int spawn(char *const *argv, const char *log, pid_t *child)
{
    posix_spawn_file_actions_t files;
    int error = posix_spawn_file_actions_init(&files);
    if (error) return error;
    error = posix_spawn_file_actions_addopen(&files, STDERR_FILENO, log, O_WRONLY | O_CREAT | O_TRUNC, 0600);
    if (!error) error = posix_spawn_file_actions_adddup2(&files, STDERR_FILENO, STDOUT_FILENO);
    if (!error) error = posix_spawn(child, argv[0], &files, NULL, argv, environ);
    posix_spawn_file_actions_destroy(&files);
    return error;
}

ws_status sim_run_clang(char *const *argv, const char *log, ws_error *err)
{
    pid_t child;
    const int error = spawn(argv, log, &child);
    if (error) return sim_fail(err, WS_UNAVAILABLE, "sim: cannot run %s: %s", argv[0], strerror(error));

    /* A program that ignores SIGCHLD gets no status. A failure then shows as a missing output. */
    int status = 0;
    while (waitpid(child, &status, 0) < 0 && errno == EINTR) continue;
    if (status == 0) return WS_OK;

    char text[sizeof err->message] = "";
    FILE *file = fopen(log, "re");
    if (file) {
        text[fread(text, 1, sizeof text - 1, file)] = '\0';
        fclose(file);
    }
    return sim_fail(err, WS_COMPILE_FAILED, "sim: %s failed:\n%s", argv[0], text);
}
