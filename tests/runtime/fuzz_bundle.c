/* Gives any bytes a valid header, as a forger would, and then loads and launches every kernel that they hold.
 */
#include "bundle.h"
#include "device.h"
#include "elf_bounds.h"
#include "hash.h"

#include <stdlib.h>
#include <string.h>

static ws_status name_compiler(void *device, char *id, size_t capacity, ws_error *err)
{
    (void)device, (void)capacity, (void)err;
    id[0] = '\0';
    return WS_OK;
}

static ws_status compile(void *device, const ws_compile_job *job, void **image, size_t *size, ws_error *err)
{
    (void)device, (void)err;
    *image = strdup(job->source);
    *size = strlen(job->source);
    return WS_OK;
}

static ws_status load(void *device, const void *image, size_t size, uint32_t wave, void **module,
                      ws_error *err)
{
    (void)device, (void)wave, (void)err;
    *module = NULL;
    ws_elf_is_whole(image, size);
    return WS_OK;
}

static ws_status find(void *device, void *module, const char *symbol, uint32_t lds, void **function,
                      ws_error *err)
{
    (void)device, (void)module, (void)lds, (void)err;
    *function = strchr(symbol, '\0');
    return WS_OK;
}

static ws_status launch(void *device, const ws_dispatch *dispatch, ws_error *err)
{
    (void)device, (void)err;
    const uint32_t *grid = dispatch->grid;
    const double threads = (double)grid[0] * grid[1] * grid[2] * dispatch->block;
    if (!dispatch->function || threads < 1 || threads > UINT32_MAX || grid[1] > 65535 || grid[2] > 65535)
        abort();
    return WS_OK;
}

static void exercise(ws_bundle *bundle, const char *name, ws_device *device)
{
    static _Alignas(256) char memory[1];
    static const int64_t token_counts[] = {1, 5, 1 << 26, INT64_MAX};
    const ws_load_options options = {.size = sizeof options, .cache_dir = ""};
    ws_signature signature = {.size = sizeof signature};
    ws_tensor tensors[WSB_MAX_TENSORS];
    ws_kernel *kernel;
    ws_error err;
    if (ws_bundle_signature(bundle, name, &signature, &err) != WS_OK) abort();
    for (uint32_t i = 0; i < signature.tensor_count; i++) {
        ws_tensor_info info = {.size = sizeof info};
        if (ws_bundle_tensor(bundle, name, i, &info, &err) != WS_OK || strchr(info.name, '/')) abort();
        tensors[i] = (ws_tensor){.data = memory};
    }
    if (signature.layer_count && !ws_bundle_layer_kernel(bundle, signature.layers[signature.layer_count - 1]))
        abort();
    if (ws_kernel_load(bundle, device, name, &options, &kernel, &err) != WS_OK) return;
    ws_kernel_check_signature(kernel, 0, &err);
    for (size_t i = 0; i < sizeof token_counts / sizeof token_counts[0]; i++) {
        ws_launch_args args = {sizeof args, token_counts[i], tensors, signature.tensor_count,
                               .scratch = memory};
        ws_kernel_scratch_size(kernel, args.tokens, &args.scratch_size, &err);
        ws_launch(kernel, &args, &err);
    }
    ws_kernel_close(kernel);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const ws_backend backend = {.name = "fuzz",
                                       .compiler_id = name_compiler,
                                       .compile = compile,
                                       .load = load,
                                       .function = find,
                                       .launch = launch};
    static ws_device device = {1, &backend, NULL, {.chip = "gfx1100", .wave = 32, .multiprocessors = 8}};
    ws_bundle *bundle;
    ws_error err;
    ws_bundle_open_memory(data, size, &bundle, &err);
    ws_bundle_close(bundle);
    if (size < offsetof(wsb_header, layers)) return 0;

    wsb_header *forged = malloc(size);
    if (!forged) return 0;
    memcpy(forged, data, size);
    forged->size = size;
    forged->checksum = ws_checksum(&forged->name, size - offsetof(wsb_header, name));
    ws_bundle_open_memory(forged, size, &bundle, &err);
    free(forged);
    for (size_t i = 0; i < ws_bundle_kernel_count(bundle); i++)
        exercise(bundle, ws_bundle_kernel_name(bundle, i), &device);
    ws_bundle_close(bundle);
    return 0;
}
