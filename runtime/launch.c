/* A launch checks everything first, so that a refused call has queued nothing. It uses only the stack. */
#include "error.h"
#include "kernel.h"
#include "sized.h"

#include <inttypes.h>

enum { SCRATCH_ALIGNMENT = 16, TABLE_ALIGNMENT = 8, TABLE_ENTRY_ALIGNMENT = 16, MAX_GRID_YZ = 65535 };

typedef struct call {
    const ws_kernel *kernel;
    const ws_launch_args *args;
    ws_error *err;
    uint64_t tokens;
    uint32_t units;
    ws_tensor tensors[WSB_MAX_TENSORS];     /* with packed strides spelled out */
    uint64_t address_bits[WSB_MAX_TENSORS]; /* the pointer and the strides that count, or-ed together */
    uint64_t end_bits[WSB_MAX_TENSORS];     /* the same of the pointer and the bytes from there to the end */
} call;

#define refuse(c, format, ...)                                                                               \
    ws_fail((c)->err, WS_BAD_ARGUMENT, "%s: " format, ws_kernel_name((c)->kernel), __VA_ARGS__)
#define refuse_tensor(c, record, format, ...)                                                                \
    refuse(c, "%s " format, ws_bundle_text((c)->kernel->bundle, (record)->name), __VA_ARGS__)

/* Resolves one axis's stride. `extent` comes in as the bytes that one item spans, and leaves as the axis's.
 */
static inline ws_status check_axis(const call *c, const wsb_tensor *record, uint32_t axis, int64_t *stride,
                                   int64_t *packed, int64_t *extent)
{
    const int64_t length = record->shape[axis] == WS_TOKENS ? (int64_t)c->tokens : record->shape[axis];
    if (*stride == 0) *stride = *packed;
    if (*stride < *extent) {
        const char *item = axis + 2 == record->rank ? "row" : "expert";
        return refuse_tensor(c, record, "has the %s stride %" PRId64 ", and one %s takes %" PRId64 " bytes",
                             item, *stride, item, *extent);
    }
    if (__builtin_mul_overflow(*stride, length, packed))
        return refuse_tensor(c, record, "passes 2^63 bytes: %" PRId64 " at a stride of %" PRId64, length,
                             *stride);
    *extent += *packed - *stride;
    return WS_OK;
}

/* The table's own pointers lie on the device, so they are taken on trust. */
static ws_status check_table(const call *c, const wsb_tensor *record, const ws_tensor *tensor)
{
    if ((uintptr_t)tensor->data % TABLE_ALIGNMENT)
        return refuse_tensor(c, record, "is misaligned: a table of pointers must lie at a multiple of %d",
                             TABLE_ALIGNMENT);
    const int64_t stride = record->rank == 3 ? tensor->expert_stride : tensor->row_stride;
    if (stride)
        return refuse_tensor(
            c, record, "is a table of pointers, so its stride from expert to expert must be 0, not %" PRId64,
            stride);
    return WS_OK;
}

static inline ws_status check_tensor(call *c, const wsb_tensor *record, uint32_t index)
{
    ws_tensor *tensor = &c->tensors[index];
    *tensor = c->args->tensors[index];
    if (!tensor->data) return refuse_tensor(c, record, "(tensor %u) is NULL", index);
    if (record->table && check_table(c, record, tensor)) return WS_BAD_ARGUMENT;

    int64_t extent = (int64_t)record->row_bytes;
    int64_t packed = extent;
    const uint64_t start = record->table ? TABLE_ENTRY_ALIGNMENT : (uintptr_t)tensor->data;
    uint64_t bits = start;
    const int strided_axes = record->rank - 1 - record->table;
    if (strided_axes >= 1) {
        if (check_axis(c, record, record->rank - 2, &tensor->row_stride, &packed, &extent))
            return WS_BAD_ARGUMENT;
        bits |= (uint64_t)tensor->row_stride;
    } else {
        tensor->row_stride = packed;
    }
    if (strided_axes == 2) {
        if (check_axis(c, record, 0, &tensor->expert_stride, &packed, &extent)) return WS_BAD_ARGUMENT;
        bits |= (uint64_t)tensor->expert_stride;
    } else {
        tensor->expert_stride = 0;
    }
    if (bits & (record->alignment - 1))
        return refuse_tensor(c, record,
                             "is misaligned: its pointer and strides must be multiples of %" PRIu64,
                             record->alignment);
    c->address_bits[index] = bits;
    c->end_bits[index] = start | (uint64_t)extent;
    return WS_OK;
}

