/* Batches of forked children. runtime/host/host.h finds and runs single programs. */
#ifndef GEN_PROCESS_H
#define GEN_PROCESS_H

#include "gen/status.h"

#include <stdbool.h>
#include <stddef.h>

/* The number of processors that this process may use. */
int gen_processors(void);

typedef struct gen_outcome {
    int exit_status; /* 128 + the signal, if one ended it; 127 if the program could not start */
    int signal;      /* or 0 */
    char *output;    /* standard output and error together, with a NUL after them */
    size_t output_size;
} gen_outcome;

typedef struct gen_batch {
    size_t count;
    int parallel; /* 0: one per processor */
    /* Runs in a child process, and returns its exit status or ends in `gen_exec`. */
    int (*work)(void *context, size_t index);
    /* Runs in this process as each child ends. After false no more are started. `outcome` is only lent. */
    bool (*done)(void *context, size_t index, const gen_outcome *outcome);
    void *context;
} gen_batch;

/* Fails only if a process cannot be made. */
gen_status gen_run_batch(const gen_batch *batch, gen_error *err);

/* Replaces this process with `argv`, looked up on PATH. If it cannot, says why and returns 127. */
int gen_exec(const char *const *argv);

#endif
