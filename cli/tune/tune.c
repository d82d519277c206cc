#include "cli/tune/tune.h"

#include "cli/bench/bench.h"
#include "cli/bench/timer.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

/* A candidate must be this much faster than the default, and this much of a kernel's time goes to compiling.
 */
static const double WINNING_RATIO = 0.97, COMPILE_SHARE = 0.55;
enum { DEFAULT_SECONDS = 60, MOST_SECONDS = 86400, MOST_JOBS = 1024 };

static void add_counts(tune_contest *contest, const int64_t *tokens, size_t count)
{
    for (size_t i = 0; i < count && contest->token_count < TUNE_MOST_COUNTS; i++) {
        size_t at = 0;
        while (at < contest->token_count && contest->tokens[at] != tokens[i]) at++;
        if (at == contest->token_count) contest->tokens[contest->token_count++] = tokens[i];
    }
}

static void print_choice(const gen_choice *choice)
{
    for (size_t i = 0; i < choice->count; i++)
        printf("%s%s = %" PRId64, i ? ", " : "{ ", choice->keys[i], choice->values[i]);
    fputs(" }", stdout);
}

static void print_contest(const tune_job *job, const tune_contest *contest)
{
    size_t states[TUNE_STATES] = {0};
    for (size_t i = 0; i < contest->candidate_count; i++) states[contest->candidates[i].state]++;
    cli_progress_clear();
    printf("%s, %s: ", job->kernel, contest->name);
    if (contest->winner) {
        if (contest->winner->choice_count == 1) print_choice(contest->winner->choices);
        printf("%s%.0f%% less time", contest->winner->choice_count == 1 ? " takes " : "",
               100 * (1 - contest->winner->ratio));
    } else {
        fputs(contest->token_count ? "the default stays" : "too large to simulate", stdout);
    }
    printf(" (%zu checked", states[TUNE_CHECKED]);
    if (states[TUNE_UNFIT]) printf(", %zu do not fit", states[TUNE_UNFIT]);
    if (states[TUNE_UNTRIED] + states[TUNE_BUILT])
        printf(", %zu not tried", states[TUNE_UNTRIED] + states[TUNE_BUILT]);
    puts(")");
    for (size_t i = 0; i < contest->candidate_count; i++) {
        const tune_candidate *candidate = &contest->candidates[i];
        if (candidate->state != TUNE_WRONG && candidate->state != TUNE_FAULTED) continue;
        printf("  rejected, since %s:",
               candidate->state == TUNE_WRONG ? "its results differ" : "it failed to run");
        for (size_t j = 0; j < candidate->choice_count; j++)
            putchar(' '), print_choice(&candidate->choices[j]);
        putchar('\n');
    }
}

static int hold(tune_job job)
{
    const double start = timer_now(), end = job.deadline;
    job.deadline = start + (end - start) * COMPILE_SHARE;
    int status = tune_build(&job);
    job.deadline = end;
    if (!status) status = tune_trials(&job);
    for (size_t i = 0; i < job.contest_count && !status; i++) print_contest(&job, &job.contests[i]);
    return status;
}

/* Winners were timed one by one. They are kept together if that build is right and faster too, and else
 * the best of them is. `together` and `all` are spare records in shared memory. */
static int choose(tune_job job, tune_contest *together, tune_candidate *all, gen_choice *choices,
                  size_t *count)
{
    *together = (tune_contest){
        .name = "the winners together", .candidates = all, .candidate_count = 1, .winning_ratio = 1};
    const tune_candidate *best = NULL;
    for (size_t i = 0; i < job.contest_count; i++) {
        const tune_contest *contest = &job.contests[i];
        if (!contest->winner) continue;
        if (!best || contest->winner->ratio < best->ratio) best = contest->winner;
        choices[(*count)++] = *contest->winner->choices;
        add_counts(together, contest->tokens, contest->token_count);
    }
    if (!best || *count == 1) return GEN_OK;

    all->choices = choices;
    all->choice_count = *count;
    job.contests = together;
    job.contest_count = 1;
    const int status = hold(job);
    if (status || together->winner) return status;
    printf("%s: only the winner of %s is kept\n", job.kernel, best->choices->tunable);
    choices[0] = *best->choices;
    *count = 1;
    return GEN_OK;
}

