/* `wavesmith run`: one call through the public C API, on .npy files. */
#include "cli/cli.h"
#include "cli/run/call.h"

#include <inttypes.h>
#include <stdlib.h>

static void print_origin(const ws_device *opened, const ws_kernel *loaded, const run_arguments *arguments)
{
    static const char *const origins[] = {[WS_FROM_OBJECT] = "code object",
                                          [WS_FROM_FAMILY_SOURCE] = "family source",
                                          [WS_FROM_PORTABLE_SOURCE] = "portable source"};
    ws_device_info device = {.size = sizeof device};
    ws_kernel_info kernel = {.size = sizeof kernel};
    if (ws_device_describe(opened, &device, NULL) || ws_kernel_describe(loaded, &kernel, NULL)) return;
    const char *how = kernel.cached ? ", cached" : ", compiled";
    printf("%s: %" PRId64 " token%s on %s, from the %s (%s%s)\n", arguments->signature.name,
           arguments->tokens, arguments->tokens == 1 ? "" : "s", device.name, origins[kernel.origin],
           kernel.target, kernel.origin == WS_FROM_OBJECT ? "" : how);
}

static int call_kernel(ws_bundle *bundle, const char *device_name, const ws_load_options *options,
                       run_arguments *arguments)
{
    ws_device *device;
    ws_kernel *kernel = NULL;
    ws_error err;
    ws_status status = ws_device_open(device_name, &device, &err);
    cli_progress("loading", 0, 2);
    if (status == WS_OK)
        status = ws_kernel_load(bundle, device, arguments->signature.name, options, &kernel, &err);
    cli_progress("running", 1, 2);
    if (status == WS_OK) status = run_call(device, kernel, arguments, &err);
    cli_progress_clear();
    if (status == WS_OK) print_origin(device, kernel, arguments);
    ws_kernel_close(kernel);
    ws_device_close(device);
    return cli_check_runtime(status, &err);
}

static char *output_path(const char *folder, const run_tensor *tensor)
{
    return gen_format("%s/%s.npy", folder, tensor->info.name);
}

/* An output that is also read may start from its own earlier file. It replaces no other input. */
static gen_status check_outputs(const run_arguments *arguments, const char *folder, gen_error *err)
{
    const run_tensor *first = arguments->tensors, *end = first + arguments->signature.tensor_count;
    gen_status status = GEN_OK;
    for (const run_tensor *output = first; status == GEN_OK && output < end; output++) {
        if (!(output->info.role & WS_OUTPUT)) continue;
        char *path = output_path(folder, output);
        for (const run_tensor *input = first; input < end; input++)
            if (input != output && input->path) cli_protect_input(&cli_run, input->path, path);
        status = gen_check_output(path, NPY_MARK, err);
        free(path);
    }
    return status;
}

static gen_status write_outputs(const run_arguments *arguments, const char *folder, gen_error *err)
{
    gen_output outputs[WSB_MAX_TENSORS];
    size_t count = 0;
    for (uint32_t i = 0; i < arguments->signature.tensor_count; i++) {
        const run_tensor *tensor = &arguments->tensors[i];
        if (!(tensor->info.role & WS_OUTPUT)) continue;
        size_t size;
        const char *bytes = npy_encode(&tensor->array, &size);
        outputs[count++] = (gen_output){output_path(folder, tensor), NPY_MARK, bytes, size};
    }
    gen_status status = gen_make_folder(folder, err);
    if (status == GEN_OK) status = gen_write_outputs(outputs, count, err);
    for (size_t i = 0; i < count; i++) {
        if (status == GEN_OK) printf("wrote %s\n", outputs[i].path);
        free((void *)outputs[i].path);
        free((void *)outputs[i].bytes);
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
    if (!status) status = cli_check(check_outputs(&arguments, folder, &err), &err);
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
        "quantised rows are uint8, with the row's bytes as the last axis. A kernel that takes its experts "
        "by\n"
        "table gets them from the same stacked file. Only an earlier output of `run` is ever replaced.",
    .min_operands = 2,
    .max_operands = -1,
    .run = run};
