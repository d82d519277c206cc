/* Times ggml on a MoE layer, in the graph that llama.cpp builds for Qwen3, so that a back end's fusions
 * apply.
 *
 *   ggml_peer DEVICE FORMAT,... TOKENS,... [HIDDEN,INTERMEDIATE,EXPERTS,K]
 *
 * DEVICE is ggml's name, such as CUDA0, and the shape is by default Qwen3-30B-A3B's. Each line of output is a
 * format, a token count and the median microseconds of one layer, or "unsupported". */
#include "ggml-alloc.h"
#include "ggml-backend.h"
#include "ggml.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum {
    MAX_LIST = 64,
    MAX_NUMBER = 1 << 16,
    MIN_COPIES = 4,
    MAX_COPIES = 64,
    UNCACHED_BYTES = 256 << 20, /* that one graph reads: several times a GPU's last cache */
    DISTINCT_BLOCKS = 2048,
    WARM_RUNS = 4, /* ggml's CUDA back end records a graph once it has seen it unchanged */
    SAMPLES = 9,
    SAMPLE_MICROSECONDS = 10000,
};

enum { GATE, UP, DOWN, MATRICES };

typedef struct {
    int64_t hidden, intermediate, experts, k;
} shape;

typedef struct {
    struct ggml_tensor *router, *matrices[MATRICES];
} layer;

/* Tensors that share one buffer on the device. */
typedef struct {
    struct ggml_context *context;
    ggml_backend_buffer_t buffer;
} storage;

static void require(bool condition, const char *what, const char *subject)
{
    if (condition) return;
    fprintf(stderr, "ggml_peer: %s: %s\n", what, subject);
    exit(1);
}

static void *allocate(size_t bytes)
{
    void *memory = malloc(bytes);
    require(memory, "out of memory", "the host");
    return memory;
}

static storage new_storage(size_t tensors, size_t extra_bytes)
{
    const struct ggml_init_params params = {.mem_size = tensors * ggml_tensor_overhead() + extra_bytes,
                                            .no_alloc = true};
    return (storage){.context = ggml_init(params)};
}

static void place(storage *tensors, ggml_backend_t device)
{
    tensors->buffer = ggml_backend_alloc_ctx_tensors(tensors->context, device);
    require(tensors->buffer, "out of memory", ggml_backend_name(device));
}

static void free_storage(storage tensors)
{
    ggml_backend_buffer_free(tensors.buffer);
    ggml_free(tensors.context);
}

static uint32_t random_bits(void)
{
    static uint64_t state = 1;
    state = state * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)(state >> 32);
}

static void fill_floats(struct ggml_tensor *tensor, float limit)
{
    float *values = allocate(ggml_nbytes(tensor));
    for (int64_t i = 0; i < ggml_nelements(tensor); i++)
        values[i] = limit * ((float)random_bits() * 0x1p-31F - 1);
    ggml_backend_tensor_set(tensor, values, 0, ggml_nbytes(tensor));
    free(values);
}

/* Draws bytes until they decode to weights of a plain size. ggml's quantisers take seconds to start. */
static void draw_block(enum ggml_type format, uint8_t *block, float *decoded)
{
    const struct ggml_type_traits *traits = ggml_get_type_traits(format);
    for (;;) {
        for (size_t i = 0; i < traits->type_size; i++) block[i] = (uint8_t)random_bits();
        traits->to_float(block, decoded, traits->blck_size);
        float squares = 0;
        for (int64_t i = 0; i < traits->blck_size; i++) squares += decoded[i] * decoded[i];
        const float size = sqrtf(squares / (float)traits->blck_size);
        if (size > 0.01F && size < 0.5F) return;
    }
}

