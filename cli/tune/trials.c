/* Checks and times the candidates. This runs in a child, which a candidate's fault ends and the next resumes.
 */
#include "cli/bench/results.h"
#include "cli/tune/tune.h"
#include "runtime/error.h"

#include <math.h>
#include <stdlib.h>
#include <unistd.h>

enum { MEASURE_US = 15000, FINALISTS = 3, ROUNDS = 5, HANG_SECONDS = 30 };
/* What a winner may lose at one of its token counts: about the spread of the timings. One timing that is
 * above the second is a loss beyond doubt. */
static const double NOISE_RATIO = 1.02, LOSING_RATIO = 1.06;

typedef struct trial {
    const tune_job *job;
    const bench_workload *workload;
    tune_contest *contest;
    bench_batch batches[TUNE_MOST_COUNTS];
    bench_results expected[TUNE_MOST_COUNTS];
    double default_us[TUNE_MOST_COUNTS];
} trial;

static ws_status time_default(trial *t, size_t count, ws_error *err)
{
    return bench_batch_time(&t->batches[count], t->workload->kernel, MEASURE_US, &t->default_us[count], err);
}

static ws_status run_default(trial *t, size_t count, ws_error *err)
{
    bench_batch *batch = &t->batches[count];
    bench_results *expected = &t->expected[count];
    ws_status status = bench_batch_open(t->workload, t->contest->tokens[count], batch, err);
    if (!status) status = bench_results_get(batch, t->workload->kernel, expected, err);
    if (status) return status;
    if (!bench_results_compare(batch, expected, expected).agrees)
        return ws_fail(err, WS_DEVICE_FAILED,
                       "%s: the default build's results are not finite; run `wavesmith test`",
                       t->job->kernel);
    return t->job->session->simulated ? WS_OK : time_default(t, count, err);
}

static ws_status check(trial *t, const ws_kernel *kernel, bool *right, ws_error *err)
{
    ws_status status = WS_OK;
    *right = true;
    for (size_t i = 0; i < t->contest->token_count && *right; i++) {
        bench_results got;
        status = bench_results_get(&t->batches[i], kernel, &got, err);
        *right = !status && bench_results_compare(&t->batches[i], &got, &t->expected[i]).agrees;
        bench_results_free(&got);
    }
    return status;
}

/* Gives the candidate's time over the default's, at each token count and over them all. */
static ws_status race(trial *t, const ws_kernel *kernel, bool afresh, double *each, double *ratio,
                      ws_error *err)
{
    const size_t count = t->contest->token_count;
    double mean = 1, total = 0, default_total = 0;
    for (size_t i = 0; i < count; i++) {
        double us = 0;
        ws_status status = afresh ? time_default(t, i, err) : WS_OK;
        if (!status) status = bench_batch_time(&t->batches[i], kernel, MEASURE_US, &us, err);
        if (status) return status;
        each[i] = us / t->default_us[i];
        mean *= pow(each[i], 1 / (double)count);
        total += us;
        default_total += t->default_us[i];
    }
    *ratio = t->contest->kind == TUNE_BOUNDARY ? total / default_total : mean;
    return WS_OK;
}

static ws_status heat(trial *t, tune_candidate *candidate, const ws_kernel *kernel, ws_error *err)
{
    bool right = false;
    double each[TUNE_MOST_COUNTS] = {0};
    ws_status status = check(t, kernel, &right, err);
    if (right && !t->job->session->simulated) status = race(t, kernel, false, each, &candidate->ratio, err);
    if (!status) candidate->state = right ? TUNE_CHECKED : TUNE_WRONG;
    /* A clear loss at one count must not keep another candidate from the final. */
    for (size_t i = 0; i < t->contest->token_count; i++)
        if (each[i] > LOSING_RATIO) candidate->ratio = fmax(candidate->ratio, 1);
    return status;
}

/* The best of many timings is partly luck, and clocks drift. So a finalist takes turns with the default,
 * and must win every round. */
static ws_status rematch(trial *t, tune_candidate *candidate, const ws_kernel *kernel, ws_error *err)
{
    double ratios[ROUNDS] = {0}, each[ROUNDS][TUNE_MOST_COUNTS] = {0};
    bool wins = true;
    for (size_t round = 0; round < ROUNDS && wins; round++) {
        const ws_status status = race(t, kernel, true, each[round], &ratios[round], err);
        if (status) return status;
        wins = ratios[round] < t->contest->winning_ratio;
    }
    candidate->state = TUNE_CHECKED;
    for (size_t i = 0; i < t->contest->token_count && wins; i++) {
        double rounds[ROUNDS];
        for (size_t round = 0; round < ROUNDS; round++) rounds[round] = each[round][i];
        wins = timer_median(rounds, ROUNDS) <= NOISE_RATIO;
    }
    if (!wins) return WS_OK;
    candidate->ratio = timer_median(ratios, ROUNDS);
    if (!t->contest->winner || candidate->ratio < t->contest->winner->ratio) t->contest->winner = candidate;
    return WS_OK;
}

