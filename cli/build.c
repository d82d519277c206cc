#include "cli/cli.h"

#include <stdio.h>

static void print_summary(const gen_spec *spec, const char *folder, const gen_build_report *report)
{
    printf("%s/%s.wsb: %zu kernel%s, %zu bytes; %zu compiled, %zu up to date\n", folder, gen_spec_name(spec),
           report->kernels, report->kernels == 1 ? "" : "s", report->bundle_bytes, report->compiled,
           report->reused);
}

static int run(int argc, char **argv)
{
    gen_build_options build = {.progress = cli_progress};
    const char *jobs = NULL, *embed = NULL, *tuning = NULL, *bundle_only = NULL, *sources_only = NULL;
    const cli_option options[] = {
        {"output", 'o', "DIR", "the folder to write to", &build.folder},
        {"target", 't', "A,B", "these targets in place of the spec's; `jit` ships sources alone",
         &build.targets},
        {"like", 0, "CHIP", CLI_LIKE_HELP, &build.like},
        {"jobs", 'j', "N", "compiles at a time (default: one per processor)", &jobs},
        {"embed", 0, NULL, "also write NAME_bundle.c, which holds the bundle", &embed},
        {"tuning", 0, "FILE", "what `tune` chose (default: NAME.tuning.json beside the spec)", &tuning},
        {"choose", 0, "NAME.KEY=N,...", "force a tunable's values, for work on the kernels", &build.choose},
        {"kernel", 0, "NAME", "build this kernel alone", &build.kernel},
        {"bundle-only", 0, NULL, "leave out the tests, the header and the portable sources", &bundle_only},
        {"sources-only", 0, NULL, "compile nothing, which is enough for `sim`", &sources_only},
        {0}};
    const int first = cli_parse(&cli_build, argc, argv, options);
    if (!build.folder) cli_usage_error(&cli_build, "-o DIR is missing");
    build.jobs = (int)cli_integer(&cli_build, "-j", jobs, 1, 1024, 0);
    build.embed = embed != NULL;
    build.sources_only = sources_only != NULL;
    build.bundle_only = bundle_only != NULL;

    gen_spec *spec;
    gen_error err;
    gen_build_report report;
    gen_status status = gen_spec_open(argv[first], &spec, &err);
    if (status == GEN_OK) status = gen_tuning_read(spec, tuning, &err);
    if (status == GEN_OK) status = gen_build(spec, &build, &report, &err);
    if (status == GEN_OK) print_summary(spec, build.folder, &report);
    gen_spec_close(spec);
    return cli_check(status, &err);
}

const cli_command cli_build = {
    .name = "build",
    .usage = "SPEC -o DIR [--target A,B] [-j N] [options]",
    .summary = "generate and compile a spec's kernels into a bundle",
    .details =
        "Writes the bundle DIR/NAME.wsb and its C header DIR/NAME.h, where NAME is the spec file's stem.\n"
        "Each target's sources, code objects and tests go in DIR/TARGET. Only what changed is compiled.",
    .min_operands = 1,
    .max_operands = 1,
    .run = run,
};
