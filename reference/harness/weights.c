/* Edits of filled matrices in any format. The formats have no encoders, so these go by their decoders alone.
 */
#include <stdlib.h>
#include <string.h>

#include "internal.h"

enum {
    MOST_BLOCK_VALUES = 256,
    MOST_BLOCK_BYTES = 256,
    NEIGHBOURS = 16,
    MOST_STEPS = 2048,
    MOST_FAILURES = 8, /* in the first rows, after which the format is taken to hold no 0 */
    SEARCHED_ROWS = 61 /* the others copy their blocks from these */
};

static const wsr_tensor *plane_of(const wsr_sample *sample, const wsr_tensor *matrix, const char *suffix)
{
    return wsr_find(&sample->call, matrix->name, suffix);
}

static uint8_t *block_of(const wsr_tensor *tensor, int64_t row, int64_t column)
{
    return (uint8_t *)wsr_row(tensor, 0, row) + column / tensor->type->values * tensor->type->bytes;
}

static void decode_block(const wsr_type *type, const uint8_t *block, double *values)
{
    type->decode(block, values);
    for (int i = 0; i < type->values; i++) values[i] -= type->planes.zero;
}

static double energy_beside(const double *values, int first, int count, int place)
{
    double sum = 0;
    for (int i = first; i < first + count; i++) sum += i == place ? 0 : values[i] * values[i];
    return sum;
}

/* A search for bytes that make one value of a block 0. */
typedef struct search {
    const wsr_type *type;
    int place;
    uint8_t *block;
    double before[MOST_BLOCK_VALUES];
    bool stays_zero[MOST_BLOCK_VALUES];
} search;

/* Neither the block nor the value's near neighbours may grow or shrink much. A NaN fails too. */
static bool still_ordinary(const search *s, const double *values)
{
    const int all = s->type->values, near = all < NEIGHBOURS ? all : NEIGHBOURS;
    for (int i = 0; i < all; i++)
        if (s->stays_zero[i] && values[i] != 0) return false;
    const int first = s->place / near * near;
    return isfinite(values[s->place]) &&
           energy_beside(values, 0, all, s->place) <= 4 * energy_beside(s->before, 0, all, -1) &&
           energy_beside(values, first, near, s->place) >=
               energy_beside(s->before, first, near, s->place) / 4;
}

static int bytes_that_matter(const search *s, int *offsets)
{
    double values[MOST_BLOCK_VALUES];
    int count = 0;
    for (int offset = 0; offset < s->type->bytes; offset++) {
        s->block[offset] ^= 0xFF;
        decode_block(s->type, s->block, values);
        s->block[offset] ^= 0xFF;
        if (values[s->place] != s->before[s->place]) offsets[count++] = offset;
    }
    return count;
}

/* A random walk over the bytes that the value depends on. */
static bool find_zero(search *s, uint64_t *state)
{
    double values[MOST_BLOCK_VALUES];
    int offsets[MOST_BLOCK_BYTES];
    decode_block(s->type, s->block, s->before);
    if (s->before[s->place] == 0) return true;
    const int count = bytes_that_matter(s, offsets);
    for (int step = 0; count > 0 && step < MOST_STEPS; step++) {
        uint8_t *byte = s->block + offsets[wsr_random(state) % (uint64_t)count];
        const uint8_t old = *byte;
        *byte = wsr_random(state) % 4 == 0 ? 0 : (uint8_t)wsr_random(state);
        decode_block(s->type, s->block, values);
        if (!still_ordinary(s, values))
            *byte = old;
        else if (values[s->place] == 0)
            return true;
    }
    return false;
}

static bool zero_in_row(const wsr_tensor *matrix, int64_t row, const int64_t *columns, int count,
                        uint64_t *state)
{
    const wsr_type *type = matrix->type;
    for (int i = 0; i < count; i++) {
        search s = {type, (int)(columns[i] % type->values), .block = block_of(matrix, row, columns[i])};
        for (int done = 0; done < i; done++)
            if (block_of(matrix, row, columns[done]) == s.block)
                s.stays_zero[columns[done] % type->values] = true;
        if (type->encode)
            type->encode(s.block, 0);
        else if (!find_zero(&s, state))
            return false;
    }
    return true;
}

