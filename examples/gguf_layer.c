/* Maps a GGUF model, and runs one of its layers on the weights as they lie in the file.
 *
 *     wavesmith import model.gguf -o model.lua && wavesmith build model.lua -o out
 *     cc gguf_layer.c $(pkg-config --cflags --libs wavesmith) -lm -o gguf_layer
 *     ./gguf_layer model.gguf out/model.wsb [KERNEL] LAYER [DEVICE]
 *
 * The bundle says which kernel serves LAYER, unless KERNEL names one. The input is made up. For each token
 * the program prints the chosen experts, and the first values and the norm of y. */
#include "gguf_file.h"

#include <ctype.h>
#include <math.h>
#include <wavesmith.h>

enum { TOKENS = 16, MAX_TENSORS = 64, SHOWN = 8 };

/* The name in the file of each tensor that a `moe` can take. */
static const char *const stored_names[][2] = {
    {"router", "ffn_gate_inp.weight"},
    {"logit_bias", "ffn_gate_inp.bias"},
    {"bias", "exp_probs_b.bias"},
    {"gate", "ffn_gate_exps.weight"},
    {"up", "ffn_up_exps.weight"},
    {"down", "ffn_down_exps.weight"},
    {"gate_bias", "ffn_gate_exps.bias"},
    {"up_bias", "ffn_up_exps.bias"},
    {"down_bias", "ffn_down_exps.bias"},
    {"expert_scale", "ffn_down_exps.scale"},
    {"gate_global", "ffn_gate_exps.scale"},
    {"up_global", "ffn_up_exps.scale"},
    {"down_global", "ffn_down_exps.scale"},
    {"shared_gate_global", "ffn_gate_shexp.scale"},
    {"shared_up_global", "ffn_up_shexp.scale"},
    {"shared_down_global", "ffn_down_shexp.scale"},
    {"shared_gate", "ffn_gate_shexp.weight"},
    {"shared_up", "ffn_up_shexp.weight"},
    {"shared_down", "ffn_down_shexp.weight"},
    {"shared_mix", "ffn_gate_inp_shexp.weight"},
};

static ws_error err;
static ws_device *device;
static gguf_layer layer;
static void *buffers[MAX_TENSORS + 1];
static size_t buffer_count;

static void check(ws_status status)
{
    if (status != WS_OK) stop("wavesmith", err.message);
}

static void *allocate(size_t bytes)
{
    void *memory = calloc(bytes, 1);
    if (!memory) stop("calloc", "out of memory");
    return memory;
}

/* Device memory that holds `bytes` from the host, or anything if that is NULL. */
static void *upload(const void *host, size_t bytes)
{
    void **buffer = &buffers[buffer_count++];
    check(ws_alloc(device, bytes, buffer, &err));
    if (host) check(ws_copy(device, *buffer, host, bytes, WS_TO_DEVICE, &err));
    return *buffer;
}

/* The bytes go from the mapping to the device unchanged: the kernels read ggml's own layouts. */
static void *upload_stored(const gguf_tensor *tensor, const ws_tensor_info *info)
{
    uint64_t bytes = (uint64_t)info->row_bytes;
    for (uint32_t axis = 0; axis + 1 < info->rank; axis++) bytes *= (uint64_t)info->shape[axis];
    if (bytes > tensor->room) stop(tensor->name, "the file is cut short");
    return upload(tensor->data, bytes);
}

/* A file lists dimensions fastest first, and a signature slowest first. */
static const gguf_tensor *matching(const gguf_tensor *tensor, const ws_tensor_info *info)
{
    if (!tensor) stop(info->name, "the layer has no such tensor");
    bool same = tensor->type && strcmp(tensor->type, info->type) == 0;
    for (uint32_t i = 0; i < GGUF_MAX_RANK; i++)
        same = same && tensor->dims[i] == (i < info->rank ? info->shape[info->rank - 1 - i] : 1);
    if (!same) stop(tensor->name, "its format or shape is not the kernel's. See `layers` in the spec");
    return tensor;
}

/* Each expert has its gate rows and then its up rows, so one copy serves both, with a wider expert stride. */
static ws_tensor bind_fused(const gguf_tensor *fused, ws_tensor_info info)
{
    static const char *data;
    const int64_t half = info.shape[1] * info.row_bytes;
    info.shape[1] *= 2;
    matching(fused, &info);
    if (!data) data = upload_stored(fused, &info);
    return (ws_tensor){.data = data + (strcmp(info.name, "up") == 0 ? half : 0), .expert_stride = 2 * half};
}

/* For a matrix that has no global scale in a layer where others do. */
static ws_tensor bind_ones(const ws_tensor_info *info)
{
    float *ones = allocate((size_t)info->row_bytes);
    for (int64_t i = 0; i < info->shape[0]; i++) ones[i] = 1;
    const ws_tensor tensor = {.data = upload(ones, (size_t)info->row_bytes)};
    free(ones);
    return tensor;
}

static ws_tensor bind_weight(const ws_tensor_info *info)
{
    const gguf_tensor *fused = gguf_find(&layer, "ffn_gate_up_exps.weight"), *stored = NULL;
    if (fused && (strcmp(info->name, "gate") == 0 || strcmp(info->name, "up") == 0))
        return bind_fused(fused, *info);
    for (size_t i = 0; i < sizeof stored_names / sizeof *stored_names; i++)
        if (strcmp(info->name, stored_names[i][0]) == 0) stored = gguf_find(&layer, stored_names[i][1]);
    if (!stored && strstr(info->name, "_global")) return bind_ones(info);
    return (ws_tensor){.data = upload_stored(matching(stored, info), info)};
}

