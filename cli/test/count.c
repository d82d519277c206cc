/* Reads what a generated test printed, which reference/harness.h describes. */
#include "cli/test/test.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

typedef struct reading {
    const cli_test_program *test;
    const char *output;
    const cli_test_options *options;
    cli_test_counts counts;
    size_t variants, variants_run;
} reading;

__attribute__((format(printf, 2, 3))) static void say(const reading *r, const char *format, ...)
{
    if (!r->options->out) return;
    va_list arguments;
    va_start(arguments, format);
    (void)vfprintf(r->options->out, format, arguments);
    va_end(arguments);
}

static bool starts(const char *line, const char *word)
{
    return strncmp(line, word, strlen(word)) == 0;
}

static bool has_line(const reading *r, const char *verdict, const char *variant, const char *rest)
{
    char *start = gen_format("\n%-4s %s %s: %s", verdict, r->test->kernel, variant, rest);
    const bool found = strstr(r->output, start) != NULL;
    free(start);
    return found;
}

/* A test that ends early cannot name the variants that it never reached. */
static void check_variants(reading *r, char *names)
{
    static const char not_run[] = "the variant did not run";
    char *rest = NULL;
    for (const char *name = strtok_r(names, " ", &rest); name; name = strtok_r(NULL, " ", &rest)) {
        r->variants++;
        if (has_line(r, "FAIL", name, not_run)) continue;
        if (has_line(r, "ok", name, "") || has_line(r, "part", name, "") || has_line(r, "FAIL", name, "")) {
            r->variants_run++;
        } else {
            say(r, "FAIL %s %s: %s\n", r->test->kernel, name, not_run);
            r->counts.failed++;
        }
    }
}

/* Lines that are no verdict come from the simulator or a sanitizer, but for the test's own total. */
static void read_line(reading *r, const char *line)
{
    const bool part = starts(line, "part "), passed = part || starts(line, "ok "),
               skipped = starts(line, "skip "), failed = starts(line, "FAIL ");
    const bool total = !failed && strstr(line, " passed, ");
    r->counts.passed += passed;
    r->counts.on_a_part += part;
    r->counts.skipped += skipped;
    r->counts.failed += failed;
    if (!total && (r->options->verbose || !(passed || skipped))) say(r, "%s\n", line);
}

static void read_lines(reading *r)
{
    static const char listing[] = "variants ";
    char *text = gen_format("%s", r->output), *rest = NULL, *names = NULL;
    for (char *line = strtok_r(text, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
        if (starts(line, listing))
            names = line + strlen(listing);
        else
            read_line(r, line);
    }
    if (names) check_variants(r, names);
    free(text);
}

void cli_test_count(const cli_test_program *test, const gen_outcome *outcome, const cli_test_options *options,
                    cli_test_counts *counts)
{
    reading r = {test, outcome->output, options, .variants = 0};
    read_lines(&r);
    if (outcome->signal || (r.counts.failed == 0 && (outcome->exit_status != 0 || r.variants == 0))) {
        say(&r, "FAIL %s: the test ended early, with status %d\n", test->kernel, outcome->exit_status);
        r.counts.failed++;
    }
    say(&r, "%s on %s: %zu of %zu cases right, in %zu of %zu variants", test->kernel, test->device,
        r.counts.passed, r.counts.passed + r.counts.failed, r.variants_run, r.variants);
    if (r.counts.on_a_part) say(&r, "; %zu on a part", r.counts.on_a_part);
    if (r.counts.skipped) say(&r, "; %zu skipped", r.counts.skipped);
    say(&r, "\n");
    if (options->out) (void)fflush(options->out);

    counts->passed += r.counts.passed;
    counts->failed += r.counts.failed;
    counts->skipped += r.counts.skipped;
    counts->on_a_part += r.counts.on_a_part;
}
