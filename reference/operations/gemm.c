/* The matrix product in f64, which the experts and the whole layer use too. */
#include <stdlib.h>
#include <string.h>

#include "operations.h"
#include "reference/support.h"

enum { TASK_ROWS = 128 };

typedef struct product {
    const wsr_call *call;
    const wsr_tensor *matrix, *bias;
    const int64_t *expert_of;
    int64_t count;
    const double *in;
    double *out;
} product;

/* Several running sums, because one would wait for each addition. */
static double dot(const double *a, const double *b, int64_t count)
{
    double sums[4] = {0};
    int64_t i = 0;
    for (; i + 4 <= count; i += 4)
        for (int j = 0; j < 4; j++) sums[j] += a[i + j] * b[i + j];
    for (; i < count; i++) sums[0] += a[i] * b[i];
    return sums[0] + sums[1] + sums[2] + sums[3];
}

/* Dequantises some rows of one expert, once, for all the inputs that chose it. */
static void multiply_rows(const void *context, int64_t task)
{
    const product *p = context;
    const int64_t rows = p->matrix->rows, columns = p->matrix->columns;
    const int64_t expert = task % p->matrix->experts, first = task / p->matrix->experts * TASK_ROWS;
    int64_t *inputs = wsr_allocate(p->count, sizeof *inputs), used = 0;
    for (int64_t i = 0; i < p->count; i++)
        if (!p->expert_of || p->expert_of[i] == expert) inputs[used++] = i;

    double *values = wsr_allocate(columns, sizeof *values);
    for (int64_t row = first; used > 0 && row < first + TASK_ROWS && row < rows; row++) {
        wsr_dequantise(p->call, p->matrix->name, expert, row, values);
        const double bias = p->bias ? wsr_element(p->bias, 0, expert, row) : 0;
        for (int64_t i = 0; i < used; i++)
            p->out[inputs[i] * rows + row] = dot(values, p->in + inputs[i] * columns, columns) + bias;
    }
    free(values);
    free(inputs);
}

void wsr_product(const wsr_call *call, const char *name, const int64_t *expert_of, int64_t count,
                 const double *in, double *out)
{
    const wsr_tensor *matrix = wsr_find(call, name, "");
    const product p = {call, matrix, wsr_find(call, name, "_bias"), expert_of, count, in, out};
    memset(out, 0, (size_t)(count * matrix->rows) * sizeof *out);
    wsr_parallel(matrix->experts * ((matrix->rows + TASK_ROWS - 1) / TASK_ROWS), multiply_rows, &p);
}

void wsr_project(const wsr_call *call, const char *name, const wsr_tensor *x, double *out)
{
    double *in = wsr_values(x);
    wsr_product(call, name, NULL, x->rows, in, out);
    free(in);
}

void wsr_gemm(const wsr_call *call, double *y)
{
    wsr_project(call, "w", wsr_find(call, "x", ""), y);
}
