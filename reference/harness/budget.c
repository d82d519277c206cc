/* What the simulator runs of each case. Every variant meets every kind of input, whatever that costs. A case
 * that is too large runs on a part, and the other cases share a budget. */
#include <string.h>

#include "internal.h"

/* In multiply-adds of a tile, of which the simulator does about 1e9 a second. docs/testing.md states these.
 */
static const double LEAST_BUDGET = 2e9, MOST_BUDGET = 3e10, BUDGET_TOKENS = 2048;
static const double MOST_FOR_ONE_CALL = 2e10, MOST_FOR_A_REPEAT = 2e9;
/* Beyond either of these, a layer runs on the experts at its ends. */
static const double MOST_FOR_ALL_EXPERTS = 2e9, MOST_WEIGHT_BYTES = 0x1p30;

enum { MATRIX_TOKENS = 16, UNTILED_COST = 4, DECODING_COST = 4 };

static double weight_bytes(const wsr_sample *sample)
{
    double bytes = 0;
    for (int i = 0; i < sample->call.tensor_count; i++) {
        const wsr_tensor *tensor = &sample->tensors[i];
        if (sample->infos[i].shape[0] != WS_TOKENS)
            bytes += (double)(tensor->experts * tensor->rows * tensor->row_stride);
    }
    return bytes;
}

/* How many experts run for a token. */
static double slots(const wsr_sample *sample)
{
    if (sample->experts == 0) return 0;
    const double k = (double)wsr_input(sample, "ids")->columns;
    return sample->ends_only ? fmin(k, WSR_END_EXPERTS) : k;
}

static double token_work(const wsr_sample *sample)
{
    const wsr_work work = sample->test->operation->work(sample);
    return work.alone + work.dense + slots(sample) * work.expert;
}

/* For each weight, when it meets that many tokens. */
static double product_cost(const wsr_variant *variant, double tokens)
{
    if (!variant || variant->tile < MATRIX_TOKENS) return UNTILED_COST * tokens;
    return ceil(tokens / MATRIX_TOKENS) * MATRIX_TOKENS + DECODING_COST;
}

static double call_cost(const wsr_sample *sample, const wsr_run *run)
{
    const wsr_work work = sample->test->operation->work(sample);
    const double tokens = (double)run->tokens, pairs = tokens * slots(sample);
    const double touched = fmin(pairs, sample->ends_only ? WSR_END_EXPERTS : (double)sample->experts);
    const double routed = pairs > 0 ? touched * work.expert * product_cost(run->variant, pairs / touched) : 0;
    return tokens * work.alone + work.dense * product_cost(run->variant, tokens) + routed;
}

static double run_cost(const wsr_sample *sample, const wsr_run *run)
{
    return (double)(run->calls + run->repeats) * call_cost(sample, run);
}

/* The ways to run a case, from the least to the most. */
typedef enum extent { PART, WHOLE, POOLED } extent;

/* The fewest tokens that leave the last tile as full as the case does. Packed rows may lack the alignment
 * that asking for a variant by name needs, so those cases stay whole. */
static int64_t part_tokens(const wsr_run *run)
{
    const int64_t tokens = run->c->tokens,
                  tile = run->variant && run->variant->tile > 2 ? run->variant->tile : 2;
    if (run->c->inputs != WSR_ORDINARY) return tokens < WSR_HARD_ROWS ? tokens : WSR_HARD_ROWS;
    return tokens < 2 || run->c->layout == WSR_PACKED ? tokens : 2 + (tokens - 2) % tile;
}

static int64_t calls_for(int64_t rows, int64_t tokens)
{
    return tokens == 0 ? 1 : (rows + tokens - 1) / tokens;
}

/* An exact output needs no pooling, but a few calls show a small variant every kind of row. */
static wsr_run at_extent(const wsr_sample *sample, wsr_run run, extent how)
{
    const bool ordinary = run.c->inputs == WSR_ORDINARY;
    run.tokens = how == PART ? part_tokens(&run) : run.c->tokens;
    while (how == PART && run.tokens > 1 && call_cost(sample, &run) > MOST_FOR_ONE_CALL)
        run.tokens = (run.tokens + 1) / 2;
    run.calls = calls_for(!ordinary ? WSR_HARD_ROWS : how == POOLED ? WSR_POOLED_ROWS : 1, run.tokens);
    run.repeats = ordinary && (how == POOLED || call_cost(sample, &run) <= MOST_FOR_A_REPEAT);
    return run;
}

