/* `wavesmith run`: one call through the public C API, on .npy files. */
#include "cli/cli.h"
#include "cli/run/arguments.h"

#include <inttypes.h>
#include <stdlib.h>

/* What the call holds on the device. */
typedef struct device_call {
    ws_device *device;
    ws_kernel *kernel;
    void *buffers[WSB_MAX_TENSORS];
    void *scratch;
} device_call;

static void release(device_call *call)
{
    for (size_t i = 0; i < WSB_MAX_TENSORS; i++) ws_free(call->device, call->buffers[i]);
    ws_free(call->device, call->scratch);
    ws_kernel_close(call->kernel);
    ws_device_close(call->device);
}

static ws_status upload(device_call *call, const run_arguments *arguments, ws_tensor *tensors, ws_error *err)
{
    ws_status status = WS_OK;
    for (uint32_t i = 0; status == WS_OK && i < arguments->signature.tensor_count; i++) {
        const npy_array *array = &arguments->tensors[i].array;
        status = ws_alloc(call->device, array->bytes, &call->buffers[i], err);
        if (status == WS_OK && (arguments->tensors[i].info.role & WS_INPUT))
            status = ws_copy(call->device, call->buffers[i], array->data, array->bytes, WS_TO_DEVICE, err);
        tensors[i] = (ws_tensor){.data = call->buffers[i]};
    }
    return status;
}

static ws_status execute(device_call *call, run_arguments *arguments, ws_error *err)
{
    ws_tensor tensors[WSB_MAX_TENSORS];
    ws_launch_args args = {.size = sizeof args,
                           .tokens = arguments->tokens,
                           .tensors = tensors,
                           .tensor_count = arguments->signature.tensor_count,
                           .scalars = arguments->values,
                           .scalar_count = arguments->signature.scalar_count};
    ws_status status = upload(call, arguments, tensors, err);
    if (status == WS_OK) status = ws_kernel_scratch_size(call->kernel, args.tokens, &args.scratch_size, err);
    if (status == WS_OK) status = ws_alloc(call->device, args.scratch_size, &call->scratch, err);
    args.scratch = call->scratch;
    if (status == WS_OK) status = ws_launch(call->kernel, &args, err);
    if (status == WS_OK) status = ws_sync(call->device, NULL, err);
    for (uint32_t i = 0; status == WS_OK && i < args.tensor_count; i++) {
        const npy_array *array = &arguments->tensors[i].array;
        if (arguments->tensors[i].info.role & WS_OUTPUT)
            status = ws_copy(call->device, array->data, call->buffers[i], array->bytes, WS_TO_HOST, err);
    }
    return status;
}

static void print_origin(const device_call *call, const run_arguments *arguments)
{
    static const char *const origins[] = {[WS_FROM_OBJECT] = "code object",
                                          [WS_FROM_FAMILY_SOURCE] = "family source",
                                          [WS_FROM_PORTABLE_SOURCE] = "portable source"};
    ws_device_info device = {.size = sizeof device};
    ws_kernel_info kernel = {.size = sizeof kernel};
    if (ws_device_describe(call->device, &device, NULL) || ws_kernel_describe(call->kernel, &kernel, NULL))
        return;
    const char *how = kernel.cached ? ", cached" : ", compiled";
    printf("%s: %" PRId64 " token%s on %s, from the %s (%s%s)\n", arguments->signature.name,
           arguments->tokens, arguments->tokens == 1 ? "" : "s", device.name, origins[kernel.origin],
           kernel.target, kernel.origin == WS_FROM_OBJECT ? "" : how);
}

static int call_kernel(ws_bundle *bundle, const char *device, const ws_load_options *options,
                       run_arguments *arguments)
{
    device_call call = {0};
    ws_error err;
    ws_status status = ws_device_open(device, &call.device, &err);
    cli_progress("loading", 0, 2);
    if (status == WS_OK)
        status = ws_kernel_load(bundle, call.device, arguments->signature.name, options, &call.kernel, &err);
    cli_progress("running", 1, 2);
    if (status == WS_OK) status = execute(&call, arguments, &err);
    cli_progress_clear();
    if (status == WS_OK) print_origin(&call, arguments);
    release(&call);
    return cli_check_runtime(status, &err);
}

static gen_status write_outputs(const run_arguments *arguments, const char *folder, gen_error *err)
{
    gen_status status = gen_make_folder(folder, err);
    for (uint32_t i = 0; status == GEN_OK && i < arguments->signature.tensor_count; i++) {
        const run_tensor *tensor = &arguments->tensors[i];
        if (!(tensor->info.role & WS_OUTPUT)) continue;
        char *path = gen_format("%s/%s.npy", folder, tensor->info.name);
        status = npy_write(path, &tensor->array, err);
        if (status == GEN_OK) printf("wrote %s\n", path);
        free(path);
    }
    return status;
}

static int run(int argc, char **argv)
{
    const char *device = NULL;
    const char *folder = NULL;
    const char *no_jit = NULL;
    const char *portable = NULL;
    const cli_option options[] = {
        {"output", 'o', "DIR", "the folder for the outputs", &folder},
        {"device", 'd', "D", "hip:N, cuda:N or sim:ARCH (default: the first GPU)", &device},
        {"no-jit", 0, NULL, "fail unless the bundle has a code object for the GPU", &no_jit},
        {"portable", 0, NULL, "take the portable source although the bundle has better", &portable},
        {0}};
    const int first = cli_parse(&cli_run, argc, argv, options);
    if (!folder) cli_usage_error(&cli_run, "-o DIR is missing");
    const ws_load_options load = {
        .size = sizeof load, .no_jit = no_jit != NULL, .portable = portable != NULL};

    ws_bundle *bundle;
    ws_error cause;
    gen_error err;
    run_arguments arguments = {0};
    int status = cli_check_runtime(ws_bundle_open(argv[first], &bundle, &cause), &cause);
    if (!status)
        status = cli_check(
            run_arguments_read(&arguments, bundle, argv[first + 1], argv + first + 2, argc - first - 2, &err),
            &err);
    if (!status) status = call_kernel(bundle, device, &load, &arguments);
    if (!status) status = cli_check(write_outputs(&arguments, folder, &err), &err);
    run_arguments_free(&arguments);
    ws_bundle_close(bundle);
    return status;
}

const cli_command cli_run = {
    .name = "run",
    .usage = "BUNDLE KERNEL -o DIR [--device D] name=FILE.npy ... name=NUMBER ...",
    .summary = "run one kernel of a bundle on .npy files",
    .details =
        "Runs one kernel of a bundle, and writes DIR/name.npy for each output.\n\n"
        "Give each input tensor as name=FILE.npy and each scalar as name=NUMBER; `wavesmith inspect` lists\n"
        "them. Scalars, and an output that is also read, start as 0 unless given. The files' first axis\n"
        "gives the token count. f32, f16, i8, i32 and i64 are themselves, bf16 is uint16, and fp8 and\n"
        "quantised rows are uint8, with the row's bytes as the last axis.",
    .min_operands = 2,
    .max_operands = -1,
    .run = run};
