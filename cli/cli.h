/* What the commands share. A command is a file that defines its `cli_command`. */
#ifndef CLI_CLI_H
#define CLI_CLI_H

#include "gen/files.h"
#include "gen/gen.h"
#include "gen/outputs.h"
#include "gen/process.h"
#include "wavesmith.h"

typedef struct cli_command {
    const char *name;
    const char *usage;                 /* what follows the name: "SPEC -o DIR [options]" */
    const char *summary;               /* one line, for the list of commands */
    const char *details;               /* for --help; may be NULL */
    int min_operands, max_operands;    /* a maximum of -1 is none */
    int (*run)(int argc, char **argv); /* argv[0] is the name; returns a gen_status */
} cli_command;

extern const cli_command cli_build, cli_test, cli_run, cli_inspect, cli_import, cli_bench, cli_tune,
    cli_report, cli_devices;

/* Options */

typedef struct cli_option {
    const char *name;     /* the long name; NULL ends a list */
    char letter;          /* or 0 */
    const char *argument; /* its name in --help; NULL for a flag */
    const char *help;
    const char **value; /* receives the argument, or "" for a flag; untouched if the option is absent */
} cli_option;

#define CLI_LIKE_HELP "give the targets the tiles, staging and arithmetic of this AMD chip"

/* Returns the index of the first operand, having moved the operands to the end of `argv`. Exits after --help
 * and after a usage error, so call it before anything else. `options` may be NULL. */
int cli_parse(const cli_command *command, int argc, char **argv, const cli_option *options);

/* Prints the message and the command's usage, and exits with GEN_BAD_INPUT. */
_Noreturn void cli_usage_error(const cli_command *command, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* A usage error if `output`, which may be NULL, is the file `input` under any name. */
void cli_protect_input(const cli_command *command, const char *input, const char *output);

/* An option's whole number, or `fallback` if `text` is NULL. Anything else is a usage error. */
int64_t cli_integer(const cli_command *command, const char *option, const char *text, int64_t min,
                    int64_t max, int64_t fallback);

/* Messages */

/* Prints a line to standard error, clear of any progress bar, and returns `status`. */
int cli_fail(gen_status status, const char *format, ...) __attribute__((format(printf, 2, 3)));
/* These print the message unless the status is 0, and return the exit status. */
int cli_check(gen_status status, const gen_error *err);
int cli_check_runtime(ws_status status, const ws_error *err);

/* Draws a bar on standard error if that is a terminal. It goes away when `done` reaches `total`. */
void cli_progress(const char *what, size_t done, size_t total);
/* Takes the bar away, before other output. */
void cli_progress_clear(void);

/* The path of "lib/NAME" or "include/NAME", beside the program or beside its folder, or NULL. The caller
 * frees it. */
char *cli_installed_path(const char *relative);

#endif
