#include "cli/test/test.h"

static gen_status test_file(const char *path, const char *tuning, const cli_test_options *options,
                            gen_error *err)
{
    gen_spec *spec = NULL;
    cli_test_counts counts = {0};
    gen_status status = gen_spec_open(path, &spec, err);
    if (status == GEN_OK) status = gen_tuning_read(spec, tuning, err);
    if (status == GEN_OK) status = cli_test_spec(spec, options, &counts, err);
    gen_spec_close(spec);
    if (status != GEN_OK && status != GEN_TEST_FAILED) return status;
    if (counts.on_a_part || counts.skipped)
        printf("To fit the simulator, %zu cases ran on a part (fewer tokens or experts), and %zu more were "
               "skipped. "
               "--full runs them whole\n",
               counts.on_a_part, counts.skipped);
    printf("%zu passed, %zu failed\n", counts.passed, counts.failed);
    return status;
}

static int run(int argc, char **argv)
{
    cli_test_options test = {.out = stdout};
    const char *tuning = NULL, *jobs = NULL, *portable = NULL, *full = NULL, *verbose = NULL;
    const cli_option options[] = {
        {"device", 'd', "D", "hip:N, cuda:N or sim:ARCH; by default the first GPU", &test.device},
        {"target", 't', "A,B", "what to build, or with no GPU what to simulate", &test.targets},
        {"like", 0, "CHIP", CLI_LIKE_HELP, &test.like},
        {"kernel", 'k', "NAME", "test this kernel alone", &test.kernel},
        {"tuning", 0, "FILE", "the tuning file; by default the one beside the spec", &tuning},
        {"portable", 0, NULL, "test the portable source", &portable},
        {"full", 0, NULL, "simulate every case whole, however long it takes", &full},
        {"verbose", 'v', NULL, "show every case", &verbose},
        {"jobs", 'j', "N", "compiles and tests at a time", &jobs},
        {0},
    };
    const int first = cli_parse(&cli_test, argc, argv, options);
    test.jobs = (int)cli_integer(&cli_test, "--jobs", jobs, 1, 1024, 0);
    test.portable = portable != NULL;
    test.full = full != NULL;
    test.verbose = verbose != NULL;

    gen_error err;
    const gen_status status = test_file(argv[first], tuning, &test, &err);
    return status == GEN_TEST_FAILED ? (int)status : cli_check(status, &err);
}

const cli_command cli_test = {
    .name = "test",
    .usage = "SPEC [--device D] [options]",
    .summary = "build a spec and run its generated tests",
    .details =
        "Builds the spec for the device, and compares every variant of every kernel with a C reference.\n"
        "Without a GPU it simulates the spec's AMD targets, one of each family. The tests are C\n"
        "programs, so it needs cc.",
    .min_operands = 1,
    .max_operands = 1,
    .run = run,
};
