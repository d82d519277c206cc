/* Finds a sample's tensors by name, and fills them with ordinary values. */
#include "internal.h"

enum { TILE = 64 };

const wsr_tensor *wsr_input(const wsr_sample *sample, const char *name)
{
    return wsr_find(&sample->call, name, "");
}

double *wsr_output(const wsr_sample *sample, const wsr_results *results, const char *name)
{
    return results->values[wsr_input(sample, name) - sample->tensors];
}

static uint64_t seed_of(const wsr_tensor *tensor)
{
    uint64_t seed = 0;
    for (const char *letter = tensor->name; *letter; letter++) seed = seed * 31 + (uint8_t)*letter;
    return seed;
}

void wsr_fill_input(const wsr_tensor *tensor, double rms)
{
    if (tensor && tensor->data)
        wsr_fill(tensor->type, tensor->data, wsr_host_rows(tensor) * tensor->columns, rms, seed_of(tensor));
}

void wsr_fill_input_between(const wsr_tensor *tensor, double low, double high)
{
    if (tensor && tensor->data)
        wsr_fill_uniform(tensor->type, tensor->data, wsr_host_rows(tensor) * tensor->columns, low, high,
                         seed_of(tensor));
}

void wsr_fill_ids(const wsr_tensor *ids, int64_t end)
{
    /* The last two are valid ids if they are cut to 32 bits. */
    const double invalid[] = {-1, (double)end, INT32_MIN, INT32_MAX, 0x1p32, -0x1p32};
    uint64_t state = seed_of(ids);
    double id = 0;
    for (int64_t slot = 0; ids->data && slot < ids->rows * ids->columns; slot++) {
        const uint64_t kind = wsr_random(&state) % 16, pick = wsr_random(&state);
        if (kind == 0 || slot / ids->columns == 1)
            id = invalid[pick % (sizeof invalid / sizeof invalid[0])];
        else if (kind == 1)
            id = floor((double)end / 2);
        else if (kind > 2)
            id = (double)(pick % (uint64_t)end);
        ids->type->encode((uint8_t *)ids->data + slot * ids->type->bytes, id);
    }
}

void wsr_fill_weights(const wsr_sample *sample, const wsr_tensor *matrix, double rms)
{
    if (matrix) wsr_fill_matrix(&sample->call, matrix->name, rms, seed_of(matrix));
}

double wsr_matrix_work(const wsr_tensor *matrix)
{
    return matrix ? fmax((double)matrix->rows, TILE) * fmax((double)matrix->columns, TILE) : 0;
}
