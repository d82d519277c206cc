/* What the parts of the harness share. */
#ifndef WSR_HARNESS_INTERNAL_H
#define WSR_HARNESS_INTERNAL_H

#include "reference/harness.h"
#include "reference/random.h"
#include "reference/support.h"
#include "wavesmith.h"

enum {
    WSR_MAX_TENSORS = 32,
    WSR_POOLED_ROWS = 16, /* that an error bound is taken over */
    /* On the host, each expert starts this many rows after the one before, so a layer takes little more
     * memory than one expert. On the device they lie apart. */
    WSR_EXPERT_SHIFT = 3
};

/* Leaves a message, and returns false. */
bool wsr_fail(ws_error *err, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* The sample: every input on the host, with `rows` rows for the tokens, and the reference's results. */

typedef struct wsr_results {
    struct wsr_results *next;
    int32_t first_expert;
    double *values[WSR_MAX_TENSORS]; /* room for every tensor of tokens, since given ids are copied too */
    double rms[WSR_MAX_TENSORS];
} wsr_results;

typedef struct wsr_sample {
    const wsr_test *test;
    ws_signature signature;
    ws_tensor_info infos[WSR_MAX_TENSORS];
    wsr_tensor tensors[WSR_MAX_TENSORS];
    wsr_call call;
    int64_t rows;
    wsr_results *results;
} wsr_sample;

struct wsr_operation {
    /* For one token, in multiply-adds or their like. It reads only the shapes. */
    double (*work)(const wsr_sample *sample);
    void (*fill)(const wsr_sample *sample);
    void (*expect)(const wsr_sample *sample, wsr_results *results);
};

ws_status wsr_sample_describe(wsr_sample *sample, const wsr_test *test, const ws_bundle *bundle,
                              ws_error *err);
void wsr_sample_fill(wsr_sample *sample, int64_t rows);
const wsr_results *wsr_sample_results(wsr_sample *sample, int32_t first_expert);
void wsr_sample_free(wsr_sample *sample);

/* For the operations. The two that fill do nothing for a tensor that the kernel does not read. */
const wsr_tensor *wsr_input(const wsr_sample *sample, const char *name);
double *wsr_output(const wsr_sample *sample, const wsr_results *results, const char *name);
void wsr_fill_input(const wsr_tensor *tensor, double rms);
void wsr_fill_input_between(const wsr_tensor *tensor, double low, double high);
/* Mostly below `end`, with a crowded expert, repeats, ids far out of range, and a row with no valid id. */
void wsr_fill_ids(const wsr_tensor *ids, int64_t end);
/* The rows that the host holds of a tensor. */
int64_t wsr_host_rows(const wsr_tensor *tensor);

/* A tensor on the device, with guard bytes round it and between its rows. */

typedef struct wsr_buffer {
    ws_device *device;
    uint8_t *memory;
    wsr_layout layout;
    size_t offset, size; /* of the first row, and of everything */
    int64_t row_stride, expert_stride;
} wsr_buffer;

/* The host's copy of a buffer's rows, in the same layout. */
typedef struct wsr_image {
    uint8_t *bytes;
    wsr_tensor view;
} wsr_image;

/* `alignment` is what the layout is to have, and no more. */
bool wsr_buffer_open(wsr_buffer *buffer, ws_device *device, const wsr_tensor *shape, wsr_layout layout,
                     int64_t alignment, ws_error *err);
void wsr_buffer_close(wsr_buffer *buffer);
ws_tensor wsr_buffer_argument(const wsr_buffer *buffer);
bool wsr_device_fill(ws_device *device, uint8_t *to, uint8_t byte, size_t size, ws_error *err);

/* Every byte starts as `guard`. The caller frees `bytes`. */
wsr_image wsr_image_of(const wsr_buffer *buffer, const wsr_tensor *shape, uint8_t guard);
bool wsr_upload(const wsr_buffer *buffer, const wsr_image *image, ws_error *err);
/* Whether the two differ only within their rows. */
bool wsr_guards_match(const wsr_buffer *buffer, const wsr_image *before, const wsr_image *after,
                      ws_error *err);

/* Comparing */

typedef struct wsr_comparison {
    const wsr_tensor *output;
    double bound; /* 0: exact */
    double rms;   /* of a typical row */
    double squared_error, squared_value;
} wsr_comparison;

bool wsr_compare_row(wsr_comparison *c, int64_t row, const double *got, const double *want, ws_error *err);
/* The relative L2 error of the rows so far. */
double wsr_pooled_error(const wsr_comparison *c);

/* Running */

/* How often each case launches, with 0 for one that the simulator's budget leaves out. */
void wsr_plan_calls(const wsr_sample *sample, bool limited, int64_t *calls);
/* How many rows the reference computes. */
int64_t wsr_plan_rows(const wsr_sample *sample, bool simulated);

typedef struct wsr_session {
    ws_bundle *bundle;
    ws_device *device;
    ws_kernel *kernel;
    wsr_sample sample;
    wsr_buffer buffers[WSR_MAX_TENSORS]; /* the weights stay from case to case */
    uint64_t random;
} wsr_session;

/* Launches `calls` times with fresh rows. `error` receives the largest pooled error. */
bool wsr_run_case(wsr_session *session, const wsr_case *c, int64_t calls, double *error, ws_error *err);

#endif
