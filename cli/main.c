#include "cli/cli.h"
#include "gen/interrupts.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

static const cli_command *const commands[] = {&cli_build, &cli_test, &cli_run,    &cli_inspect, &cli_import,
                                              &cli_bench, &cli_tune, &cli_report, &cli_devices};
enum { COMMAND_COUNT = sizeof commands / sizeof commands[0] };

static void print_usage(FILE *out)
{
    fputs("usage: wavesmith COMMAND [arguments]\n\n"
          "Generates, tests and runs Mixture-of-Experts kernels for AMD GPUs.\n\ncommands:\n",
          out);
    for (size_t i = 0; i < COMMAND_COUNT; i++)
        fprintf(out, "  %-9s %s\n", commands[i]->name, commands[i]->summary);
    fputs("\n`wavesmith COMMAND --help` describes a command, and `wavesmith --version` gives the version.\n"
          "Exit status: 0 done; 1 a test failed; 2 bad input or usage; 3 a device, compiler or library is\n"
          "missing; 4 a compile, launch or write failed.\n",
          out);
}

static int run_command(int argc, char **argv)
{
    for (size_t i = 0; i < COMMAND_COUNT; i++)
        if (strcmp(argv[0], commands[i]->name) == 0) return commands[i]->run(argc, argv);
    fprintf(stderr, "wavesmith: unknown command '%s'\n\n", argv[0]);
    print_usage(stderr);
    return GEN_BAD_INPUT;
}

static int dispatch(int argc, char **argv)
{
    if (argc < 2) {
        print_usage(stderr);
        return GEN_BAD_INPUT;
    }
    const bool help = strcmp(argv[1], "help") == 0;
    if (help && argc > 2 && argv[2][0] != '-') return run_command(2, (char *[]){argv[2], "--help", NULL});
    if (help || strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0) {
        print_usage(stdout);
        return GEN_OK;
    }
    if (strcmp(argv[1], "--version") == 0) {
        puts("wavesmith " WS_VERSION);
        return GEN_OK;
    }
    return run_command(argc - 1, argv + 1);
}

int main(int argc, char **argv)
{
    /* A file size limit should fail the write, as a full disk does, and not end the program. */
    signal(SIGXFSZ, SIG_IGN);
    /* Inherited as ignored, this would hide the exit status of every compiler. */
    signal(SIGCHLD, SIG_DFL);
    gen_catch_interrupts();
    const int status = dispatch(argc, argv);
    cli_progress_clear();
    if (status == GEN_OK && (fflush(stdout) != 0 || ferror(stdout)))
        return cli_fail(GEN_FAILED, "wavesmith: cannot write the output: %s", strerror(errno));
    return status;
}
