/* Tokens in which a few channels of x, or of the intermediate, are far larger than the rest. */
#include <stdlib.h>

#include "internal.h"

enum { CHANNELS = 3, FEATURES = WSR_HARD_ROWS * CHANNELS, MOST_MATRICES = 4, SWEEPS = 64 };

/* `level` is what a feature's gate and up are steered to. The other features have about WSR_QUIET_X in both,
 * and so 0.005 after SwiGLU. */
static const struct {
    double ratio, level;
    bool zero_weights;
} kinds[WSR_HARD_ROWS] = {{100, 0.85, true}, {10000, 7, true}, {100, 0.85, false}, {10000, 7, false}};

/* Place `index` of `count`, spread over a row, and never its first. */
static int64_t spread(int index, int count, int64_t length)
{
    const int64_t room = length / count;
    return index * room + 1 + (5 + 7 * index) % (room - 1);
}

static int64_t channel_of(bool zero_weights, int index, int64_t length)
{
    return spread(2 * index + zero_weights, 2 * CHANNELS, length);
}

bool wsr_prepare_outliers_in_x(const wsr_sample *sample)
{
    static const char *const readers[] = {"w",         "gate",       "up",    "shared_gate",
                                          "shared_up", "shared_mix", "router"};
    int64_t columns[CHANNELS];
    for (int i = 0; i < CHANNELS; i++) columns[i] = channel_of(true, i, wsr_input(sample, "x")->columns);
    const wsr_tensor *other = wsr_input(sample, "router_x") ? wsr_input(sample, "router") : NULL;
    bool zeroed = true;
    for (size_t i = 0; i < sizeof readers / sizeof readers[0]; i++) {
        const wsr_tensor *matrix = wsr_input(sample, readers[i]);
        if (matrix && matrix != other) zeroed = wsr_zero_columns(sample, matrix, columns, CHANNELS) && zeroed;
    }
    return zeroed;
}

/* Where the outliers reach the sums, the row is scaled back to its old size, as a model's norm would.
 * Otherwise the result would hang on which side of a clamp a huge sum falls. */
void wsr_put_outliers_in_x(double *x, int64_t length, int64_t row, bool zeroed, uint64_t *state)
{
    const double ratio = kinds[row % WSR_HARD_ROWS].ratio;
    const bool zero_weights = kinds[row % WSR_HARD_ROWS].zero_weights;
    for (int i = 0; i < CHANNELS; i++)
        x[channel_of(zero_weights, i, length)] = ratio * wsr_uniform(state, 0.9, 1) * (i % 2 ? -1 : 1);
    if (zero_weights && zeroed) return;
    const double size = sqrt(1 + CHANNELS * ratio * ratio / (double)length);
    for (int64_t i = 0; i < length; i++) x[i] /= size;
}

/* Each kind of row has features of its own, whose rows of gate and up are large. Every expert has the same
 * gate and up, so one token's x can turn a feature on or off for all of them. */
static int kind_of(int feature)
{
    return feature % WSR_HARD_ROWS;
}

static const char *const first_matrices[MOST_MATRICES] = {"gate", "up", "shared_gate", "shared_up"};

static void prepare_first(wsr_sample *sample, const wsr_tensor *matrix)
{
    int64_t rows[FEATURES];
    double factors[FEATURES];
    for (int i = 0; i < FEATURES; i++) {
        rows[i] = spread(i, FEATURES, matrix->rows);
        factors[i] = kinds[kind_of(i)].level / 2 / WSR_QUIET_X; /* the level is then two deviations */
    }
    wsr_share_weights(sample, matrix);
    wsr_boost_rows(sample, matrix, rows, factors, FEATURES);
}

static void prepare_down(const wsr_sample *sample, const wsr_tensor *matrix)
{
    int64_t columns[FEATURES];
    int count = 0;
    for (int i = 0; i < FEATURES; i++)
        if (kinds[kind_of(i)].zero_weights) columns[count++] = spread(i, FEATURES, matrix->columns);
    wsr_zero_columns(sample, matrix, columns, count);
}

void wsr_prepare_outliers_in_intermediate(wsr_sample *sample)
{
    for (int i = 0; i < MOST_MATRICES; i++)
        if (wsr_input(sample, first_matrices[i])) prepare_first(sample, wsr_input(sample, first_matrices[i]));
    prepare_down(sample, wsr_input(sample, "down"));
    if (wsr_input(sample, "shared_down")) prepare_down(sample, wsr_input(sample, "shared_down"));
}

/* The least change of x, but for x[0], that makes its product with `weights` the target. */
static void project(double *x, const double *weights, int64_t length, double target)
{
    double product = x[0] * weights[0], energy = 0;
    for (int64_t i = 1; i < length; i++) {
        product += x[i] * weights[i];
        energy += weights[i] * weights[i];
    }
    for (int64_t i = 1; i < length; i++) x[i] += (target - product) / energy * weights[i];
}

/* A feature that is off has both factors at 0, so that their rounding errors multiply. */
void wsr_put_outliers_in_intermediate(const wsr_sample *sample, double *x, int64_t row)
{
    const int64_t length = wsr_input(sample, "x")->columns;
    const double up_when_off = sample->test->experts.activation == WSR_SWIGLU_OAI ? -1 : 0;
    double *weights = wsr_allocate(length * MOST_MATRICES * FEATURES, sizeof *weights);
    double targets[MOST_MATRICES * FEATURES];
    int count = 0;
    for (int m = 0; m < MOST_MATRICES; m++) {
        const wsr_tensor *matrix = wsr_input(sample, first_matrices[m]);
        const double off = m % 2 ? up_when_off : 0;
        for (int i = 0; matrix && i < FEATURES; i++, count++) {
            wsr_dequantise(&sample->call, matrix->name, 0, spread(i, FEATURES, matrix->rows),
                           weights + count * length);
            targets[count] = kind_of(i) == row % WSR_HARD_ROWS ? kinds[kind_of(i)].level : off;
        }
    }
    for (int step = 0; step < SWEEPS * count; step++)
        project(x, weights + step % count * length, length, targets[step % count]);
    free(weights);
}
