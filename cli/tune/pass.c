/* One pass: a contest for each tunable of one kind, against the choices so far. */
#include "cli/bench/timer.h"
#include "cli/tune/tune.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A candidate must be this much faster than the default, and this much of a pass's time goes to compiling. */
static const double WINNING_RATIO = 0.97, COMPILE_SHARE = 0.55;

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
        fputs(contest->token_count ? "no candidate is faster" : "too large to simulate", stdout);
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
static int choose(tune_job job, tune_contest *together, tune_candidate *all, tune_choices *won)
{
    *together = (tune_contest){.name = "the winners together",
                               .kind = job.contests[0].kind,
                               .candidates = all,
                               .candidate_count = 1,
                               .winning_ratio = 1};
    const tune_candidate *best = NULL;
    for (size_t i = 0; i < job.contest_count; i++) {
        const tune_contest *contest = &job.contests[i];
        if (!contest->winner) continue;
        if (!best || contest->winner->ratio < best->ratio) best = contest->winner;
        tune_choices_put(won, contest->winner->choices);
        add_counts(together, contest->tokens, contest->token_count);
    }
    if (!best || won->count == 1) return GEN_OK;

    all->choices = won->items;
    all->choice_count = won->count;
    job.contests = together;
    job.contest_count = 1;
    const int status = hold(job);
    if (status || together->winner) return status;
    printf("%s: only the winner of %s is kept\n", job.kernel, best->choices->tunable);
    won->count = 0;
    tune_choices_put(won, best->choices);
    return GEN_OK;
}

static tune_kind kind_of(const gen_tunable *tunable)
{
    return strncmp(tunable->name, "limit_", strlen("limit_")) == 0 ? TUNE_BOUNDARY : TUNE_SCHEDULE;
}

static void add_contest(tune_job *job, const gen_tunable *tunable, tune_candidate *candidates)
{
    tune_contest *contest = &job->contests[job->contest_count++];
    *contest = (tune_contest){.name = tunable->name,
                              .kind = kind_of(tunable),
                              .candidates = candidates,
                              .candidate_count = tunable->candidate_count,
                              .winning_ratio = WINNING_RATIO};
    add_counts(contest, tunable->tokens, tunable->token_count);
    for (size_t i = 0; i < tunable->candidate_count; i++) {
        candidates[i].choices = &tunable->candidates[i];
        candidates[i].choice_count = 1;
    }
}

int tune_pass(tune_job job, tune_kind kind, tune_choices *choices, tune_outcome *outcome)
{
    const gen_tunable *tunables = NULL;
    size_t count = 0, total = 0;
    gen_spec *spec = job.session->spec;
    const char *chip = job.session->device.chip;
    gen_error err;
    gen_status asked = gen_tuning_set(spec, job.kernel, chip, choices->items, choices->count, &err);
    if (!asked) asked = gen_tunables(spec, job.kernel, chip, &tunables, &count, &err);
    for (size_t i = 0; i < count; i++)
        total += kind_of(&tunables[i]) == kind ? tunables[i].candidate_count : 0;
    *outcome = TUNE_NO_CONTEST;
    if (asked || !total) return cli_check(asked, &err);

    const size_t contest_bytes = (count + 1) * sizeof(tune_contest);
    const size_t candidate_bytes = (total + 1) * sizeof(tune_candidate);
    tune_candidate *candidates = bench_shared_new(candidate_bytes), *next = candidates;
    for (size_t i = 0; i <= total; i++) candidates[i].number = TUNE_DEFAULT + 1 + i;
    job.contests = bench_shared_new(contest_bytes);
    for (size_t i = 0; i < count; i++) {
        if (kind_of(&tunables[i]) != kind || !tunables[i].candidate_count) continue;
        add_contest(&job, &tunables[i], next);
        next += tunables[i].candidate_count;
    }

    tune_choices won = {0};
    int status = hold(job);
    if (!status) status = choose(job, &job.contests[job.contest_count], next, &won);
    for (size_t i = 0; i < won.count; i++) tune_choices_put(choices, &won.items[i]);
    *outcome = won.count ? TUNE_CHANGED : TUNE_UNCHANGED;
    free(won.items);
    bench_shared_free(candidates, candidate_bytes);
    bench_shared_free(job.contests, contest_bytes);
    return status;
}
