/* What a kernel's signature says about its work. Nothing here knows an operation by name. */
#ifndef CLI_BENCH_SIGNATURE_H
#define CLI_BENCH_SIGNATURE_H

#include "runtime/bundle_format.h"
#include "wavesmith.h"

#include <stdbool.h>

typedef struct bench_signature {
    ws_tensor_info tensors[WSB_MAX_TENSORS];
    uint32_t count;
    int64_t experts;         /* what ids count up to, or 0 */
    int64_t slots;           /* ids per token, or 1 */
    double stack_bytes;      /* of the tensors that hold a matrix per expert */
    double products_a_token; /* multiply-adds; 0 for a kernel that has no matrix */
    bool approximate;        /* it has the error bounds of `experts`, and not those of a plain product */
} bench_signature;

/* It lives as long as the bundle. */
ws_status bench_signature_read(const ws_bundle *bundle, const char *kernel, bench_signature *out,
                               ws_error *err);

/* Whether the same tensors serve both. */
bool bench_signature_equal(const bench_signature *a, const bench_signature *b);

enum { BENCH_NO_TENSOR = WSB_MAX_TENSORS };

/* The index of the tensor called `name` and then `suffix`, or BENCH_NO_TENSOR. */
uint32_t bench_tensor_named(const bench_signature *signature, const char *name, const char *suffix);

bool bench_has_tokens(const ws_tensor_info *tensor);
bool bench_name_ends(const ws_tensor_info *tensor, const char *suffix);
int64_t bench_columns(const ws_tensor_info *tensor);
int64_t bench_rows(const ws_tensor_info *tensor, int64_t tokens);

/* The bytes that a call must read or write, counting the experts that evenly spread ids are expected to hit.
 */
double bench_least_bytes(const bench_signature *signature, int64_t tokens);

#endif
