/* Building and running a spec's generated tests, for `test`, `tune` and `report`. */
#ifndef CLI_TEST_H
#define CLI_TEST_H

#include "cli/cli.h"

#include <stdio.h>

typedef struct cli_test_options {
    const char *device;  /* NULL: the first GPU, or without one `sim` for the spec's targets */
    const char *targets; /* between commas; NULL: the device's chip */
    const char *like;    /* the AMD chip whose schedules the targets get; or NULL */
    const char *kernel;  /* NULL: all of them */
    const gen_choice *choices;
    size_t choice_count;
    bool portable; /* test the portable source */
    bool full;     /* lift the simulator's budget */
    bool verbose;  /* a line for each case, and not only for those that fail */
    int jobs;      /* 0: one per processor, and one test at a time on a GPU */
    FILE *out;     /* receives a line for each kernel and target, and the failures; may be NULL */
} cli_test_options;

typedef struct cli_test_counts {
    size_t passed, failed, skipped; /* a variant that did not run counts as a failure */
    size_t on_a_part;               /* of those that passed */
} cli_test_counts;

/* Builds in a temporary folder, with the tuning that `spec` has read. GEN_TEST_FAILED leaves no message. */
gen_status cli_test_spec(gen_spec *spec, const cli_test_options *options, cli_test_counts *counts,
                         gen_error *err);

/* One generated test of a finished build. */
typedef struct cli_test_program {
    const char *kernel;
    char *device, *source;
} cli_test_program;

/* Compiles the programs beside their sources and runs them. It reads `portable` and what follows it in
 * `options`. */
gen_status cli_test_run(const cli_test_program *programs, size_t count, const char *bundle,
                        const cli_test_options *options, cli_test_counts *counts, gen_error *err);

/* Adds what a finished program reported to `counts`, and prints its failures and its summary. */
void cli_test_count(const cli_test_program *test, const gen_outcome *outcome, const cli_test_options *options,
                    cli_test_counts *counts);

#endif