static ws_status check_arguments(call *c)
{
    const ws_launch_args *args = c->args;
    const wsb_kernel *record = c->kernel->record;
    if (args->tensor_count != record->tensors.count)
        return refuse(c, "tensor_count is %u, and the kernel takes %" PRIu64, args->tensor_count,
                      record->tensors.count);
    if (args->scalar_count > record->scalars.count)
        return refuse(c, "scalar_count is %u, and the kernel takes %" PRIu64, args->scalar_count,
                      record->scalars.count);
    if (!args->tensors || (args->scalar_count && !args->scalars))
        return refuse(c, "%s is NULL", args->tensors ? "scalars" : "tensors");

    const wsb_tensor *tensors = ws_bundle_at(c->kernel->bundle, record->tensors);
    for (uint32_t i = 0; i < args->tensor_count; i++)
        if (check_tensor(c, &tensors[i], i) != WS_OK) return WS_BAD_ARGUMENT;
    return WS_OK;
}

static inline bool are_multiples(const call *c, const uint64_t *bits, const uint8_t *multiples)
{
    for (uint32_t i = 0; multiples && i < c->args->tensor_count; i++)
        if (multiples[i] && (bits[i] & (multiples[i] - 1U))) return false;
    return true;
}

static inline bool fits(const call *c, const wsb_variant *variant)
{
    if (c->tokens < ws_variant_min_tokens(c->kernel, variant) || c->tokens > variant->max_tokens)
        return false;
    const ws_bundle *bundle = c->kernel->bundle;
    return are_multiples(c, c->address_bits, ws_variant_alignment(bundle, variant)) &&
           are_multiples(c, c->end_bits, ws_variant_ends(bundle, variant));
}

static const wsb_variant *choose_variant(const call *c)
{
    const wsb_variant *variants = c->kernel->variants;
    for (uint64_t i = 0; i < c->kernel->variant_count; i++)
        if (fits(c, &variants[i])) return &variants[i];
    return NULL;
}

static ws_status check_scratch(const call *c, const wsb_variant *variant)
{
    const uint64_t need = ws_rule_value(&variant->scratch, c->tokens, c->units);
    if (need == 0) return WS_OK;
    const size_t given = c->args->scratch ? c->args->scratch_size : 0;
    if (given < need || need == WS_RULE_OVERFLOW)
        return refuse(c, "%" PRIu64 " tokens need %" PRIu64 " bytes of scratch, and the call gives %zu",
                      c->tokens, need, given);
    if ((uintptr_t)c->args->scratch % SCRATCH_ALIGNMENT)
        return refuse(c, "the scratch is misaligned: its pointer must be a multiple of %d",
                      SCRATCH_ALIGNMENT);
    return WS_OK;
}

/* The limits are the stricter of HIP's and CUDA's. HIP counts a grid's threads in 32 bits. */
static ws_status plan_step(const call *c, const wsb_step *step, ws_dispatch *dispatch)
{
    const ws_kernel *kernel = c->kernel;
    const wsb_entry *entry =
        (const wsb_entry *)ws_bundle_at(kernel->bundle, kernel->build->entries) + step->entry;
    const uint64_t x = ws_rule_value(&step->grid[0], c->tokens, c->units);
    const uint64_t y = ws_rule_value(&step->grid[1], c->tokens, c->units);
    const uint64_t z = ws_rule_value(&step->grid[2], c->tokens, c->units);
    if (x > INT32_MAX || y > MAX_GRID_YZ || z > MAX_GRID_YZ || x * y * z > UINT32_MAX ||
        x * y * z * entry->block > UINT32_MAX)
        return refuse(c, "%" PRIu64 " tokens need a grid beyond the device's limits; split the batch",
                      c->tokens);
    *dispatch = (ws_dispatch){.function = kernel->functions[step->entry],
                              .grid = {(uint32_t)x, (uint32_t)y, (uint32_t)z},
                              .block = entry->block,
                              .dynamic_lds = entry->dynamic_lds,
                              .stream = c->args->stream};
    return WS_OK;
}