static int hold_and_record(tune_job job, const gen_tunable *tunables, size_t total, gen_spec *record)
{
    const size_t contest_bytes = (job.contest_count + 1) * sizeof(tune_contest);
    const size_t candidate_bytes = (total + 1) * sizeof(tune_candidate);
    job.contests = bench_shared_new(contest_bytes);
    tune_candidate *candidates = bench_shared_new(candidate_bytes), *next = candidates;
    for (size_t i = 0; i <= total; i++) candidates[i].number = TUNE_DEFAULT + 1 + i;
    for (size_t i = 0; i < job.contest_count; i++) {
        job.contests[i] = (tune_contest){.name = tunables[i].name,
                                         .candidates = next,
                                         .candidate_count = tunables[i].candidate_count,
                                         .winning_ratio = WINNING_RATIO};
        add_counts(&job.contests[i], tunables[i].tokens, tunables[i].token_count);
        for (size_t j = 0; j < tunables[i].candidate_count; j++, next++) {
            next->choices = &tunables[i].candidates[j];
            next->choice_count = 1;
        }
    }

    gen_choice *choices = gen_allocated(calloc(job.contest_count, sizeof *choices));
    size_t count = 0;
    gen_error err;
    int status = hold(job);
    if (!status) status = choose(job, &job.contests[job.contest_count], next, choices, &count);
    if (!status && !job.session->simulated)
        status = cli_check(gen_tuning_set(record, job.kernel, job.session->device.chip, choices, count, &err),
                           &err);
    free(choices);
    bench_shared_free(candidates, candidate_bytes);
    bench_shared_free(job.contests, contest_bytes);
    return status;
}

static int tune_kernel(tune_job job, gen_spec *record)
{
    const gen_tunable *tunables = NULL;
    gen_error err;
    const gen_status status = gen_tunables(job.session->spec, job.kernel, job.session->device.chip, &tunables,
                                           &job.contest_count, &err);
    if (status) return cli_check(status, &err);
    size_t total = 0;
    for (size_t i = 0; i < job.contest_count; i++) total += tunables[i].candidate_count;
    if (total) return hold_and_record(job, tunables, total, record);
    printf("%s: nothing to tune\n", job.kernel);
    return GEN_OK;
}

/* The file is written before the first kernel, so that a bad path costs no time, and again after each. */
static int tune_kernels(tune_job job, gen_spec *record, const char *path)
{
    size_t count = 0;
    while (gen_spec_kernel(record, count)) count++;
    const double end = job.deadline;
    gen_error err;
    int status = cli_check(gen_tuning_write(record, path, &err), &err);
    for (size_t i = 0; i < count && !status; i++) {
        const double now = timer_now();
        job.kernel = gen_spec_kernel(record, i);
        job.deadline = now + (end - now) / (double)(count - i);
        status = tune_kernel(job, record);
        if (!status) status = cli_check(gen_tuning_write(record, path, &err), &err);
    }
    if (!status) printf("wrote %s\n", path);
    return status;
}

/* The file's entries go into a second copy of the spec, so that candidates race the untuned default. */
static int tune_spec(tune_job job, const char *spec, const char *path)
{
    const ws_device_info *device = &job.session->device;
    if (!job.session->known_chip)
        return cli_fail(GEN_MISSING,
                        "%s is no known target: it runs the portable sources, which are not tuned",
                        device->chip);
    gen_spec *record = NULL;
    gen_error err;
    int status = cli_check(gen_spec_open(spec, &record, &err), &err);
    if (!status && !path) path = gen_tuning_path(record);
    if (!status && access(path, F_OK) == 0) status = cli_check(gen_tuning_read(record, path, &err), &err);
    if (!status && job.session->simulated)
        printf("%s: the simulator is no measure of a GPU, so candidates are checked and none is chosen\n",
               device->name);
    else if (!status)
        printf("%s, %s (%s)\n", device->name, device->product, device->chip);
    if (!status) status = tune_kernels(job, record, path);
    gen_spec_close(record);
    return status;
}

static int run(int argc, char **argv)
{
    const char *device = NULL, *output = NULL, *seconds = NULL, *jobs = NULL;
    const cli_option options[] = {
        {"device", 'd', "D", BENCH_DEVICE_HELP, &device},
        {"output", 'o', "FILE", "the tuning file (default: NAME.tuning.json beside the spec)", &output},
        {"seconds", 0, "N", "about how long to take (default: 60)", &seconds},
        {"jobs", 'j', "N", "compiles at a time (default: one per processor)", &jobs},
        {0}};
    const int first = cli_parse(&cli_tune, argc, argv, options);
    bench_session session;
    const tune_job job = {.session = &session,
                          .jobs = (int)cli_integer(&cli_tune, "--jobs", jobs, 1, MOST_JOBS, 0),
                          .deadline = timer_now() + (double)cli_integer(&cli_tune, "--seconds", seconds, 1,
                                                                        MOST_SECONDS, DEFAULT_SECONDS)};

    int status = bench_session_open(argv[first], device, &session);
    if (!status) status = tune_spec(job, argv[first], output);
    bench_session_close(&session);
    return status;
}

const cli_command cli_tune = {
    .name = "tune",
    .usage = "SPEC [options]",
    .summary = "choose the fastest tiles for this GPU",
    .details =
        "Compiles each kernel's candidate tiles, checks their results against the default's, and times\n"
        "them. A candidate that is faster every time goes into the tuning file, which `build` reads.\n"
        "The file keeps its entries for other kernels and chips.",
    .min_operands = 1,
    .max_operands = 1,
    .run = run,
};
