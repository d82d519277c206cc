/* One case: lay the tensors out, launch, and check every byte that came back. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "internal.h"

/* 0xFF is a NaN, so an input's padding spoils any sum that takes it in. An output's guard is something else,
 * or a store of such a sum could pass for it. */
enum { POISON = 0xFF, OUTPUT_GUARD = 0xA5, SCRATCH_GUARD_BYTES = 256, MAX_SCALARS = 8 };

typedef struct call {
    wsr_session *session;
    const wsr_case *c;
    const wsr_results *results;
    wsr_comparison *comparisons;
    int64_t *picks;                                            /* each token's row of the sample */
    wsr_image before[WSR_MAX_TENSORS], after[WSR_MAX_TENSORS]; /* of the outputs */
    void *scratch;
    size_t scratch_size;
    ws_error *err;
} call;

static wsr_layout layout_of(const wsr_case *c, const char *tensor)
{
    char word[64];
    (void)snprintf(word, sizeof word, " %s ", tensor);
    return c->aligned && strstr(c->aligned, word) ? WSR_ALIGNED : c->layout;
}

static void copy_input(const wsr_tensor *to, const wsr_tensor *from, const int64_t *picks)
{
    for (int64_t row = 0; row < wsr_host_rows(to); row++)
        memcpy(wsr_row(to, 0, row), wsr_row(from, 0, picks ? picks[row] : row), (size_t)from->row_stride);
}

/* What beta multiplies is as large as the result, so that neither hides the other. */
static void start_output(const call *k, int index)
{
    const wsr_tensor *view = &k->before[index].view;
    const bool read = k->c->beta != 0 && k->session->sample.infos[index].role == WS_INPUT_OUTPUT;
    const double rms = read ? k->results->rms[index] / fabsf(k->c->beta) : 0;
    for (int64_t row = 0; row < view->rows; row++) {
        if (read)
            wsr_fill(view->type, wsr_row(view, 0, row), view->columns, rms, wsr_random(&k->session->random));
        else
            memset(wsr_row(view, 0, row), POISON, wsr_bytes(view->type, view->columns));
    }
}

static bool place(call *k, int index)
{
    const wsr_sample *sample = &k->session->sample;
    const ws_tensor_info *info = &sample->infos[index];
    const bool per_token = info->shape[0] == WS_TOKENS;
    const wsr_layout layout = layout_of(k->c, info->name);
    wsr_buffer *buffer = &k->session->buffers[index];
    if (!per_token && buffer->memory && buffer->layout == layout) return true;

    wsr_tensor shape = sample->tensors[index];
    if (per_token) shape.rows = k->c->tokens;
    const int64_t alignment = layout == WSR_ODD ? (int64_t)info->alignment : sample->test->alignment;
    wsr_buffer_close(buffer);
    if (!wsr_buffer_open(buffer, k->session->device, &shape, layout, alignment, k->err)) return false;

    if (info->role != WS_INPUT) {
        k->before[index] = wsr_image_of(buffer, &shape, OUTPUT_GUARD);
        k->after[index] = wsr_image_of(buffer, &shape, 0);
        start_output(k, index);
        return true;
    }
    const wsr_image image = wsr_image_of(buffer, &shape, POISON);
    copy_input(&image.view, &sample->tensors[index], per_token ? k->picks : NULL);
    const bool uploaded = wsr_upload(buffer, &image, k->err);
    free(image.bytes);
    return uploaded;
}

static bool place_scratch(call *k)
{
    if (ws_kernel_scratch_size(k->session->kernel, k->c->tokens, &k->scratch_size, k->err) != WS_OK)
        return false;
    ws_device *device = k->session->device;
    return ws_alloc(device, k->scratch_size + SCRATCH_GUARD_BYTES, &k->scratch, k->err) == WS_OK &&
           wsr_device_fill(device, k->scratch, POISON, k->scratch_size, k->err) &&
           wsr_device_fill(device, (uint8_t *)k->scratch + k->scratch_size, OUTPUT_GUARD, SCRATCH_GUARD_BYTES,
                           k->err);
}

static bool scratch_guard_holds(const call *k)
{
    uint8_t guard[SCRATCH_GUARD_BYTES];
    const uint8_t *end = (uint8_t *)k->scratch + k->scratch_size;
    if (ws_copy(k->session->device, guard, end, sizeof guard, WS_TO_HOST, k->err) != WS_OK) return false;
    for (size_t i = 0; i < sizeof guard; i++)
        if (guard[i] != OUTPUT_GUARD) return wsr_fail(k->err, "the bytes after the scratch were written");
    return true;
}

