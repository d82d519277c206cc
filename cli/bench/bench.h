/* The table of times that `bench` prints and `report` includes. */
#ifndef CLI_BENCH_H
#define CLI_BENCH_H

#include "cli/bench/session.h"

#include <stdio.h>

enum { BENCH_MOST_COUNTS = 64, BENCH_MOST_TOKENS = 1 << 24 };

typedef struct bench_counts {
    int64_t tokens[BENCH_MOST_COUNTS];
    size_t count; /* 0 asks for the device's defaults */
} bench_counts;

#define BENCH_DEVICE_HELP "hip:N, cuda:N or sim:ARCH (default: the first GPU)"
#define BENCH_TOKENS_HELP "the token counts to time (default: 1,8,64,512,4096, and on sim 1,8)"

/* Reads the value of --tokens, which may be NULL. A bad one is a usage error. */
bench_counts bench_parse_counts(const cli_command *command, const char *text);

/* Builds the spec, and writes its times to `out`. A kernel that fails does not stop the others: its error
 * goes to `errors`. With `modelled`, the times of `inspect --card` stand beside them. Returns the exit
 * status. */
int bench_write_table(const bench_session *session, bench_counts counts, bool modelled, FILE *out,
                      FILE *errors);

#endif
