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
    const ws_kernel *kernel;
    const wsr_run *run;
    const wsr_case *c;
    wsr_results *results;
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
    if (c->ends && strstr(c->ends, word)) return WSR_ROUND_ENDS;
    return c->aligned && strstr(c->aligned, word) ? WSR_ALIGNED : c->layout;
}

static void copy_input(const wsr_tensor *to, const wsr_tensor *from, const int64_t *picks)
{
    for (int64_t row = 0; row < wsr_host_rows(to); row++)
        memcpy(wsr_row(to, 0, row), wsr_row(from, 0, picks ? picks[row] : row), (size_t)from->row_stride);
}

static bool reads_output(const call *k, int index)
{
    return k->c->beta != 0 && k->session->sample.infos[index].role == WS_INPUT_OUTPUT;
}

/* What beta multiplies goes with the token's row of the sample. It is as large as the result, so that neither
 * hides the other. */
static void start_output(const call *k, int index)
{
    const wsr_tensor *view = &k->before[index].view;
    const bool read = reads_output(k, index);
    const double rms = read ? k->results->rms[index] / fabsf(k->c->beta) : 0;
    for (int64_t row = 0; row < view->rows; row++) {
        if (read)
            wsr_fill(view->type, wsr_row(view, 0, row), view->columns, rms, (uint64_t)k->picks[row]);
        else
            memset(wsr_row(view, 0, row), POISON, wsr_bytes(view->type, view->columns));
    }
}

/* A table of vectors has one row for each expert. */
static wsr_tensor device_shape(const call *k, int index)
{
    const ws_tensor_info *info = &k->session->sample.infos[index];
    wsr_tensor shape = k->session->sample.tensors[index];
    if (info->shape[0] == WS_TOKENS) shape.rows = k->run->tokens;
    if (info->table && info->rank == 2) {
        shape.experts = shape.rows;
        shape.rows = 1;
        shape.expert_stride = shape.row_stride;
    }
    return shape;
}

static bool place(call *k, int index)
{
    const wsr_sample *sample = &k->session->sample;
    const ws_tensor_info *info = &sample->infos[index];
    const bool per_token = info->shape[0] == WS_TOKENS;
    const wsr_layout layout = layout_of(k->c, info->name);
    wsr_buffer *buffer = &k->session->buffers[index];
    if (!per_token && buffer->memory && buffer->placement.layout == layout) return true;

    const wsr_tensor shape = device_shape(k, index);
    const int64_t alignment = layout == WSR_ODD ? (int64_t)info->alignment : sample->test->alignment;
    const wsr_placement placement = {layout, alignment, info->table != 0, sample->ends_only, sample->absent};
    wsr_buffer_close(buffer);
    if (!wsr_buffer_open(buffer, k->session->device, &shape, placement, k->err)) return false;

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
    if (ws_kernel_scratch_size(k->kernel, k->run->tokens, &k->scratch_size, k->err) != WS_OK) return false;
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
    for (uint32_t i = 0; k->run->tokens > 0 && i < signature->tensor_count; i++) {
        if (k->before[i].bytes && !wsr_upload(&s->buffers[i], &k->before[i], k->err)) return false;
        tensors[i] = wsr_buffer_argument(&s->buffers[i]);
    }
    ws_scalar scalars[MAX_SCALARS] = {0};
    for (uint32_t i = 0; i < signature->scalar_count; i++) {
        ws_scalar_info info = {.size = sizeof info};
        if (ws_bundle_scalar(s->bundle, signature->name, i, &info, k->err) != WS_OK) return false;
        if (strcmp(info.name, "beta") == 0) scalars[i].f32 = k->c->beta;
        if (strcmp(info.name, "first_expert") == 0) scalars[i].i32 = k->run->first_expert;
    }
    const ws_launch_args args = {
        sizeof args, k->run->tokens,  tensors, signature->tensor_count, signature->scalar_count, scalars,
        k->scratch,  k->scratch_size, NULL};
    return ws_launch(k->kernel, &args, k->err) == WS_OK && ws_sync(s->device, NULL, k->err) == WS_OK;
}

static bool download(const call *k, int index, uint8_t *to)
{
    const wsr_buffer *buffer = &k->session->buffers[index];
    return ws_copy(buffer->device, to, buffer->memory, buffer->size, WS_TO_HOST, k->err) == WS_OK;
}

static bool compare_with_reference(const call *k, int index, int64_t row, wsr_seen *seen)
{
    const wsr_tensor *before = &k->before[index].view, *after = &k->after[index].view;
    const int64_t columns = after->columns;
    double *got = wsr_allocate(2 * columns, sizeof *got), *want = got + columns;
    memcpy(want, k->results->values[index] + k->picks[row] * columns, (size_t)columns * sizeof *want);
    if (reads_output(k, index)) {
        wsr_decode(after->type, wsr_row(before, 0, row), columns, got);
        for (int64_t i = 0; i < columns; i++) want[i] += k->c->beta * got[i];
    }
    wsr_decode(after->type, wsr_row(after, 0, row), columns, got);
    const bool right = wsr_compare_row(&k->comparisons[index], row, got, want, seen, k->err);
    free(got);
    return right;
}

