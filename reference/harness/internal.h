/* What the parts of the harness share. */
#ifndef WSR_HARNESS_INTERNAL_H
#define WSR_HARNESS_INTERNAL_H

#include "reference/harness.h"
#include "reference/random.h"
#include "reference/support.h"
#include "wavesmith.h"

enum {
    WSR_MAX_TENSORS = 64,
    WSR_POOLED_ROWS = 16, /* that an error bound is taken over */
    WSR_HARD_ROWS = 4,    /* the kinds of row that inputs other than the ordinary ones take in turn */
    /* On the host, each expert starts this many rows after the one before, so a layer takes little more
     * memory than one expert. On the device they lie apart. */
    WSR_EXPERT_SHIFT = 3,
    /* A layer that is too large for the simulator runs on this many experts at one end of it, and
     * `first_expert` puts every other id out of range. */
    WSR_END_EXPERTS = 2,
    WSR_ABSENT_EXPERT = 1 /* has null pointers in a table, under ordinary inputs */
};

/* Leaves a message, and returns false. */
bool wsr_fail(ws_error *err, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* sample.c: every input on the host, with `rows` rows for the tokens, and the reference's results. */

/* What a kernel gave for a row of the sample, when that was found right. */
typedef struct wsr_seen {
    uint8_t *bytes; /* NULL: nothing yet */
    const char *variant;
    int64_t tokens;
    double squared_error, squared_value;
} wsr_seen;

typedef struct wsr_results {
    struct wsr_results *next;
    int32_t first_expert;
    double *values[WSR_MAX_TENSORS]; /* room for every tensor of tokens, since given ids are copied too */
    double rms[WSR_MAX_TENSORS];
    wsr_seen *seen[WSR_MAX_TENSORS]; /* for each row without beta, and then for each with it */
} wsr_results;

typedef struct wsr_sample {
    const wsr_test *test;
    ws_signature signature;
    ws_tensor_info infos[WSR_MAX_TENSORS];
    wsr_tensor tensors[WSR_MAX_TENSORS];
    wsr_call call;
    int64_t experts; /* 0 for an operation that runs none */
    bool ends_only;  /* whether only the experts at the two ends are on the device */
    bool absent[WSR_MAX_EXPERTS];
    wsr_inputs inputs;
    int64_t rows; /* 0 until it is filled */
    wsr_results *results;
} wsr_sample;

/* What one token costs, in multiply-adds or their like. */
typedef struct wsr_work {
    double alone;  /* whatever the tile */
    double dense;  /* in the products that every token takes */
    double expert; /* in each expert that it chooses */
} wsr_work;

struct wsr_operation {
    wsr_work (*work)(const wsr_sample *sample); /* reads only the shapes */
    void (*fill)(wsr_sample *sample);
    void (*expect)(const wsr_sample *sample, wsr_results *results);
};

ws_status wsr_sample_describe(wsr_sample *sample, const wsr_test *test, const ws_bundle *bundle,
                              ws_error *err);
/* Replaces what the sample held. */
void wsr_sample_fill(wsr_sample *sample, wsr_inputs inputs, int64_t rows);
wsr_results *wsr_sample_results(wsr_sample *sample, int32_t first_expert);
/* False for a row whose ids name no expert that runs. */
bool wsr_row_has_work(const wsr_sample *sample, const wsr_results *results, int64_t row);
void wsr_sample_free(wsr_sample *sample);
/* The rows that the host holds of a tensor. */
int64_t wsr_host_rows(const wsr_tensor *tensor);

/* inputs.c, for the operations. Those that fill do nothing for a tensor that the kernel does not read. */

const wsr_tensor *wsr_input(const wsr_sample *sample, const char *name);
double *wsr_output(const wsr_sample *sample, const wsr_results *results, const char *name);
void wsr_fill_input(const wsr_tensor *tensor, double rms);
void wsr_fill_input_between(const wsr_tensor *tensor, double low, double high);
/* With its planes. */
void wsr_fill_weights(const wsr_sample *sample, const wsr_tensor *matrix, double rms);
/* Mostly below `end`, with a crowded expert, repeats, ids far out of range, and a row with no valid id. */
void wsr_fill_ids(const wsr_tensor *ids, int64_t end);
/* No kernel does less work than a tile of 64 rows and columns. 0 for NULL. */
double wsr_matrix_work(const wsr_tensor *matrix);

/* For `moe`, from the router's operation. */
wsr_work wsr_router_work(const wsr_sample *sample);
void wsr_fill_selection(const wsr_sample *sample);

/* weights.c: edits of filled matrices in any format. */

/* Makes those columns 0, and leaves the weights beside them ordinary. False if the format holds no 0. */
bool wsr_zero_columns(const wsr_sample *sample, const wsr_tensor *matrix, const int64_t *columns, int count);
/* Makes each of those rows about its factor, which is above 1, times as large. */
void wsr_boost_rows(const wsr_sample *sample, const wsr_tensor *matrix, const int64_t *rows,
                    const double *factors, int count);
/* Gives every expert the first one's weights. It comes after the filling, and before the other edits. */
void wsr_share_weights(wsr_sample *sample, const wsr_tensor *matrix);

/* outliers.c. Rows take turns at two sizes of outlier, on weights that are zero and on ordinary ones. The
 * first of each pair edits the weights, and the second one row of normal values. */

/* False if some format holds no 0. Matrices that are NULL or meet another input are left out. */
bool wsr_prepare_outliers_in_x(const wsr_sample *sample);
void wsr_put_outliers_in_x(double *x, int64_t length, int64_t row, bool zeroed, uint64_t *state);

/* The root mean square of `x` that leaves room for outliers below the activations' usual limits. */
#define WSR_QUIET_X 0.1
void wsr_prepare_outliers_in_intermediate(wsr_sample *sample);
/* Leaves x[0] as it is. */
void wsr_put_outliers_in_intermediate(const wsr_sample *sample, double *x, int64_t row);

/* buffers.c: a tensor on the device, with guard bytes round it and between its rows. */

typedef struct wsr_placement {
    wsr_layout layout;
    int64_t alignment; /* what the layout is to have, and no more */
    bool table;        /* experts lie out of order, and the kernel gets their addresses */
    bool ends_only;
    const bool *absent; /* of a table's experts; may be NULL */
} wsr_placement;

typedef struct wsr_buffer {
    ws_device *device;
    wsr_placement placement;
    uint8_t *memory;
    void *table;
    bool mapped;         /* the memory is the host's, and only what is written takes room */
    size_t offset, size; /* of the first row, and of everything */
    int64_t rows, row_stride, expert_stride;
} wsr_buffer;

/* The host's copy of a buffer's rows, in the same layout. */
typedef struct wsr_image {
    uint8_t *bytes;
    wsr_tensor view;
} wsr_image;

bool wsr_buffer_open(wsr_buffer *buffer, ws_device *device, const wsr_tensor *shape, wsr_placement placement,
                     ws_error *err);
void wsr_buffer_close(wsr_buffer *buffer);
ws_tensor wsr_buffer_argument(const wsr_buffer *buffer);
bool wsr_device_fill(ws_device *device, uint8_t *to, uint8_t byte, size_t size, ws_error *err);

/* Every byte starts as `guard`. The caller frees `bytes`. */
wsr_image wsr_image_of(const wsr_buffer *buffer, const wsr_tensor *shape, uint8_t guard);
bool wsr_upload(const wsr_buffer *buffer, const wsr_image *image, ws_error *err);
/* Whether the two differ only within their rows. */
bool wsr_guards_match(const wsr_buffer *buffer, const wsr_image *before, const wsr_image *after,
                      ws_error *err);

/* compare.c */

typedef struct wsr_comparison {
    const wsr_tensor *output;
    double bound;  /* 0: exact */
    bool each_row; /* must meet it alone */
    double rms;    /* of a typical row */
    double squared_error, squared_value;
    double worst; /* the relative error of a row */
} wsr_comparison;

/* Leaves the row's two sums in `seen`. */
bool wsr_compare_row(const wsr_comparison *c, int64_t row, const double *got, const double *want,
                     wsr_seen *seen, ws_error *err);
void wsr_pool_row(wsr_comparison *c, const wsr_seen *seen);
/* The relative L2 error of the rows so far. */
double wsr_pooled_error(const wsr_comparison *c);

/* budget.c */

/* What runs of a case. */
typedef struct wsr_run {
    const wsr_case *c;
    const wsr_variant *variant;
    int64_t tokens;
    int64_t calls; /* 0 if the simulator's budget leaves the case out */
    bool repeats;  /* whether the first call runs twice */
    int32_t first_expert;
} wsr_run;

/* Fills a run for each case, and `ends_only`. */
void wsr_plan_runs(wsr_sample *sample, bool limited, wsr_run *runs);
/* How many rows the reference computes. */
int64_t wsr_plan_rows(const wsr_sample *sample, wsr_inputs inputs, bool simulated);

/* case.c */

typedef struct wsr_session {
    ws_bundle *bundle;
    ws_device *device;
    wsr_sample sample;
    wsr_buffer buffers[WSR_MAX_TENSORS]; /* the weights stay from case to case */
    uint64_t random;
} wsr_session;

/* Launches with fresh rows for each call. `error` receives the largest error that was held to a bound. */
bool wsr_run_case(wsr_session *session, const ws_kernel *kernel, const wsr_run *run, double *error,
                  ws_error *err);

#endif
