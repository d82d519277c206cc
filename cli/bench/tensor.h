/* Copies of one tensor on the device, full of valid random data. */
#ifndef CLI_BENCH_TENSOR_H
#define CLI_BENCH_TENSOR_H

#include "cli/bench/signature.h"

typedef struct bench_tensor {
    char *data;
    size_t bytes, pitch, copies; /* a copy holds `bytes`, and the next starts `pitch` further on */
    void *tables;                /* NULL, or for each copy a pointer to each expert */
    size_t table_bytes;
} bench_tensor;

/* An output starts as NaNs. Free the tensor whatever this returns. */
ws_status bench_tensor_make(ws_device *device, const bench_signature *signature, uint32_t index,
                            int64_t tokens, size_t copies, bench_tensor *out, ws_error *err);
void bench_tensor_free(ws_device *device, const bench_tensor *tensor);

/* What the call with that number passes for the tensor. */
const void *bench_tensor_copy(const bench_tensor *tensor, size_t number);

/* Sets every bit of the first copy, so that an element left unwritten shows. */
ws_status bench_tensor_poison(ws_device *device, const bench_tensor *tensor, ws_error *err);

#endif
