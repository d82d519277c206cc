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
    const wsr_tensor *up = wsr_input(sample, "up");
    sample->experts = up ? up->experts : 0;
    sample->call.absent = sample->absent;
    return status;
}

int64_t wsr_host_rows(const wsr_tensor *tensor)
{
    return tensor->rows + (tensor->experts - 1) * (tensor->expert_stride / tensor->row_stride);
}

void wsr_sample_fill(wsr_sample *sample, wsr_inputs inputs, int64_t rows)
{
    wsr_sample_free(sample);
    sample->inputs = inputs;
    sample->rows = rows;
    bool tables = false;
    for (int i = 0; i < sample->call.tensor_count; i++) {
        wsr_tensor *tensor = &sample->tensors[i];
        *tensor = shape_of(&sample->infos[i]);
        tables = tables || sample->infos[i].table;
        if (sample->infos[i].shape[0] == WS_TOKENS) tensor->rows = rows;
        if (sample->infos[i].role == WS_INPUT)
            tensor->data = wsr_allocate(wsr_host_rows(tensor), (size_t)tensor->row_stride);
    }
    sample->absent[WSR_ABSENT_EXPERT] = tables && inputs == WSR_ORDINARY;
    sample->test->operation->fill(sample);
}

static double root_mean_square(const double *values, int64_t count)
{
    double sum = 0;
    for (int64_t i = 0; i < count; i++) sum += values[i] * values[i];
    return sqrt(sum / (double)count);
}

wsr_results *wsr_sample_results(wsr_sample *sample, int32_t first_expert)
{
    for (wsr_results *known = sample->results; known; known = known->next)
        if (known->first_expert == first_expert) return known;

    wsr_results *results = wsr_allocate(1, sizeof *results);
    results->next = sample->results;
    sample->results = results;
    results->first_expert = sample->call.first_expert = first_expert;
    for (int i = 0; i < sample->call.tensor_count; i++) {
        if (sample->infos[i].shape[0] != WS_TOKENS) continue;
        results->values[i] = wsr_allocate(sample->rows * sample->tensors[i].columns, sizeof(double));
        results->seen[i] = wsr_allocate(2 * sample->rows, sizeof(wsr_seen));
    }
    sample->test->operation->expect(sample, results);
    for (int i = 0; i < sample->call.tensor_count; i++)
        if (results->values[i])
            results->rms[i] = root_mean_square(results->values[i], sample->rows * sample->tensors[i].columns);
    return results;
}

bool wsr_row_has_work(const wsr_sample *sample, const wsr_results *results, int64_t row)
{
    if (sample->experts == 0) return true;
    const wsr_tensor *ids = wsr_input(sample, "ids");
    const double *chosen = wsr_output(sample, results, "ids") + row * ids->columns;
    for (int64_t slot = 0; slot < ids->columns; slot++) {
        const double expert =
            (ids->data ? wsr_element(ids, 0, row, slot) : chosen[slot]) - results->first_expert;
        if (expert >= 0 && expert < (double)sample->experts && !sample->absent[(int64_t)expert]) return true;
    }
    return false;
}

void wsr_sample_free(wsr_sample *sample)
{
    while (sample->results) {
        wsr_results *results = sample->results;
        sample->results = results->next;
        for (int i = 0; i < WSR_MAX_TENSORS; i++) {
            for (int64_t row = 0; results->seen[i] && row < 2 * sample->rows; row++)
                free(results->seen[i][row].bytes);
            free(results->seen[i]);
            free(results->values[i]);
        }
        free(results);
    }
    for (int i = 0; i < sample->call.tensor_count; i++) {
        free(sample->tensors[i].data);
        sample->tensors[i].data = NULL;
    }
}
