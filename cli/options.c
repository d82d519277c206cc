#include "cli/cli.h"

#include <assert.h>
#include <errno.h>
#include <getopt.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

/* getopt_long's code for an option with no letter is FIRST_LONG plus its index. */
enum { MAX_OPTIONS = 30, FIRST_LONG = 256 };

static const cli_option help_option = {"help", 'h', NULL, "show this help", NULL};

void cli_usage_error(const cli_command *command, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    fprintf(stderr, "wavesmith %s: ", command->name);
    vfprintf(stderr, format, args);
    va_end(args);
    fprintf(stderr, "\nusage: wavesmith %s %s\n", command->name, command->usage);
    exit(GEN_BAD_INPUT);
}

static void print_option(const cli_option *option)
{
    char letter[8] = "", left[64];
    if (option->letter) snprintf(letter, sizeof letter, "-%c,", option->letter);
    snprintf(left, sizeof left, "%-3s --%s %s", letter, option->name,
             option->argument ? option->argument : "");
    printf("  %-27s %s\n", left, option->help);
}

static _Noreturn void show_help(const cli_command *command, const cli_option *options)
{
    printf("usage: wavesmith %s %s\n\n%s\n\noptions:\n", command->name, command->usage,
           command->details ? command->details : command->summary);
    for (; options && options->name; options++) print_option(options);
    print_option(&help_option);
    exit(GEN_OK);
}

static void describe(const cli_option *option, size_t index, struct option *longs, char *letters)
{
    assert(index < MAX_OPTIONS);
    longs[index] = (struct option){option->name, option->argument ? required_argument : no_argument, NULL,
                                   option->letter ? option->letter : FIRST_LONG + (int)index};
    if (option->letter)
        sprintf(letters + strlen(letters), "%c%s", option->letter, option->argument ? ":" : "");
}

int cli_parse(const cli_command *command, int argc, char **argv, const cli_option *options)
{
    struct option longs[MAX_OPTIONS + 1] = {{0}};
    char letters[2 * MAX_OPTIONS + 2] = ":";
    bool given[MAX_OPTIONS] = {0};
    size_t count = 0;
    for (; options && options[count].name; count++) describe(&options[count], count, longs, letters);
    describe(&help_option, count, longs, letters);

    for (int code; (code = getopt_long(argc, argv, letters, longs, NULL)) != -1;) {
        if (code == 'h') show_help(command, options);
        if (code == ':') cli_usage_error(command, "%s needs a value", argv[optind - 1]);
        size_t i = 0;
        while (i < count && longs[i].val != code) i++;
        if (i == count && optopt > 0 && optopt < FIRST_LONG && !strchr(letters, optopt))
            cli_usage_error(command, "unknown option '-%c'", optopt);
        if (i == count) cli_usage_error(command, "unknown option '%s'", argv[optind - 1]);
        if (optarg && !*optarg) cli_usage_error(command, "--%s needs a value", options[i].name);
        if (optarg && given[i]) cli_usage_error(command, "--%s is given twice", options[i].name);
        given[i] = true;
        *options[i].value = optarg ? optarg : "";
    }
    if (argc - optind < command->min_operands) cli_usage_error(command, "an argument is missing");
    if (command->max_operands >= 0 && argc - optind > command->max_operands)
        cli_usage_error(command, "unexpected argument '%s'", argv[optind + command->max_operands]);
    return optind;
}

void cli_protect_input(const cli_command *command, const char *input, const char *output)
{
    struct stat from, to;
    if (output && stat(input, &from) == 0 && stat(output, &to) == 0 && S_ISREG(from.st_mode) &&
        from.st_dev == to.st_dev && from.st_ino == to.st_ino)
        cli_usage_error(command, "-o would replace the input, %s", input);
}

int64_t cli_integer(const cli_command *command, const char *option, const char *text, int64_t min,
                    int64_t max, int64_t fallback)
{
    if (!text) return fallback;
    char *end;
    errno = 0;
    const long long value = strtoll(text, &end, 10);
    if (errno || end == text || *end || value < min || value > max)
        cli_usage_error(command, "%s takes a whole number from %" PRId64 " to %" PRId64 ", not '%s'", option,
                        min, max, text);
    return value;
}
