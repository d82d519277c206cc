/* Takes a bundle whose kernel "op" is `experts` with SwiGLU, and measures the outliers that the harness makes
 * for it. For each row of x, and then of the intermediate, it prints how many times the rest the third
 * largest value is, and the size of the weights that it meets and of those beside them, against the whole
 * matrix's. */
#include <stdio.h>
#include <stdlib.h>

#include "reference/harness/internal.h"

enum { OUTLIERS = 3, EXPERT = 2 };

static double rms(const double *values, int64_t count)
{
    double sum = 0;
    for (int64_t i = 0; i < count; i++) sum += values[i] * values[i];
    return sqrt(sum / (double)count);
}

static void measure(const wsr_sample *sample, const char *name, double *values)
{
    const wsr_tensor *matrix = wsr_input(sample, name);
    int64_t largest = 0;
    double size = 0, all = 0, met = 0, beside = 0;
    for (int taken = 0; taken < OUTLIERS; taken++) {
        for (int64_t i = 0; i < matrix->columns; i++)
            largest = fabs(values[i]) > fabs(values[largest]) ? i : largest;
        size = fabs(values[largest]);
        values[largest] = 0;
    }
    const double ratio = size / rms(values, matrix->columns);
    for (int64_t row = 0; row < matrix->rows; row++) {
        wsr_dequantise(&sample->call, name, EXPERT, row, values);
        all += rms(values, matrix->columns);
        met += fabs(values[largest]);
        beside += rms(values + largest / 16 * 16, 16);
    }
    printf("%g %g %g\n", ratio, met / all, beside / all);
}

static double product(const wsr_sample *sample, const char *name, int64_t feature, const double *x)
{
    const int64_t length = wsr_input(sample, name)->columns;
    double *weights = wsr_allocate(length, sizeof *weights), sum = 0;
    wsr_dequantise(&sample->call, name, EXPERT, feature, weights);
    for (int64_t i = 0; i < length; i++) sum += weights[i] * x[i];
    free(weights);
    return sum;
}

static void measure_rows(wsr_sample *sample, wsr_inputs inputs)
{
    wsr_sample_fill(sample, inputs, WSR_HARD_ROWS);
    const wsr_tensor *up = wsr_input(sample, "up");
    double *rows = wsr_values(wsr_input(sample, "x")), *h = wsr_allocate(up->rows, sizeof *h);
    for (double *x = rows; x < rows + WSR_HARD_ROWS * up->columns; x += up->columns) {
        for (int64_t i = 0; i < up->rows; i++) {
            const double gate = product(sample, "gate", i, x);
            h[i] = gate / (1 + exp(-gate)) * product(sample, "up", i, x);
        }
        measure(sample, inputs == WSR_OUTLIERS_IN_X ? "up" : "down", inputs == WSR_OUTLIERS_IN_X ? x : h);
    }
    free(rows);
    free(h);
}

int main(int argc, char **argv)
{
    static const wsr_test test = {"op", &wsr_experts_operation, .case_count = 0};
    static wsr_sample sample;
    ws_bundle *bundle = NULL;
    if (argc != 2 || ws_bundle_open(argv[1], &bundle, NULL) ||
        wsr_sample_describe(&sample, &test, bundle, NULL))
        return EXIT_FAILURE;
    measure_rows(&sample, WSR_OUTLIERS_IN_X);
    measure_rows(&sample, WSR_OUTLIERS_IN_INTERMEDIATE);
    wsr_sample_free(&sample);
    ws_bundle_close(bundle);
    return EXIT_SUCCESS;
}
