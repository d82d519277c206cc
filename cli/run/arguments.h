/* Turns the name=VALUE operands of `run` into a kernel's tensors and scalars, on the host. */
#ifndef CLI_RUN_ARGUMENTS_H
#define CLI_RUN_ARGUMENTS_H

#include "bundle_format.h"
#include "cli/run/npy.h"
#include "wavesmith.h"

typedef struct run_tensor {
    ws_tensor_info info;
    const char *path; /* NULL if no operand names it */
    npy_array array;  /* zeros, without a path */
} run_tensor;

typedef struct run_scalar {
    ws_scalar_info info;
    const char *text;
} run_scalar;

typedef struct run_arguments {
    ws_signature signature;
    int64_t tokens;
    const char *tokens_from; /* the tensor that gave the count */
    run_tensor tensors[WSB_MAX_TENSORS];
    run_scalar scalars[WSB_MAX_SCALARS];
    ws_scalar values[WSB_MAX_SCALARS];
} run_arguments;

/* `arguments` starts as zeros, and is freed whatever the status. */
gen_status run_arguments_read(run_arguments *arguments, const ws_bundle *bundle, const char *kernel,
                              char **operands, int count, gen_error *err);
void run_arguments_free(run_arguments *arguments);

#endif
