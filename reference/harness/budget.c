/* Which cases the simulator can afford. */
#include <string.h>

#include "internal.h"

/* Of one test, in multiply-adds, and in bytes of weights. docs/testing.md states both. */
static const double SIM_WORK = 2e9, SIM_BYTES = 0x1p32;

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

/* An exact output needs no pooling, but a few calls show a small variant every kind of row. */
static int64_t pooled_calls(const wsr_case *c)
{
    return c->tokens == 0 ? 1 : (WSR_POOLED_ROWS + c->tokens - 1) / c->tokens;
}

static bool variant_runs(const wsr_test *test, const int64_t *calls, const char *variant)
{
    for (size_t i = 0; i < test->case_count; i++)
        if (calls[i] > 0 && strcmp(test->cases[i].variant, variant) == 0) return true;
    return false;
}

/* The waiting case with the fewest tokens, or NULL. */
static const wsr_case *smallest(const wsr_test *test, const int64_t *calls, bool of_new_variant)
{
    const wsr_case *best = NULL;
    for (size_t i = 0; i < test->case_count; i++) {
        const wsr_case *c = &test->cases[i];
        if (calls[i] > 0 || (best && best->tokens <= c->tokens)) continue;
        if (!of_new_variant || !variant_runs(test, calls, c->variant)) best = c;
    }
    return best;
}

/* Every variant gets one case before any gets a second, and pooling comes last. */
static void spend(const wsr_test *test, double tokens, int64_t *calls)
{
    for (int first_round = 1; first_round >= 0; first_round--) {
        for (const wsr_case *c;
             (c = smallest(test, calls, first_round)) && 2 * (double)c->tokens <= tokens;) {
            calls[c - test->cases] = 1;
            tokens -= 2 * (double)c->tokens;
        }
    }
    for (size_t i = 0; i < test->case_count; i++) {
        const wsr_case *c = &test->cases[i];
        const double more = (double)((pooled_calls(c) - 1) * c->tokens);
        if (calls[i] == 0 || more > tokens) continue;
        calls[i] = pooled_calls(c);
        tokens -= more;
    }
}

void wsr_plan_calls(const wsr_sample *sample, bool limited, int64_t *calls)
{
    const wsr_test *test = sample->test;
    for (size_t i = 0; i < test->case_count; i++) calls[i] = limited ? 0 : pooled_calls(&test->cases[i]);
    if (limited)
        spend(test, weight_bytes(sample) > SIM_BYTES ? 0 : SIM_WORK / test->operation->work(sample), calls);
}

int64_t wsr_plan_rows(const wsr_sample *sample, bool simulated)
{
    const double affordable = (simulated ? 1e8 : 4e9) / sample->test->operation->work(sample);
    return (int64_t)fmin(fmax(affordable, simulated ? WSR_POOLED_ROWS : 48), 4096);
}