/* With the token ids 0, 1, 2 and so on, a hash layer's ids are the first rows of its table. */
static ws_tensor bind_hashed_ids(ws_tensor_info info)
{
    const gguf_tensor *table = gguf_find(&layer, "ffn_gate_tid2eid.weight");
    info.shape[0] = table && table->dims[1] > TOKENS ? table->dims[1] : TOKENS;
    matching(table, &info);
    info.shape[0] = TOKENS;
    return (ws_tensor){.data = upload_stored(table, &info)};
}

static ws_tensor bind_input(const ws_tensor_info *info)
{
    const size_t count = TOKENS * (size_t)info->shape[1];
    if (strcmp(info->type, "f32") != 0) stop(info->name, "this example takes dtype = \"f32\"");
    float *x = allocate(count * sizeof *x);
    for (size_t i = 0; i < count; i++) x[i] = (float)(i * i % 1009) / 504 - 1;
    const ws_tensor tensor = {.data = upload(x, count * sizeof *x)};
    free(x);
    return tensor;
}

static ws_tensor bind(const ws_tensor_info *info)
{
    if (info->table) stop(info->name, "this example takes addressing = \"stride\"");
    if (info->shape[0] != WS_TOKENS) return bind_weight(info);
    if (info->role != WS_INPUT) return (ws_tensor){.data = upload(NULL, TOKENS * (size_t)info->row_bytes)};
    return strcmp(info->name, "ids") == 0 ? bind_hashed_ids(*info) : bind_input(info);
}

/* A copy of the tensor called `name`, whose values are 4 bytes wide. */
static void *download(const char *name, const ws_tensor_info *infos, const ws_tensor *tensors,
                      int64_t *columns)
{
    for (size_t i = 0; infos[i].name; i++) {
        if (strcmp(infos[i].name, name) != 0) continue;
        *columns = infos[i].shape[1];
        if (infos[i].row_bytes != 4 * *columns) stop(name, "this example takes f32 and i32");
        const size_t bytes = TOKENS * (size_t)infos[i].row_bytes;
        void *host = allocate(bytes);
        check(ws_copy(device, host, tensors[i].data, bytes, WS_TO_HOST, &err));
        return host;
    }
    stop(name, "the kernel has no such tensor");
}

static void print_result(const ws_tensor_info *infos, const ws_tensor *tensors)
{
    int64_t k, hidden;
    int32_t *ids = download("ids", infos, tensors, &k);
    float *y = download("y", infos, tensors, &hidden);
    for (int t = 0; t < TOKENS; t++) {
        double squares = 0;
        printf("token %2d: experts", t);
        for (int64_t j = 0; j < k; j++) printf(" %d", ids[t * k + j]);
        printf("; y");
        for (int64_t i = 0; i < hidden; i++) {
            const double value = y[t * hidden + i];
            squares += value * value;
            if (i < SHOWN) printf(" %.5g", value);
        }
        printf("; norm %.5g\n", sqrt(squares));
    }
    free(ids);
    free(y);
}

static void run_layer(ws_bundle *bundle, const char *name)
{
    ws_signature signature = {.size = sizeof signature};
    check(ws_bundle_signature(bundle, name, &signature, &err));
    if (strcmp(signature.operation, "moe") != 0 || signature.tensor_count > MAX_TENSORS)
        stop(name, "this is no `moe` kernel");

    ws_tensor_info infos[MAX_TENSORS + 1] = {0};
    ws_tensor tensors[MAX_TENSORS] = {0};
    for (uint32_t i = 0; i < signature.tensor_count; i++) {
        infos[i].size = sizeof infos[i];
        check(ws_bundle_tensor(bundle, name, i, &infos[i], &err));
        tensors[i] = bind(&infos[i]);
    }

    ws_kernel *kernel;
    ws_launch_args args = {
        .size = sizeof args, .tokens = TOKENS, .tensors = tensors, .tensor_count = signature.tensor_count};
    check(ws_kernel_load(bundle, device, name, NULL, &kernel, &err));
    check(ws_kernel_scratch_size(kernel, TOKENS, &args.scratch_size, &err));
    if (args.scratch_size > 0) args.scratch = upload(NULL, args.scratch_size);
    check(ws_launch(kernel, &args, &err));
    print_result(infos, tensors);
    ws_kernel_close(kernel);
}

int main(int argc, char **argv)
{
    const bool names_kernel = argc > 3 && !isdigit((unsigned char)argv[3][0]);
    const int at = 3 + names_kernel; /* where LAYER is */
    char *end = NULL;
    const unsigned long number = argc == at + 1 || argc == at + 2 ? strtoul(argv[at], &end, 10) : 0;
    if (!end || end == argv[at] || *end || number > UINT32_MAX) {
        fputs("usage: gguf_layer MODEL.gguf BUNDLE [KERNEL] LAYER [DEVICE]\n", stderr);
        return 2;
    }
    gguf_read_layer(argv[1], (uint32_t)number, &layer);

    static ws_bundle *bundle;
    check(ws_bundle_open(argv[2], &bundle, &err));
    const char *name = names_kernel ? argv[3] : ws_bundle_layer_kernel(bundle, (uint32_t)number);
    if (!name) stop(argv[2], "no kernel has this layer in its `layers`");
    check(ws_device_open(argv[at + 1], &device, &err));
    run_layer(bundle, name);

    for (size_t i = 0; i < buffer_count; i++) ws_free(device, buffers[i]);
    ws_device_close(device);
    ws_bundle_close(bundle);
    return 0;
}