/* Where the argument's value lies. One that has to be worked out goes in `slot`. */
static inline void *place_of(call *c, const wsb_arg *arg, uint64_t *slot)
{
    switch (arg->kind) {
    case WSB_ARG_DATA:
        return (void *)&c->tensors[arg->index].data;
    case WSB_ARG_ROW_STRIDE:
        return &c->tensors[arg->index].row_stride;
    case WSB_ARG_EXPERT_STRIDE:
        return &c->tensors[arg->index].expert_stride;
    case WSB_ARG_SCALAR:
        *slot = arg->index < c->args->scalar_count ? (uint32_t)c->args->scalars[arg->index].i32 : 0;
        return slot;
    default:
        *slot = ws_rule_value(&arg->rule, c->tokens, c->units);
        if (arg->kind == WSB_ARG_SCRATCH) *slot += (uintptr_t)c->args->scratch;
        return slot;
    }
}

static ws_status queue_step(call *c, const wsb_step *step, ws_dispatch *dispatch)
{
    if (!dispatch->grid[0] || !dispatch->grid[1] || !dispatch->grid[2]) return WS_OK; /* HIP refuses it */
    const wsb_arg *args = ws_bundle_at(c->kernel->bundle, step->args);
    void *params[WSB_MAX_ARGS];
    uint64_t slots[WSB_MAX_ARGS];
    for (uint64_t i = 0, count = step->args.count; i < count; i++)
        params[i] = place_of(c, &args[i], &slots[i]);
    dispatch->params = params;
    const ws_device *device = c->kernel->device;
    const ws_status status = device->backend->launch(device->state, dispatch, c->err);
    dispatch->params = NULL;
    return status;
}

static ws_status run(call *c)
{
    ws_status status = check_arguments(c);
    if (status != WS_OK) return status;
    const wsb_variant *variant = choose_variant(c);
    if (!variant) return refuse(c, "no variant takes %" PRIu64 " tokens; split the batch", c->tokens);

    const wsb_step *steps = ws_bundle_at(c->kernel->bundle, variant->steps);
    const uint64_t count = variant->steps.count;
    ws_dispatch dispatches[WSB_MAX_STEPS];
    status = check_scratch(c, variant);
    for (uint64_t i = 0; status == WS_OK && i < count; i++) status = plan_step(c, &steps[i], &dispatches[i]);
    for (uint64_t i = 0; status == WS_OK && i < count; i++) status = queue_step(c, &steps[i], &dispatches[i]);
    return status;
}

ws_status ws_launch(const ws_kernel *kernel, const ws_launch_args *args, ws_error *err)
{
    if (!kernel || !args) return ws_fail(err, WS_BAD_ARGUMENT, "ws_launch: kernel or args is NULL");
    if (args->size != sizeof *args && ws_sized_check(args, sizeof *args, "ws_launch_args", err) != WS_OK)
        return WS_BAD_ARGUMENT;
    if (args->tokens == 0) return WS_OK;

    call c; /* an initialiser would clear the arrays, which costs more than the checks do */
    c.kernel = kernel;
    c.args = args;
    c.err = err;
    c.tokens = (uint64_t)args->tokens;
    c.units = kernel->device->info.multiprocessors;
    if (args->tokens < 0) return refuse(&c, "the token count is %" PRId64, args->tokens);
    return run(&c);
}
