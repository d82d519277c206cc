/* Runs a text through a model, and writes each MoE layer's input and then its output, in f32.
 *
 *   layers MODEL.gguf TEXT GIVEN OUT COUNT...
 *
 * Each COUNT is a batch of the next tokens. GIVEN is an earlier run's OUT, whose inputs replace this run's,
 * or an empty file. */
#include "llama.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_TOKENS = 4096 };

static FILE *given, *out;

static void require(bool condition, const char *what)
{
    if (condition) return;
    fprintf(stderr, "layers: %s\n", what);
    exit(1);
}

/* A view has its source's name, and more. */
static bool is_named(const struct ggml_tensor *node, const char *start)
{
    return !node->view_src && strncmp(node->name, start, strlen(start)) == 0;
}

static bool watch(struct ggml_tensor *node, bool asking, void *context)
{
    (void)context;
    const bool is_input = is_named(node, "ffn_norm-");
    if (asking) return is_input || is_named(node, "ffn_moe_out-");

    const size_t bytes = ggml_nbytes(node);
    void *values = malloc(bytes);
    require(values, "out of memory");
    if (!feof(given) && fread(values, bytes, 1, given) == 1 && is_input)
        ggml_backend_tensor_set(node, values, 0, bytes);
    ggml_backend_tensor_get(node, values, 0, bytes);
    require(fwrite(values, bytes, 1, out) == 1, "cannot write the output");
    free(values);
    return true;
}

int main(int count, char **args)
{
    require(count > 5, "usage: MODEL TEXT GIVEN OUT COUNT...");
    given = fopen(args[3], "rb");
    out = fopen(args[4], "wb");
    require(given && out, "cannot open a file");
    ggml_backend_load_all_from_path(getenv("LLAMA_BIN"));
    llama_backend_init();

    struct llama_model_params model_params = llama_model_default_params();
    model_params.use_extra_bufts = false;
    struct llama_model *model = llama_model_load_from_file(args[1], model_params);
    require(model, "cannot load the model");
    struct llama_context_params params = llama_context_default_params();
    params.n_threads = params.n_threads_batch = 1;
    params.cb_eval = watch;
    struct llama_context *context = llama_init_from_model(model, params);
    require(context, "cannot make a context");

    static llama_token tokens[MAX_TOKENS];
    const int length = llama_tokenize(llama_model_get_vocab(model), args[2], (int32_t)strlen(args[2]), tokens,
                                      MAX_TOKENS, true, false);
    llama_pos position = 0;
    for (char **step = args + 5; *step; step++) {
        struct llama_batch_ext *batch = llama_batch_ext_init(context);
        for (int i = 0; i < strtol(*step, NULL, 10); i++, position++) {
            require(position < length, "the text is too short, or too long");
            require(llama_batch_ext_add_token(batch, 0, tokens[position]) == i &&
                        llama_batch_ext_set_pos(batch, i, &position) &&
                        llama_batch_ext_set_output_logits(batch, i, true),
                    "the batch is too large");
        }
        require(llama_process(context, LLAMA_PROCESS_TYPE_DECODE, batch) == 0, "the step failed");
        llama_batch_ext_free(batch);
    }
    llama_free(context);
    llama_model_free(model);
    llama_backend_free();
    return fclose(given) | fclose(out);
}