/* Every expert gets the same blocks, since a cache goes by address. */
static void fill_experts(struct ggml_tensor *tensor)
{
    const size_t block_bytes = ggml_type_size(tensor->type), expert_bytes = tensor->nb[2];
    uint8_t *blocks = allocate(expert_bytes);
    float *decoded = allocate((size_t)ggml_blck_size(tensor->type) * sizeof(float));
    for (size_t i = 0; i < expert_bytes / block_bytes; i++) {
        uint8_t *block = blocks + i * block_bytes;
        if (i < DISTINCT_BLOCKS)
            draw_block(tensor->type, block, decoded);
        else
            memcpy(block, blocks + random_bits() % DISTINCT_BLOCKS * block_bytes, block_bytes);
    }
    for (int64_t expert = 0; expert < tensor->ne[2]; expert++)
        ggml_backend_tensor_set(tensor, blocks, (size_t)expert * expert_bytes, expert_bytes);
    free(decoded);
    free(blocks);
}

static layer new_layer(struct ggml_context *context, shape s, enum ggml_type format)
{
    layer made = {.router = ggml_new_tensor_2d(context, GGML_TYPE_F32, s.hidden, s.experts)};
    made.matrices[GATE] = ggml_new_tensor_3d(context, format, s.hidden, s.intermediate, s.experts);
    made.matrices[UP] = ggml_new_tensor_3d(context, format, s.hidden, s.intermediate, s.experts);
    made.matrices[DOWN] = ggml_new_tensor_3d(context, format, s.intermediate, s.hidden, s.experts);
    return made;
}

static void fill_layers(const layer *layers, int copies)
{
    for (int m = 0; m < MATRICES; m++) {
        fill_experts(layers[0].matrices[m]);
        for (int i = 1; i < copies; i++)
            ggml_backend_tensor_copy(layers[0].matrices[m], layers[i].matrices[m]);
    }
    for (int i = 0; i < copies; i++) fill_floats(layers[i].router, 1);
}

static struct ggml_tensor *expert_product(struct ggml_context *context, struct ggml_tensor *matrix,
                                          struct ggml_tensor *x, struct ggml_tensor *ids)
{
    struct ggml_tensor *product = ggml_mul_mat_id(context, matrix, x, ids);
    if (matrix->type == GGML_TYPE_NVFP4) ggml_prec_set_acc(product, GGML_PREC_BF16); /* as llama.cpp does */
    return product;
}

/* Fusions match runs of nodes, so the order in which nodes enter the graph is llama.cpp's too. */
static void add_layer(struct ggml_context *context, struct ggml_cgraph *graph, shape s, const layer *from,
                      struct ggml_tensor *x)
{
    const int64_t tokens = x->ne[1];
    struct ggml_tensor *scores = ggml_soft_max(context, ggml_mul_mat(context, from->router, x));
    struct ggml_tensor *ids = ggml_argsort_top_k(context, scores, (int)s.k);
    struct ggml_tensor *weights =
        ggml_get_rows(context, ggml_reshape_3d(context, scores, 1, s.experts, tokens), ids);
    weights = ggml_reshape_2d(context, weights, s.k, tokens);
    struct ggml_tensor *total = ggml_clamp(context, ggml_sum_rows(context, weights), 0x1p-14F, INFINITY);
    weights = ggml_reshape_3d(context, ggml_div(context, weights, total), 1, s.k, tokens);
    ggml_build_forward_expand(graph, weights);

    x = ggml_reshape_3d(context, x, s.hidden, 1, tokens);
    struct ggml_tensor *up = expert_product(context, from->matrices[UP], x, ids);
    struct ggml_tensor *gate = expert_product(context, from->matrices[GATE], x, ids);
    struct ggml_tensor *down =
        expert_product(context, from->matrices[DOWN], ggml_swiglu_split(context, gate, up), ids);
    struct ggml_tensor *weighted = ggml_mul(context, down, weights);

    struct ggml_tensor *sum = NULL;
    for (size_t slot = 0; slot < (size_t)s.k; slot++) {
        struct ggml_tensor *term =
            ggml_view_2d(context, weighted, s.hidden, tokens, weighted->nb[2], slot * weighted->nb[1]);
        ggml_build_forward_expand(graph, term);
        sum = sum ? ggml_add(context, sum, term) : term;
    }
    ggml_set_output(sum);
    ggml_build_forward_expand(graph, sum);
}

static bool is_supported(ggml_backend_t device, struct ggml_cgraph *graph)
{
    for (int i = 0; i < ggml_graph_n_nodes(graph); i++)
        if (!ggml_backend_supports_op(device, ggml_graph_node(graph, i))) return false;
    return true;
}