/* With no tokens, every tensor is null. */
static bool launch(const call *k)
{
    const wsr_session *s = k->session;
    const ws_signature *signature = &s->sample.signature;
    ws_tensor tensors[WSR_MAX_TENSORS] = {0};
    for (uint32_t i = 0; k->c->tokens > 0 && i < signature->tensor_count; i++) {
        if (k->before[i].bytes && !wsr_upload(&s->buffers[i], &k->before[i], k->err)) return false;
        tensors[i] = wsr_buffer_argument(&s->buffers[i]);
    }
    ws_scalar scalars[MAX_SCALARS] = {0};
    for (uint32_t i = 0; i < signature->scalar_count; i++) {
        ws_scalar_info info = {.size = sizeof info};
        if (ws_bundle_scalar(s->bundle, signature->name, i, &info, k->err) != WS_OK) return false;
        if (strcmp(info.name, "beta") == 0) scalars[i].f32 = k->c->beta;
        if (strcmp(info.name, "first_expert") == 0) scalars[i].i32 = k->c->first_expert;
    }
    const ws_launch_args args = {
        sizeof args, k->c->tokens,    tensors, signature->tensor_count, signature->scalar_count, scalars,
        k->scratch,  k->scratch_size, NULL};
    return ws_launch(s->kernel, &args, k->err) == WS_OK && ws_sync(s->device, NULL, k->err) == WS_OK;
}

static bool download(const call *k, int index, uint8_t *to)
{
    const wsr_buffer *buffer = &k->session->buffers[index];
    return ws_copy(buffer->device, to, buffer->memory, buffer->size, WS_TO_HOST, k->err) == WS_OK;
}

static bool check_output(const call *k, int index)
{
    const wsr_image *before = &k->before[index], *after = &k->after[index];
    if (!download(k, index, after->bytes) ||
        !wsr_guards_match(&k->session->buffers[index], before, after, k->err))
        return false;

    const wsr_type *type = after->view.type;
    const int64_t columns = after->view.columns;
    const bool read = k->c->beta != 0 && k->session->sample.infos[index].role == WS_INPUT_OUTPUT;
    double *got = wsr_allocate(2 * columns, sizeof *got), *want = got + columns;
    bool right = true;
    for (int64_t row = 0; right && row < k->c->tokens; row++) {
        memcpy(want, k->results->values[index] + k->picks[row] * columns, (size_t)columns * sizeof *want);
        if (read) wsr_decode(type, wsr_row(&before->view, 0, row), columns, got);
        for (int64_t i = 0; read && i < columns; i++) want[i] += k->c->beta * got[i];
        wsr_decode(type, wsr_row(&after->view, 0, row), columns, got);
        right = wsr_compare_row(&k->comparisons[index], row, got, want, k->err);
    }
    free(got);
    return right;
}

static bool check_repeat(const call *k, int index)
{
    const size_t size = k->session->buffers[index].size;
    uint8_t *again = wsr_allocate((int64_t)size, 1);
    bool same = download(k, index, again);
    if (same && memcmp(again, k->after[index].bytes, size) != 0)
        same = wsr_fail(k->err, "a second run gave other bits in %s", k->after[index].view.name);
    free(again);
    return same;
}

static bool each_output(const call *k, bool (*check)(const call *k, int index))
{
    for (int i = 0; i < WSR_MAX_TENSORS; i++)
        if (k->before[i].bytes && !check(k, i)) return false;
    return true;
}

/* The repeat finds the scratch as the first run left it. */
static bool run_call(call k, bool repeat)
{
    wsr_session *s = k.session;
    k.picks = wsr_allocate(k.c->tokens, sizeof *k.picks);
    for (int64_t t = 0; t < k.c->tokens; t++)
        k.picks[t] = (int64_t)(wsr_random(&s->random) % (uint64_t)s->sample.rows);

    bool right = place_scratch(&k);
    for (int i = 0; right && i < s->sample.call.tensor_count; i++) right = place(&k, i);
    right = right && launch(&k) && scratch_guard_holds(&k) && each_output(&k, check_output);
    if (repeat) right = right && launch(&k) && each_output(&k, check_repeat);

    for (int i = 0; i < WSR_MAX_TENSORS; i++) {
        free(k.before[i].bytes);
        free(k.after[i].bytes);
    }
    if (k.scratch) ws_free(s->device, k.scratch);
    free(k.picks);
    return right;
}

static double bound_of(const wsr_test *test, const char *output)
{
    for (int i = 0; i < WSR_MAX_BOUNDS && test->bounds[i].output; i++)
        if (strcmp(test->bounds[i].output, output) == 0) return test->bounds[i].error;
    return 0;
}

bool wsr_run_case(wsr_session *session, const wsr_case *c, int64_t calls, double *error, ws_error *err)
{
    wsr_comparison comparisons[WSR_MAX_TENSORS];
    call k = {session, c, .comparisons = comparisons, .err = err};
    *error = 0;
    if (c->tokens == 0) return launch(&k);

    wsr_sample *sample = &session->sample;
    const int count = sample->call.tensor_count;
    k.results = wsr_sample_results(sample, c->first_expert);
    for (int i = 0; i < count; i++)
        comparisons[i] = (wsr_comparison){
            &sample->tensors[i], bound_of(sample->test, sample->tensors[i].name), .rms = k.results->rms[i]};
    for (int64_t i = 0; i < calls; i++)
        if (!run_call(k, i == 0)) return false;

    for (int i = 0; i < count; i++) {
        const double pooled = wsr_pooled_error(&comparisons[i]);
        *error = fmax(*error, pooled);
        if (calls * c->tokens >= WSR_POOLED_ROWS && pooled > comparisons[i].bound)
            return wsr_fail(err, "%s has a relative error of %.3g, and the bound is %.3g",
                            sample->tensors[i].name, pooled, comparisons[i].bound);
    }
    return true;
}
