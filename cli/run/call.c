#include "cli/run/call.h"

#include <stdlib.h>

typedef struct device_memory {
    ws_device *device;
    void **buffers;
    size_t count;
} device_memory;

/* A new buffer, which holds `host` unless that is NULL. */
static ws_status add_buffer(device_memory *memory, const void *host, size_t bytes, void **out, ws_error *err)
{
    const ws_status status = ws_alloc(memory->device, bytes, out, err);
    if (status != WS_OK) return status;
    memory->buffers =
        (void **)gen_allocated(realloc((void *)memory->buffers, (memory->count + 1) * sizeof(void *)));
    memory->buffers[memory->count++] = *out;
    return host ? ws_copy(memory->device, *out, host, bytes, WS_TO_DEVICE, err) : WS_OK;
}

/* Each expert gets a buffer of its own, which gives it the alignment that a table's pointers need. */
static ws_status add_table(device_memory *memory, const npy_array *stacked, void **out, ws_error *err)
{
    const size_t experts = (size_t)stacked->shape[0], bytes = stacked->bytes / experts;
    void **pointers = (void **)gen_allocated(calloc(experts, sizeof *pointers));
    ws_status status = WS_OK;
    for (size_t e = 0; status == WS_OK && e < experts; e++)
        status = add_buffer(memory, (const char *)stacked->data + e * bytes, bytes, &pointers[e], err);
    if (status == WS_OK)
        status = add_buffer(memory, (const void *)pointers, experts * sizeof *pointers, out, err);
    free((void *)pointers);
    return status;
}

static ws_status add_tensor(device_memory *memory, const run_tensor *tensor, void **out, ws_error *err)
{
    if (tensor->info.table) return add_table(memory, &tensor->array, out, err);
    const void *start = tensor->info.role & WS_INPUT ? tensor->array.data : NULL;
    return add_buffer(memory, start, tensor->array.bytes, out, err);
}

ws_status run_call(ws_device *device, const ws_kernel *kernel, run_arguments *arguments, ws_error *err)
{
    device_memory memory = {.device = device};
    ws_tensor tensors[WSB_MAX_TENSORS];
    ws_launch_args args = {.size = sizeof args,
                           .tokens = arguments->tokens,
                           .tensors = tensors,
                           .tensor_count = arguments->signature.tensor_count,
                           .scalars = arguments->values,
                           .scalar_count = arguments->signature.scalar_count};
    ws_status status = WS_OK;
    for (uint32_t i = 0; status == WS_OK && i < args.tensor_count; i++) {
        void *data = NULL;
        status = add_tensor(&memory, &arguments->tensors[i], &data, err);
        tensors[i] = (ws_tensor){.data = data};
    }
    if (status == WS_OK) status = ws_kernel_scratch_size(kernel, args.tokens, &args.scratch_size, err);
    if (status == WS_OK) status = add_buffer(&memory, NULL, args.scratch_size, &args.scratch, err);
    if (status == WS_OK) status = ws_launch(kernel, &args, err);
    if (status == WS_OK) status = ws_sync(device, NULL, err);
    for (uint32_t i = 0; status == WS_OK && i < args.tensor_count; i++) {
        const npy_array *array = &arguments->tensors[i].array;
        if (arguments->tensors[i].info.role & WS_OUTPUT)
            status = ws_copy(device, array->data, tensors[i].data, array->bytes, WS_TO_HOST, err);
    }
    while (memory.count > 0) ws_free(device, memory.buffers[--memory.count]);
    free((void *)memory.buffers);
    return status;
}