/* The runs are queued together, so that the host's work hides behind the device's. */
static double microseconds_per_run(ggml_backend_sched_t scheduler, struct ggml_cgraph *graph, int runs)
{
    const int64_t start = ggml_time_us();
    for (int i = 0; i < runs; i++) {
        const enum ggml_status status = ggml_backend_sched_graph_compute_async(scheduler, graph);
        require(status == GGML_STATUS_SUCCESS, "the graph failed", ggml_status_to_string(status));
    }
    ggml_backend_sched_synchronize(scheduler);
    return (double)(ggml_time_us() - start) / runs;
}

static int ascending(const void *left, const void *right)
{
    const double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

static void check_output(const struct ggml_tensor *output)
{
    float *values = allocate(ggml_nbytes(output));
    ggml_backend_tensor_get(output, values, 0, ggml_nbytes(output));
    double total = 0;
    for (int64_t i = 0; i < ggml_nelements(output); i++) total += fabsf(values[i]);
    require(isfinite(total) && total > 0, "wrong result", "the output is zero or not finite");
    free(values);
}

/* Only a scheduler lets the back end prepare a graph for its fusions. Its last back end must be the CPU. */
static double median_microseconds(ggml_backend_t device, struct ggml_cgraph *graph)
{
    ggml_backend_t back_ends[] = {device, ggml_backend_init_by_type(GGML_BACKEND_DEVICE_TYPE_CPU, NULL)};
    require(back_ends[1], "no such device", "CPU");
    ggml_backend_sched_t scheduler =
        ggml_backend_sched_new(back_ends, NULL, 2, (size_t)ggml_graph_size(graph), false, true);
    require(ggml_backend_sched_alloc_graph(scheduler, graph), "out of memory", ggml_backend_name(device));
    require(ggml_backend_sched_get_n_splits(scheduler) == 1, "the graph is not all on",
            ggml_backend_name(device));

    microseconds_per_run(scheduler, graph, WARM_RUNS);
    const int runs = 1 + (int)(SAMPLE_MICROSECONDS / (1 + microseconds_per_run(scheduler, graph, 1)));
    double samples[SAMPLES];
    for (int i = 0; i < SAMPLES; i++) samples[i] = microseconds_per_run(scheduler, graph, runs);
    qsort(samples, SAMPLES, sizeof samples[0], ascending);
    check_output(ggml_graph_node(graph, -1));

    ggml_backend_sched_free(scheduler);
    ggml_backend_free(back_ends[1]);
    return samples[SAMPLES / 2];
}

static int copies_needed(shape s, enum ggml_type format, int64_t tokens)
{
    const double chosen = (double)s.experts * (1 - pow(1 - (double)s.k / (double)s.experts, (double)tokens));
    const double bytes = chosen * MATRICES * (double)ggml_row_size(format, s.hidden * s.intermediate);
    return (int)fmin(fmax(ceil(UNCACHED_BYTES / bytes), MIN_COPIES), MAX_COPIES);
}

/* The copies run one after another. Each has its own input, since an output fed on would need a norm, whose
 * time is not the layer's. */
static void time_layer(ggml_backend_t device, shape s, const layer *layers, int64_t tokens)
{
    const enum ggml_type format = layers[0].matrices[GATE]->type;
    const int copies = copies_needed(s, format, tokens);
    const size_t nodes = (size_t)copies * (size_t)(32 + 2 * s.k);
    storage inputs = new_storage((size_t)copies, 0);
    storage work = new_storage(nodes, ggml_graph_overhead_custom(nodes, false));
    struct ggml_cgraph *graph = ggml_new_graph_custom(work.context, nodes, false);
    struct ggml_tensor *x[MAX_COPIES];
    for (int i = 0; i < copies; i++)
        x[i] = ggml_new_tensor_2d(inputs.context, GGML_TYPE_F32, s.hidden, tokens);
    place(&inputs, device);
    for (int i = 0; i < copies; i++) {
        fill_floats(x[i], 3 / sqrtf((float)s.hidden));
        add_layer(work.context, graph, s, &layers[i], x[i]);
    }
    if (is_supported(device, graph))
        printf("%s %d %.1f\n", ggml_type_name(format), (int)tokens,
               median_microseconds(device, graph) / copies);
    else
        printf("%s %d unsupported\n", ggml_type_name(format), (int)tokens);
    fflush(stdout);
    free_storage(work);
    free_storage(inputs);
}

static void time_format(ggml_backend_t device, shape s, enum ggml_type format, const int64_t *tokens,
                        int counts)
{
    require(s.hidden % ggml_blck_size(format) == 0 && s.intermediate % ggml_blck_size(format) == 0,
            "the shape is not in whole blocks of", ggml_type_name(format));
    const int copies = copies_needed(s, format, 1);
    storage weights = new_storage((size_t)copies * (MATRICES + 1), 0);
    layer layers[MAX_COPIES];
    for (int i = 0; i < copies; i++) layers[i] = new_layer(weights.context, s, format);
    place(&weights, device);
    ggml_backend_buffer_set_usage(weights.buffer, GGML_BACKEND_BUFFER_USAGE_WEIGHTS);
    fill_layers(layers, copies);
    for (int i = 0; i < counts; i++) time_layer(device, s, layers, tokens[i]);
    free_storage(weights);
}

static enum ggml_type format_named(const char *name)
{
    int format = 0;
    for (; format < GGML_TYPE_COUNT; format++) {
        const struct ggml_type_traits *traits = ggml_get_type_traits((enum ggml_type)format);
        if (traits->is_quantized && traits->to_float && strcasecmp(traits->type_name, name) == 0) break;
    }
    require(format < GGML_TYPE_COUNT, "not one of ggml's block formats", name);
    return (enum ggml_type)format;
}

static int read_numbers(const char *list, int64_t numbers[MAX_LIST])
{
    int count = 0;
    for (const char *at = list;;) {
        char *end = NULL;
        const long number = strtol(at, &end, 10);
        require(count < MAX_LIST && number >= 1 && number <= MAX_NUMBER && (*end == ',' || !*end),
                "not a list of up to 64 numbers from 1 to 65536", list);
        numbers[count++] = number;
        if (!*end) return count;
        at = end + 1;
    }
}

static shape read_shape(const char *list)
{
    int64_t n[MAX_LIST];
    require(read_numbers(list, n) == 4 && n[3] > 1 && n[3] <= n[2],
            "not HIDDEN,INTERMEDIATE,EXPERTS,K with K from 2 to EXPERTS", list);
    return (shape){.hidden = n[0], .intermediate = n[1], .experts = n[2], .k = n[3]};
}

/* The CPU serves only to try this program, and its waiting threads spin. */
static void use_one_thread(ggml_backend_t device)
{
    ggml_backend_reg_t registry = ggml_backend_dev_backend_reg(ggml_backend_get_device(device));
    const ggml_backend_set_n_threads_t set_threads =
        (ggml_backend_set_n_threads_t)ggml_backend_reg_get_proc_address(registry,
                                                                        "ggml_backend_set_n_threads");
    if (set_threads) set_threads(device, 1);
}

int main(int argc, char **argv)
{
    require((argc == 4 || argc == 5) && *argv[2], "usage",
            "ggml_peer DEVICE FORMAT,... TOKENS,... [HIDDEN,INTERMEDIATE,EXPERTS,K]");
    int64_t tokens[MAX_LIST];
    const int counts = read_numbers(argv[3], tokens);
    const shape s = read_shape(argc == 5 ? argv[4] : "2048,768,128,8");

    ggml_backend_load_all_from_path(getenv("LLAMA_BIN"));
    ggml_backend_t device = ggml_backend_init_by_name(argv[1], NULL);
    require(device, "no such device", argv[1]);
    use_one_thread(device);
    char *rest = NULL;
    for (char *name = strtok_r(argv[2], ",", &rest); name; name = strtok_r(NULL, ",", &rest))
        time_format(device, s, format_named(name), tokens, counts);
    ggml_backend_free(device);
    return 0;
}
