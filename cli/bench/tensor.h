/* Copies of one tensor on the device, full of valid random data. */
#ifndef CLI_BENCH_TENSOR_H
#define CLI_BENCH_TENSOR_H

#include "cli/bench/signature.h"

typedef struct bench_tensor {
    char *data;
    size_t bytes, pitch, copies; /* a copy holds `bytes`, and the next starts `pitch` further on */
} bench_tensor;

/* An output starts as NaNs. The caller frees `out->data` on the device, whatever this returns. */
ws_status bench_tensor_make(ws_device *device, const bench_signature *signature, uint32_t index,
                            int64_t tokens, size_t copies, bench_tensor *out, ws_error *err);

/* Sets every bit of the first copy, so that an element left unwritten shows. */
ws_status bench_tensor_poison(ws_device *device, const bench_tensor *tensor, ws_error *err);

#endif
