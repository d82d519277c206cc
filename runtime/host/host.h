/* Other programs, for the `wavesmith` command and the simulator. This is no part of libwavesmith, and needs
 * Linux. No shell ever sees an argument. An int result is 0 or an errno value. */
#ifndef WS_HOST_H
#define WS_HOST_H

#include "hash.h"
#include "os.h"

/* The first program of that name on PATH. A name with a slash is a path. */
bool ws_host_find_program(const char *name, char path[WS_OS_PATH_MAX]);

typedef struct ws_host_outcome {
    int exit_status; /* 128 + the signal, if one ended it */
    int signal;      /* or 0 */
    char *output;    /* standard output, with a NUL after it */
    size_t output_size;
    char *log; /* standard error, as text */
} ws_host_outcome;

/* Runs argv[0], looked up on PATH, to its end, with the chunks as standard input. Its three standard streams
 * are files in memory, so an interrupt leaves nothing behind. Free the outcome whatever the result. */
int ws_host_run(const char *const *argv, const ws_os_chunk *input, size_t count, ws_host_outcome *out);
void ws_host_outcome_free(ws_host_outcome *outcome);

/* WAVESMITH_CLANG, else clang-22 on PATH, else ROCm's. `id`, unless NULL, changes whenever the file does. */
bool ws_host_find_clang(char path[WS_OS_PATH_MAX], ws_digest *id);
#define WS_HOST_NO_CLANG "found neither clang-22 nor ROCm's clang (WAVESMITH_CLANG may name another)"

/* ws_host_run, with the arguments between spaces in `flags`. */
int ws_host_run_clang(const char *clang, const char *flags, const ws_os_chunk *input, size_t count,
                      ws_host_outcome *out);

#endif
