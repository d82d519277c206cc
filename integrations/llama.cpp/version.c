/* ggml's interface number does not cover its tensors, graphs or operations, and its version stays the same
 * between releases. So after both, the layouts themselves are compared, through ggml's public functions. */
#include "version.h"

#include "say.h"

#include "ggml-backend-impl.h"
#include "ggml-impl.h"

/* Older ggmls lack it, and the library must still load in order to refuse them. */
#pragma weak ggml_version

/* In rising order, so that no name is asked for beyond a table that has already shifted. */
#define OP(name) {GGML_OP_##name, #name}
static const struct {
    enum ggml_op op;
    const char *name;
} ops[] = {OP(ADD),      OP(ADD_ID), OP(MUL),     OP(DIV),        OP(SQR),      OP(SQRT),
           OP(SUM_ROWS), OP(REPEAT), OP(MUL_MAT), OP(MUL_MAT_ID), OP(SCALE),    OP(CONT),
           OP(RESHAPE),  OP(VIEW),   OP(PERMUTE), OP(TRANSPOSE),  OP(GET_ROWS), OP(SET_ROWS),
           OP(SOFT_MAX), OP(CLAMP),  OP(ARGSORT), OP(FILL),       OP(UNARY),    OP(GLU)};

#define UNARY(name) {GGML_UNARY_OP_##name, #name}
static const struct {
    enum ggml_unary_op op;
    const char *name;
} unary_ops[] = {UNARY(TANH), UNARY(RELU), UNARY(SIGMOID), UNARY(SILU), UNARY(SOFTPLUS)};

#define GLU(name) {GGML_GLU_OP_##name, #name}
static const struct {
    enum ggml_glu_op op;
    const char *name;
} glu_ops[] = {GLU(GEGLU), GLU(SWIGLU), GLU(SWIGLU_OAI), GLU(SWIGLU_CLAMP)};

static bool is_named(const char *found, const char *expected)
{
    return found && strcmp(found, expected) == 0;
}

static bool operations_agree(void)
{
    for (size_t i = 0; i < sizeof ops / sizeof ops[0]; i++)
        if (!is_named(ggml_op_name(ops[i].op), ops[i].name)) return false;
    for (size_t i = 0; i < sizeof unary_ops / sizeof unary_ops[0]; i++)
        if (!is_named(ggml_unary_op_name(unary_ops[i].op), unary_ops[i].name)) return false;
    for (size_t i = 0; i < sizeof glu_ops / sizeof glu_ops[0]; i++)
        if (!is_named(ggml_glu_op_name(glu_ops[i].op), glu_ops[i].name)) return false;
    return true;
}

/* ggml puts a tensor's data right after the tensor, and a graph's nodes right after the graph. */
static bool layouts_agree(void)
{
    enum { NODES = 4, CONTEXT_BYTES = 1 << 16 };
    struct ggml_context *context = ggml_init((struct ggml_init_params){.mem_size = CONTEXT_BYTES});
    if (!context) return false;
    struct ggml_tensor *term = ggml_new_tensor_2d(context, GGML_TYPE_F32, 3, 5);
    struct ggml_tensor *sum = ggml_add(context, term, term);
    struct ggml_cgraph *graph = ggml_new_graph_custom(context, NODES, false);
    ggml_build_forward_expand(graph, sum);
    const bool agree = sum->data == sum + 1 && sum->ne[1] == 5 && sum->nb[1] == 3 * sizeof(float) &&
                       sum->op == GGML_OP_ADD && sum->flags == GGML_TENSOR_FLAG_COMPUTE &&
                       sum->src[1] == term && graph->n_nodes == 1 && (void *)graph->nodes == graph + 1 &&
                       graph->nodes[0] == sum && (void *)graph->use_counts == graph->leafs + NODES;
    ggml_free(context);
    return agree;
}

/* Each of these fields follows a table of functions, and so moves when the table changes. */
static bool devices_agree(void)
{
    for (size_t i = 0; i < ggml_backend_dev_count(); i++) {
        ggml_backend_dev_t device = ggml_backend_dev_get(i);
        if (device->reg != ggml_backend_dev_backend_reg(device)) return false;
    }
    ggml_backend_t cpu = ggml_backend_init_by_type(GGML_BACKEND_DEVICE_TYPE_CPU, NULL);
    const bool agree = cpu && cpu->device == ggml_backend_get_device(cpu);
    ggml_backend_free(cpu);
    return agree;
}

bool ggml_is_compatible(void)
{
    const char *version = ggml_version ? ggml_version() : "unknown";
    const int interface = ggml_backend_reg_count() ? ggml_backend_reg_get(0)->api_version : 0;
    const bool same_numbers = strcmp(version, WS_GGML_VERSION) == 0 && interface == GGML_BACKEND_API_VERSION;
    if (same_numbers && operations_agree() && layouts_agree() && devices_agree()) return true;
    say_once("not loaded: it was built for ggml %s with back-end interface %d, and this is ggml %s with "
             "interface %d%s. Build it against this llama.cpp: make llama LLAMA_CPP=FOLDER",
             WS_GGML_VERSION, GGML_BACKEND_API_VERSION, version, interface,
             same_numbers ? ", but with other layouts" : "");
    return false;
}