/* Bytes that were found right for the same row of the sample need no second look, so large calls are quick.
 */
static bool check_row(const call *k, int index, int64_t row)
{
    const wsr_sample *sample = &k->session->sample;
    const wsr_tensor *after = &k->after[index].view;
    const size_t size = wsr_bytes(after->type, after->columns);
    wsr_seen *seen = &k->results->seen[index][k->picks[row] + (reads_output(k, index) ? sample->rows : 0)];
    if (!seen->bytes || memcmp(seen->bytes, wsr_row(after, 0, row), size) != 0) {
        wsr_seen now = {seen->bytes, k->c->variant, .tokens = k->run->tokens};
        if (!compare_with_reference(k, index, row, &now)) return false;
        if (seen->bytes && sample->test->batch_invariant)
            return wsr_fail(k->err,
                            "%s[%lld] has other bits than the same token got from %s, in a call of %lld",
                            after->name, (long long)row, seen->variant, (long long)seen->tokens);
        if (!now.bytes) now.bytes = wsr_allocate((int64_t)size, 1);
        memcpy(now.bytes, wsr_row(after, 0, row), size);
        *seen = now;
    }
    wsr_pool_row(&k->comparisons[index], seen);
    return true;
}

static bool check_output(const call *k, int index)
{
    bool right = download(k, index, k->after[index].bytes) &&
                 wsr_guards_match(&k->session->buffers[index], &k->before[index], &k->after[index], k->err);
    for (int64_t row = 0; right && row < k->run->tokens; row++) right = check_row(k, index, row);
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

/* Ordinary rows come at random, but for a first one that some expert has to work on. Hard rows come in turn,
 * from a place that differs between cases. */
static bool pick_rows(const call *k, int64_t earlier_calls)
{
    const wsr_sample *sample = &k->session->sample;
    const int64_t first = (k->c - sample->test->cases) + earlier_calls * k->run->tokens;
    for (int64_t t = 0; t < k->run->tokens; t++) {
        const uint64_t draw =
            sample->inputs == WSR_ORDINARY ? wsr_random(&k->session->random) : (uint64_t)(first + t);
        k->picks[t] = (int64_t)(draw % (uint64_t)sample->rows);
    }
    for (int64_t tries = 0; tries < sample->rows; tries++) {
        if (wsr_row_has_work(sample, k->results, k->picks[0])) return true;
        k->picks[0] = (k->picks[0] + 1) % sample->rows;
    }
    /* With one expert, any other `first_expert` leaves none. */
    return sample->experts == 1 || wsr_fail(k->err, "no token of the test reaches an expert");
}

/* The repeat finds the scratch as the first run left it. */
static bool run_call(call k, int64_t earlier_calls)
{
    wsr_session *s = k.session;
    const bool repeat = k.run->repeats && earlier_calls == 0;
    k.picks = wsr_allocate(k.run->tokens, sizeof *k.picks);
    bool right = pick_rows(&k, earlier_calls) && place_scratch(&k);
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

bool wsr_run_case(wsr_session *session, const ws_kernel *kernel, const wsr_run *run, double *error,
                  ws_error *err)
{
    wsr_comparison comparisons[WSR_MAX_TENSORS];
    call k = {session, kernel, run, run->c, .comparisons = comparisons, .err = err};
    *error = 0;
    if (run->tokens == 0) return launch(&k);

    wsr_sample *sample = &session->sample;
    const int count = sample->call.tensor_count;
    k.results = wsr_sample_results(sample, run->first_expert);
    for (int i = 0; i < count; i++) {
        const char *name = sample->tensors[i].name;
        comparisons[i] =
            (wsr_comparison){&sample->tensors[i], bound_of(sample->test, name),
                             sample->test->each_token && strcmp(name, "y") == 0, .rms = k.results->rms[i]};
    }
    for (int64_t i = 0; i < run->calls; i++)
        if (!run_call(k, i)) return false;

    for (int i = 0; i < count; i++) {
        const double pooled = wsr_pooled_error(&comparisons[i]);
        *error = fmax(*error, comparisons[i].each_row ? comparisons[i].worst : pooled);
        if (run->calls * run->tokens >= WSR_POOLED_ROWS && pooled > comparisons[i].bound)
            return wsr_fail(err, "%s has a relative error of %.3g, and the bound is %.3g",
                            sample->tensors[i].name, pooled, comparisons[i].bound);
    }
    return true;
}