typedef ws_status (*stage)(trial *t, tune_candidate *candidate, const ws_kernel *kernel, ws_error *err);

/* A failure or a hang leaves the candidate TUNE_RUNNING, for the parent to find. */
static ws_status run_stage(trial *t, tune_candidate *candidate, stage run, ws_error *err)
{
    candidate->state = TUNE_RUNNING;
    alarm(t->job->session->simulated ? 0 : HANG_SECONDS);
    char *path = tune_bundle(t->job, candidate->number);
    ws_kernel *kernel = NULL;
    ws_status status = bench_workload_load(t->workload, path, &kernel, err);
    if (!status) status = run(t, candidate, kernel, err);
    ws_kernel_close(kernel);
    free(path);
    alarm(0);
    return status;
}

static tune_candidate *next_finalist(const tune_contest *contest)
{
    /* The next pass can still better a boundary. */
    if (contest->kind == TUNE_BOUNDARY && contest->winner) return NULL;
    tune_candidate *best = NULL;
    size_t finalists = 0;
    for (size_t i = 0; i < contest->candidate_count; i++) {
        tune_candidate *candidate = &contest->candidates[i];
        finalists += candidate->finalist;
        if (candidate->state != TUNE_CHECKED || candidate->finalist) continue;
        if (candidate->ratio < (best ? best->ratio : contest->winning_ratio)) best = candidate;
    }
    return finalists < FINALISTS ? best : NULL;
}

static ws_status hold_contest(trial *t, double deadline, ws_error *err)
{
    tune_contest *contest = t->contest;
    char *label = gen_format("%s: %s", t->job->kernel, contest->name);
    ws_status status = WS_OK;
    for (size_t i = 0; i < contest->token_count && !status; i++) status = run_default(t, i, err);
    for (size_t i = 0; i < contest->candidate_count && !status && (i == 0 || timer_now() < deadline); i++) {
        cli_progress(label, i, contest->candidate_count);
        if (contest->candidates[i].state == TUNE_BUILT)
            status = run_stage(t, &contest->candidates[i], heat, err);
    }
    free(label);
    for (tune_candidate *finalist;
         !status && !t->job->session->simulated && (finalist = next_finalist(contest));) {
        finalist->finalist = true;
        status = run_stage(t, finalist, rematch, err);
    }
    for (size_t i = 0; i < contest->token_count; i++) {
        bench_results_free(&t->expected[i]);
        bench_batch_close(&t->batches[i]);
    }
    contest->over = !status;
    return status;
}

/* Leaves out the token counts that would keep the simulator for minutes. */
static void spare_simulator(tune_contest *contest, const bench_signature *signature)
{
    const double most_products = 0x1p27, most_bytes = 0x1p22;
    size_t kept = 0;
    for (size_t i = 0; i < contest->token_count; i++) {
        const int64_t tokens = contest->tokens[i];
        if (signature->products_a_token > 0 ? signature->products_a_token * (double)tokens <= most_products
                                            : bench_least_bytes(signature, tokens) <= most_bytes)
            contest->tokens[kept++] = tokens;
    }
    contest->token_count = kept;
}

static ws_status hold_contests(void *context, ws_error *err)
{
    const tune_job *job = context;
    char *bundle = tune_bundle(job, TUNE_DEFAULT);
    bench_workload workload;
    ws_status status = bench_workload_open(job->session->device.name, bundle, job->kernel, &workload, err);
    free(bundle);
    for (size_t i = 0; i < job->contest_count && !status; i++) {
        trial t = {.job = job, .workload = &workload, .contest = &job->contests[i]};
        if (job->session->simulated) spare_simulator(t.contest, &workload.signature);
        const double now = timer_now(), share = (job->deadline - now) / (double)(job->contest_count - i);
        if (!t.contest->over && t.contest->token_count) status = hold_contest(&t, now + share, err);
    }
    bench_workload_close(&workload);
    return status;
}

static tune_candidate *running_candidate(const tune_job *job)
{
    for (size_t i = 0; i < job->contest_count; i++)
        for (size_t j = 0; j < job->contests[i].candidate_count; j++)
            if (job->contests[i].candidates[j].state == TUNE_RUNNING) return &job->contests[i].candidates[j];
    return NULL;
}

int tune_trials(const tune_job *job)
{
    for (;;) {
        ws_error err;
        const ws_status status = bench_in_child(hold_contests, (void *)job, &err);
        tune_candidate *culprit = running_candidate(job);
        if (!culprit) return cli_check_runtime(status, &err);
        culprit->state = TUNE_FAULTED;
        cli_fail(GEN_OK, "%s: a candidate failed: %s", job->kernel, err.message);
    }
}