/* The case that stands for a variant on one kind of input: the one whose part has the most tokens. */
static wsr_run *representative(const wsr_test *test, wsr_run *runs, const wsr_variant *variant,
                               wsr_inputs inputs)
{
    wsr_run *best = NULL;
    for (wsr_run *run = runs; run < runs + test->case_count; run++) {
        if (run->variant != variant || run->c->inputs != inputs || run->c->layout == WSR_PACKED) continue;
        if (!best || part_tokens(run) > part_tokens(best)) best = run;
    }
    return best;
}

/* Takes cases to an extent, the cheapest first, and gives what is left of the budget. */
static double spend(const wsr_sample *sample, wsr_run *runs, extent how, double budget)
{
    for (;;) {
        wsr_run *cheapest = NULL;
        double least = budget;
        for (wsr_run *run = runs; run < runs + sample->test->case_count; run++) {
            const wsr_run more = at_extent(sample, *run, how);
            const double extra = run_cost(sample, &more) - run_cost(sample, run);
            if (more.calls * more.tokens <= run->calls * run->tokens || extra >= least) continue;
            cheapest = run;
            least = extra;
        }
        if (!cheapest) return budget;
        *cheapest = at_extent(sample, *cheapest, how);
        budget -= least;
    }
}

static void plan_within_budget(const wsr_sample *sample, wsr_run *runs)
{
    const wsr_test *test = sample->test;
    for (const wsr_variant *variant = test->variants; variant < test->variants + test->variant_count;
         variant++) {
        for (int inputs = 0; inputs < WSR_INPUT_KINDS; inputs++) {
            wsr_run *run = representative(test, runs, variant, (wsr_inputs)inputs);
            if (run) *run = at_extent(sample, *run, PART);
        }
    }
    const double half = fmin(fmax(BUDGET_TOKENS * token_work(sample), LEAST_BUDGET), MOST_BUDGET) / 2;
    double left = half + spend(sample, runs, WHOLE, half);
    for (int how = PART; how <= POOLED; how++) left = spend(sample, runs, (extent)how, left);
}

static const wsr_variant *variant_of(const wsr_test *test, const wsr_case *c)
{
    for (size_t i = 0; i < test->variant_count; i++)
        if (strcmp(test->variants[i].name, c->variant) == 0) return &test->variants[i];
    return NULL;
}

static bool too_many_experts(const wsr_sample *sample)
{
    const double work = (double)sample->experts * sample->test->operation->work(sample).expert;
    return sample->experts > (int64_t)2 * WSR_END_EXPERTS &&
           (work * MATRIX_TOKENS > MOST_FOR_ALL_EXPERTS || weight_bytes(sample) > MOST_WEIGHT_BYTES);
}

/* The last ids reach the first experts, or the first ids the last experts, whose offsets are the largest. */
static int32_t first_expert_of(const wsr_sample *sample, const wsr_case *c)
{
    const int32_t shift = (int32_t)sample->experts - WSR_END_EXPERTS;
    if (!sample->ends_only) return c->first_expert;
    return c->first_expert != 0 ? shift : -shift;
}

void wsr_plan_runs(wsr_sample *sample, bool limited, wsr_run *runs)
{
    const wsr_test *test = sample->test;
    sample->ends_only = limited && too_many_experts(sample);
    for (size_t i = 0; i < test->case_count; i++) {
        const wsr_case *c = &test->cases[i];
        runs[i] = (wsr_run){c, variant_of(test, c), .first_expert = first_expert_of(sample, c)};
        if (!limited || c->tokens == 0) runs[i] = at_extent(sample, runs[i], POOLED);
    }
    if (limited) plan_within_budget(sample, runs);
}

/* Tokens can be compared across cases only where those draw the same rows. */
int64_t wsr_plan_rows(const wsr_sample *sample, wsr_inputs inputs, bool simulated)
{
    if (inputs != WSR_ORDINARY) return simulated && sample->ends_only ? WSR_HARD_ROWS : WSR_POOLED_ROWS;
    const double least = simulated ? WSR_POOLED_ROWS : 48,
                 affordable = (simulated ? 1e8 : 4e9) / token_work(sample);
    return (int64_t)(sample->test->batch_invariant ? least : fmin(fmax(affordable, least), 4096));
}
