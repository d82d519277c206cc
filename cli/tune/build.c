/* Compiles the default and the candidates, several at a time. */
#include "cli/bench/timer.h"
#include "cli/tune/tune.h"

#include <stdio.h>
#include <stdlib.h>

typedef struct queue {
    const tune_job *job;
    tune_candidate **items;
    size_t count, done;
    size_t assured; /* the first items are built whatever the time */
    int status;
} queue;

static char *folder_of(const tune_job *job, size_t number)
{
    return gen_format("%s/%s/%zu", job->session->folder, job->kernel, number);
}

char *tune_bundle(const tune_job *job, size_t number)
{
    char *folder = folder_of(job, number), *bundle = bench_session_bundle(job->session, folder);
    free(folder);
    return bundle;
}

static int build_one(void *context, size_t index)
{
    const queue *q = context;
    const tune_candidate *candidate = q->items[index];
    char *folder = folder_of(q->job, candidate->number);
    gen_build_options options = bench_session_build_options(q->job->session, folder);
    options.kernel = q->job->kernel;
    options.choices = candidate->choices;
    options.choice_count = candidate->choice_count;
    options.jobs = 1;
    gen_error err;
    const gen_status status = gen_build(q->job->session->spec, &options, NULL, &err);
    if (status) fputs(err.message, stdout);
    free(folder);
    return (int)status;
}

static bool built(void *context, size_t index, const gen_outcome *outcome)
{
    queue *q = context;
    q->items[index]->state = outcome->exit_status ? TUNE_UNFIT : TUNE_BUILT;
    if (index == 0 && outcome->exit_status)
        q->status = cli_fail(outcome->signal ? GEN_FAILED : (gen_status)outcome->exit_status, "%s: %s",
                             q->job->kernel, outcome->signal ? "the compiler crashed" : outcome->output);
    char *label = gen_format("%s: compiling", q->job->kernel);
    cli_progress(label, ++q->done, q->count);
    free(label);
    return !q->status && (q->done < q->assured || timer_now() < q->job->deadline);
}

/* The contests take turns, so that each gets its share if the time runs out. */
static void enqueue(queue *q, size_t most)
{
    for (size_t turn = 0; turn < most; turn++) {
        for (size_t i = 0; i < q->job->contest_count; i++) {
            const tune_contest *contest = &q->job->contests[i];
            if (turn < contest->candidate_count) q->items[q->count++] = &contest->candidates[turn];
        }
        if (turn == 0) q->assured = q->count;
    }
}

int tune_build(const tune_job *job)
{
    size_t total = 1;
    for (size_t i = 0; i < job->contest_count; i++) total += job->contests[i].candidate_count;
    tune_candidate plain = {.number = TUNE_DEFAULT};
    queue q = {job, (tune_candidate **)gen_allocated(calloc(total, sizeof *q.items)), .count = 1};
    q.items[0] = &plain;
    enqueue(&q, total);

    gen_error err;
    const gen_batch batch = {q.count, job->jobs, build_one, built, &q};
    const int status = cli_check(gen_run_batch(&batch, &err), &err);
    free((void *)q.items);
    return status ? status : q.status;
}