bool wsr_zero_columns(const wsr_sample *sample, const wsr_tensor *matrix, const int64_t *columns, int count)
{
    const wsr_tensor *zeros = plane_of(sample, matrix, "_zero");
    uint64_t state = 0;
    /* A search that gets stuck in one block says nothing about the format, so it starts again from the next.
     */
    int64_t found[SEARCHED_ROWS], found_count = 0;
    for (int64_t row = 0; row < wsr_host_rows(matrix) && found_count < SEARCHED_ROWS; row++) {
        if (zero_in_row(matrix, row, columns, count, &state)) found[found_count++] = row;
        if (found_count == 0 && row + 1 == MOST_FAILURES) break;
    }
    for (int64_t row = 0, next = 0; found_count > 0 && row < wsr_host_rows(matrix); row++) {
        const int64_t source =
            next < found_count && found[next] == row ? found[next++] : found[row % found_count];
        for (int i = 0; i < count; i++) {
            memmove(block_of(matrix, row, columns[i]), block_of(matrix, source, columns[i]),
                    (size_t)matrix->type->bytes);
            if (zeros)
                zeros->type->encode(block_of(zeros, row, columns[i] * zeros->columns / matrix->columns),
                                    matrix->type->planes.zero);
        }
    }
    return found_count > 0;
}

static void multiply(const wsr_tensor *tensor, int64_t row, int64_t column, double factor)
{
    tensor->type->encode(block_of(tensor, row, column), factor * wsr_element(tensor, 0, row, column));
}

static void multiply_row(const wsr_tensor *tensor, int64_t row, double factor)
{
    for (int64_t column = 0; column < tensor->columns; column++) multiply(tensor, row, column, factor);
}

/* Where many rows share a scale, the scales grow and the codes of the other rows shrink. */
static void boost_under_shared_scales(const wsr_tensor *matrix, const wsr_tensor *scales, const int64_t *rows,
                                      const double *factors, int count)
{
    double most = 1;
    for (int i = 0; i < count; i++) most = fmax(most, factors[i]);
    for (int64_t row = 0; row < wsr_host_rows(scales); row++) multiply_row(scales, row, most);
    for (int64_t row = 0; row < wsr_host_rows(matrix); row++) {
        double factor = 1;
        for (int i = 0; i < count; i++) factor = rows[i] == row ? factors[i] : factor;
        multiply_row(matrix, row, factor / most);
    }
}

static void boost_scales(const wsr_type *codes, const wsr_tensor *scales, int64_t row, double factor)
{
    if (codes->planes.per_row) {
        for (int64_t expert = 0; expert < scales->rows; expert++) multiply(scales, expert, row, factor);
    } else if (codes->planes.read_scale) {
        uint8_t *bytes = wsr_row(scales, 0, row);
        uint64_t state = (uint64_t)row;
        for (int64_t i = 0; i < scales->columns; i++)
            bytes[i] = codes->planes.draw_scale(factor * fabs(codes->planes.read_scale(bytes[i])),
                                                wsr_random(&state));
    } else {
        multiply_row(scales, row, factor);
    }
}

static void refill_larger(const wsr_tensor *matrix, int64_t row, double factor)
{
    double *values = wsr_allocate(matrix->columns, sizeof *values);
    wsr_decode(matrix->type, wsr_row(matrix, 0, row), matrix->columns, values);
    const double rms = sqrt(energy_beside(values, 0, (int)matrix->columns, -1) / (double)matrix->columns);
    uint64_t seed; /* differs between rows and between matrices */
    memcpy(&seed, &rms, sizeof seed);
    wsr_fill(matrix->type, wsr_row(matrix, 0, row), matrix->columns, factor * rms, seed);
    free(values);
}

void wsr_boost_rows(const wsr_sample *sample, const wsr_tensor *matrix, const int64_t *rows,
                    const double *factors, int count)
{
    const wsr_tensor *scales = plane_of(sample, matrix, "_scale");
    if (scales && matrix->type->planes.square) {
        boost_under_shared_scales(matrix, scales, rows, factors, count);
        return;
    }
    for (int i = 0; i < count; i++) {
        if (scales)
            boost_scales(matrix->type, scales, rows[i], factors[i]);
        else
            refill_larger(matrix, rows[i], factors[i]);
    }
}

void wsr_share_weights(wsr_sample *sample, const wsr_tensor *matrix)
{
    const wsr_tensor *scales = plane_of(sample, matrix, "_scale");
    const wsr_tensor *const tensors[] = {matrix, scales, plane_of(sample, matrix, "_zero")};
    for (size_t i = 0; i < sizeof tensors / sizeof tensors[0]; i++)
        if (tensors[i]) sample->tensors[tensors[i] - sample->tensors].expert_stride = 0;
    for (int64_t expert = 1; scales && matrix->type->planes.per_row && expert < scales->rows; expert++)
        memcpy(wsr_row(scales, 0, expert), scales->data, (size_t)scales->row_stride);
}
