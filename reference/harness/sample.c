/* The inputs that a test draws its rows from, and the reference's results for them. */
#include <stdlib.h>
#include <string.h>

#include "internal.h"

static wsr_tensor shape_of(const ws_tensor_info *info)
{
    const int64_t *last = &info->shape[info->rank - 1];
    return (wsr_tensor){
        .name = info->name,
        .type = wsr_type_named(info->type),
        .experts = info->rank == 3 ? last[-2] : 1,
        .rows = info->rank >= 2 ? last[-1] : 1,
        .columns = *last,
        .expert_stride = WSR_EXPERT_SHIFT * info->row_bytes,
        .row_stride = info->row_bytes,
    };
}

ws_status wsr_sample_describe(wsr_sample *sample, const wsr_test *test, const ws_bundle *bundle,
                              ws_error *err)
{
    *sample = (wsr_sample){test, .signature.size = sizeof(ws_signature), .call.tensors = sample->tensors};
    ws_status status = ws_bundle_signature(bundle, test->kernel, &sample->signature, err);
    for (uint32_t i = 0; status == WS_OK && i < sample->signature.tensor_count; i++) {
        sample->infos[i].size = sizeof(ws_tensor_info);
        status = ws_bundle_tensor(bundle, test->kernel, i, &sample->infos[i], err);
        if (status == WS_OK) sample->tensors[sample->call.tensor_count++] = shape_of(&sample->infos[i]);
    }
    return status;
}

int64_t wsr_host_rows(const wsr_tensor *tensor)
{
    return tensor->rows + (tensor->experts - 1) * WSR_EXPERT_SHIFT;
}

void wsr_sample_fill(wsr_sample *sample, int64_t rows)
{
    sample->rows = rows;
    for (int i = 0; i < sample->call.tensor_count; i++) {
        wsr_tensor *tensor = &sample->tensors[i];
        if (sample->infos[i].shape[0] == WS_TOKENS) tensor->rows = rows;
        if (sample->infos[i].role == WS_INPUT)
            tensor->data = wsr_allocate(wsr_host_rows(tensor), (size_t)tensor->row_stride);
    }
    sample->test->operation->fill(sample);
}

static double root_mean_square(const double *values, int64_t count)
{
    double sum = 0;
    for (int64_t i = 0; i < count; i++) sum += values[i] * values[i];
    return sqrt(sum / (double)count);
}

const wsr_results *wsr_sample_results(wsr_sample *sample, int32_t first_expert)
{
    for (const wsr_results *known = sample->results; known; known = known->next)
        if (known->first_expert == first_expert) return known;

    wsr_results *results = wsr_allocate(1, sizeof *results);
    results->next = sample->results;
    sample->results = results;
    results->first_expert = sample->call.first_expert = first_expert;
    for (int i = 0; i < sample->call.tensor_count; i++)
        if (sample->infos[i].shape[0] == WS_TOKENS)
            results->values[i] = wsr_allocate(sample->rows * sample->tensors[i].columns, sizeof(double));
    sample->test->operation->expect(sample, results);
    for (int i = 0; i < sample->call.tensor_count; i++)
        if (results->values[i])
            results->rms[i] = root_mean_square(results->values[i], sample->rows * sample->tensors[i].columns);
    return results;
}

void wsr_sample_free(wsr_sample *sample)
{
    while (sample->results) {
        wsr_results *results = sample->results;
        sample->results = results->next;
        for (int i = 0; i < WSR_MAX_TENSORS; i++) free(results->values[i]);
        free(results);
    }
    for (int i = 0; i < sample->call.tensor_count; i++) free(sample->tensors[i].data);
}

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
