/* A small client of libllama, for tests and benchmarks.
 *
 *   probe shapes KEYS.gguf                  lists the tensors that a model with these keys may have
 *   probe logits MODEL.gguf OUT STEP...     writes f32 logits for a fixed sequence of tokens
 *
 * A step is a batch's token count, which gives logits for each token; -COUNT, which gives none; lora=FILE;
 * or, before any of those, cpu-experts or watch. `watch` asks to see the experts' products, as llama-imatrix
 * does. */
#include "gguf.h"
#include "llama.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void require(bool condition, const char *what)
{
    if (condition) return;
    fprintf(stderr, "probe: %s\n", what);
    exit(1);
}

static void log_errors(enum ggml_log_level level, const char *text, void *context)
{
    (void)context;
    if (level == GGML_LOG_LEVEL_ERROR) fputs(text, stderr);
}

static void print_shape(struct ggml_tensor *tensor, void *context)
{
    (void)context;
    printf("%s", tensor->name);
    for (int axis = ggml_n_dims(tensor) - 1; axis >= 0; axis--) printf(" %" PRId64, tensor->ne[axis]);
    printf("\n");
}

static void list_shapes(const char *path)
{
    struct gguf_context *keys = gguf_init_from_file(path, (struct gguf_init_params){.no_alloc = true});
    require(keys, "cannot read the keys");
    struct llama_model_params params = llama_model_default_params();
    params.use_extra_bufts = false;
    params.n_gpu_layers = 0;
    struct llama_model *model = llama_model_init_from_user(keys, print_shape, NULL, params);
    require(model, "the keys describe no model");
    llama_model_free(model);
    gguf_free(keys);
}

static bool watch_products(struct ggml_tensor *node, bool asking, void *context)
{
    (void)context;
    return !asking || node->op == GGML_OP_MUL_MAT_ID;
}

static void run_batch(struct llama_context *context, int count, llama_pos *position, FILE *out)
{
    const int vocabulary = llama_vocab_n_tokens(llama_model_get_vocab(llama_get_model(context)));
    struct llama_batch_ext *batch = llama_batch_ext_init(context);
    for (int i = 0; i < abs(count); i++, ++*position) {
        const llama_token token = (llama_token)((7919 * (int64_t)*position + 3) % vocabulary);
        const llama_pos on_every_axis[] = {*position, *position, *position, *position};
        require(llama_batch_ext_add_token(batch, 0, token) == i &&
                    llama_batch_ext_set_pos(batch, i, on_every_axis) &&
                    llama_batch_ext_set_output_logits(batch, i, count > 0),
                "the batch is too large");
    }
    require(llama_process(context, LLAMA_PROCESS_TYPE_DECODE, batch) == 0, "the step failed");
    for (int i = 0; i < count; i++)
        require(fwrite(llama_get_logits_ith(context, i), sizeof(float) * (size_t)vocabulary, 1, out) == 1,
                "cannot write the logits");
    llama_batch_ext_free(batch);
}

static void apply_lora(struct llama_model *model, struct llama_context *context, const char *path)
{
    struct llama_adapter_lora *lora = llama_adapter_lora_init(model, path);
    float scale = 1;
    require(lora && llama_set_adapters_lora(context, &lora, 1, &scale) == 0, "cannot apply the LoRA");
}

static void write_logits(const char *model_path, const char *out_path, char **steps)
{
    const struct llama_model_tensor_buft_override on_cpu[] = {{"_exps", ggml_backend_cpu_buffer_type()}, {0}};
    struct llama_model_params model_params = llama_model_default_params();
    model_params.use_extra_bufts = false;
    struct llama_context_params params = llama_context_default_params();
    params.n_ctx = params.n_batch = params.n_ubatch = 512;
    params.flash_attn_type = LLAMA_FLASH_ATTN_TYPE_DISABLED; /* its f16 sums blur a comparison */
    params.n_threads = params.n_threads_batch = 1;
    for (; *steps && (!strcmp(*steps, "cpu-experts") || !strcmp(*steps, "watch")); steps++) {
        if (!strcmp(*steps, "watch")) params.cb_eval = watch_products;
        if (!strcmp(*steps, "cpu-experts")) model_params.tensor_buft_overrides = on_cpu;
    }

    struct llama_model *model = llama_model_load_from_file(model_path, model_params);
    require(model, "cannot load the model");
    struct llama_context *context = llama_init_from_model(model, params);
    require(context, "cannot make a context");
    FILE *out = fopen(out_path, "wb");
    require(out, "cannot open the output");
    for (llama_pos position = 0; *steps; steps++) {
        if (strncmp(*steps, "lora=", strlen("lora=")) == 0)
            apply_lora(model, context, *steps + strlen("lora="));
        else
            run_batch(context, (int)strtol(*steps, NULL, 10), &position, out);
    }
    require(fclose(out) == 0, "cannot write the logits");
    llama_free(context);
    llama_model_free(model);
}

int main(int count, char **args)
{
    const bool shapes = count == 3 && strcmp(args[1], "shapes") == 0;
    require(shapes || (count > 4 && strcmp(args[1], "logits") == 0),
            "usage: shapes KEYS | logits MODEL OUT STEP...");
    llama_log_set(log_errors, NULL);
    ggml_backend_load_all_from_path(getenv("LLAMA_BIN"));
    llama_backend_init();
    if (shapes) list_shapes(args[2]);
    if (!shapes) write_logits(args[2], args[3], args + 4);
    llama_backend_free();
    return 0;
}
