/* A weight matrix with its planes: the values that they stand for, and random ones. */
#include <math.h>

#include "random.h"
#include "reference.h"
#include "support.h"

double wsr_element(const wsr_tensor *tensor, int64_t expert, int64_t row, int64_t column)
{
    double value;
    tensor->type->decode((const uint8_t *)wsr_row(tensor, expert, row) + column * tensor->type->bytes,
                         &value);
    return value;
}

/* The entry of a plane of scales or zeros for one group of a row of `type`. */
static double entry(const wsr_type *type, const wsr_tensor *plane, int64_t expert, int64_t row, int64_t group)
{
    if (type->planes.per_row) return wsr_element(plane, 0, expert, row);
    return wsr_element(plane, expert, type->planes.square ? row / type->planes.square : row, group);
}

static int64_t group_values(const wsr_tensor *matrix, const wsr_tensor *scales)
{
    if (!scales || matrix->type->planes.per_row) return matrix->columns;
    return matrix->type->planes.square ? matrix->type->planes.square : matrix->columns / scales->columns;
}

void wsr_dequantise(const wsr_call *call, const char *name, int64_t expert, int64_t row, double *values)
{
    const wsr_tensor *matrix = wsr_find(call, name, ""), *scales = wsr_find(call, name, "_scale"),
                     *zeros = wsr_find(call, name, "_zero"), *globals = wsr_find(call, name, "_global");
    const wsr_type *type = matrix->type;
    wsr_decode(type, wsr_row(matrix, expert, row), matrix->columns, values);
    if (!scales && !globals) return;

    const double global = globals ? wsr_element(globals, 0, 0, expert) : 1;
    const int64_t length = group_values(matrix, scales);
    for (int64_t group = 0, i = 0; i < matrix->columns; group++) {
        const double zero = zeros ? entry(type, zeros, expert, row, group) : type->planes.zero;
        double scale = scales ? entry(type, scales, expert, row, group) : 1;
        if (type->planes.read_scale) scale = type->planes.read_scale((uint8_t)scale);
        for (; i < (group + 1) * length && i < matrix->columns; i++)
            values[i] = (values[i] - zero) * scale * global;
    }
}

typedef struct drawing drawing;
struct drawing {
    const wsr_tensor *tensor;
    /* One entry of a plane. NULL for the codes. */
    double (*draw)(const drawing *d, uint64_t *state);
    const wsr_type *codes;
    double size;
    uint64_t seed;
};

static double draw_scale(const drawing *d, uint64_t *state)
{
    if (d->codes->planes.draw_scale) return d->codes->planes.draw_scale(d->size, wsr_random(state));
    return d->size * wsr_uniform(state, 0.5, 1.5) * (wsr_random(state) % 2 ? 1 : -1);
}

/* GPTQ stores a zero point less one, and so reaches 16. */
static double draw_zero(const drawing *d, uint64_t *state)
{
    (void)d;
    return (double)(wsr_random(state) % 17);
}

static double draw_global(const drawing *d, uint64_t *state)
{
    return d->size * wsr_uniform(state, 0.5, 1.5);
}

static void fill_row(const void *context, int64_t index)
{
    const drawing *d = context;
    const wsr_tensor *t = d->tensor;
    const int64_t expert = index / t->rows, row = index % t->rows;
    /* Experts may overlap, and then a row is left to the first that has it. */
    if (expert > 0 && t->expert_stride + row * t->row_stride < t->rows * t->row_stride) return;
    uint8_t *data = wsr_row(t, expert, row);
    uint64_t state = d->seed + (uint64_t)index;
    state = wsr_random(&state);
    if (!d->draw) wsr_fill(t->type, data, t->columns, d->size, state);
    for (int64_t i = 0; d->draw && i < t->columns; i++)
        t->type->encode(data + i * t->type->bytes, d->draw(d, &state));
}

static void fill(drawing d)
{
    if (d.tensor) wsr_parallel(d.tensor->experts * d.tensor->rows, fill_row, &d);
}

void wsr_fill_matrix(const wsr_call *call, const char *name, double rms, uint64_t seed)
{
    const wsr_tensor *matrix = wsr_find(call, name, ""), *scales = wsr_find(call, name, "_scale"),
                     *zeros = wsr_find(call, name, "_zero"), *globals = wsr_find(call, name, "_global");
    const wsr_type *type = matrix->type;
    /* A global far from 1 shows a kernel that leaves it out. */
    const double before_global = globals ? fmax(4 * rms, type->planes.rms_before_global) : rms;
    const double code_rms = type->layout.rms * (zeros ? sqrt(2) : 1);
    fill((drawing){matrix, NULL, type, before_global, wsr_random(&seed)});
    if (scales) fill((drawing){scales, draw_scale, type, before_global / code_rms, wsr_random(&seed)});
    fill((drawing){zeros, draw_zero, type, 0, wsr_random(&seed)});
    fill((drawing){globals, draw_global, type, rms / before_global, wsr_random(&seed)});
}
