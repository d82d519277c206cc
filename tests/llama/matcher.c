/* The matcher, on a graph with every optional part. */
#include "match/layer.h"

#include "ggml-impl.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum { HIDDEN = 64, WIDTH = 32, EXPERTS = 16, K = 3, TOKENS = 5, GROUPS = 4 };

static const extent everything = {.router = true, .shared = true};

static struct ggml_context *c;
static graph *whole;
static tensor *x, *ids, *scores, *activated, *sum, *y;
static layer found;

static tensor *leaf(enum ggml_type type, int64_t ne0, int64_t ne1, int64_t ne2)
{
    return ggml_new_tensor_3d(c, type, ne0, ne1, ne2);
}

static tensor *floats(int64_t ne0, int64_t ne1)
{
    return leaf(GGML_TYPE_F32, ne0, ne1, 1);
}

static tensor *keep_two_groups(tensor *biased)
{
    tensor *grouped = ggml_reshape_3d(c, biased, EXPERTS / GROUPS, GROUPS, TOKENS);
    tensor *singles = ggml_reshape_4d(c, grouped, 1, EXPERTS / GROUPS, GROUPS, TOKENS);
    tensor *pairs =
        ggml_reshape_3d(c, ggml_get_rows(c, singles, ggml_argsort_top_k(c, grouped, 2)), 2, GROUPS, TOKENS);
    tensor *kept = ggml_argsort_top_k(c, ggml_reshape_2d(c, ggml_sum_rows(c, pairs), GROUPS, TOKENS), 2);
    tensor *masked =
        ggml_set_rows(c, ggml_fill(c, grouped, -INFINITY), ggml_get_rows(c, grouped, kept), kept);
    return ggml_reshape_2d(c, masked, EXPERTS, TOKENS);
}

static tensor *route(void)
{
    scores = ggml_sigmoid(c, ggml_add(c, ggml_mul_mat(c, floats(HIDDEN, EXPERTS), x), floats(EXPERTS, 1)));
    ids = ggml_argsort_top_k(c, keep_two_groups(ggml_add(c, scores, floats(EXPERTS, 1))), K);
    tensor *chosen =
        ggml_reshape_2d(c, ggml_get_rows(c, ggml_reshape_3d(c, scores, 1, EXPERTS, TOKENS), ids), K, TOKENS);
    tensor *shares = ggml_div(c, chosen, ggml_scale_bias(c, ggml_sum_rows(c, chosen), 1, 0x1p-60f));
    return ggml_scale(c, ggml_reshape_3d(c, shares, 1, K, TOKENS), 2.5f);
}

static tensor *expert_matrix(tensor *input, int64_t rows)
{
    tensor *product = ggml_mul_mat_id(c, leaf(GGML_TYPE_Q8_0, input->ne[0], rows, EXPERTS), input, ids);
    return ggml_add_id(c, product, floats(rows, EXPERTS), ids);
}

static tensor *shared_expert(void)
{
    tensor *gate = ggml_mul_mat(c, leaf(GGML_TYPE_F16, HIDDEN, WIDTH, 1), x);
    tensor *up = ggml_mul_mat(c, leaf(GGML_TYPE_F16, HIDDEN, WIDTH, 1), x);
    tensor *result = ggml_mul_mat(c, floats(WIDTH, HIDDEN), ggml_swiglu_oai(c, gate, up, 1.702f, 3));
    return ggml_mul(c, result, ggml_sigmoid(c, ggml_mul_mat(c, floats(HIDDEN, 1), x)));
}

static int build(void **state)
{
    (void)state;
    c = ggml_init((struct ggml_init_params){.mem_size = 4 << 20});
    x = ggml_rms_norm(c, floats(HIDDEN, TOKENS), 1);
    tensor *weights = route();
    tensor *input = ggml_reshape_3d(c, x, HIDDEN, 1, TOKENS);
    activated = ggml_swiglu_oai(c, expert_matrix(input, WIDTH), expert_matrix(input, WIDTH), 1.702f, 7);
    tensor *slots = ggml_mul(c, expert_matrix(activated, HIDDEN), weights);
    sum = ggml_view_2d(c, slots, HIDDEN, TOKENS, slots->nb[2], 0);
    for (size_t slot = 1; slot < K; slot++)
        sum = ggml_add(c, sum, ggml_view_2d(c, slots, HIDDEN, TOKENS, slots->nb[2], slot * slots->nb[1]));
    y = ggml_add(c, sum, shared_expert());
    whole = ggml_new_graph(c);
    ggml_build_forward_expand(whole, y);
    return 0;
}

static int destroy(void **state)
{
    (void)state;
    ggml_free(c);
    return 0;
}

static int place_of(const tensor *node)
{
    int place = 0;
    while (whole->nodes[place] != node) place++;
    return place;
}

static const char *match(extent extent)
{
    return layer_match(&found, whole, place_of(sum), extent);
}

static void takes_every_node_but_the_input(void **state)
{
    (void)state;
    assert_null(match(everything));
    for (int i = 0; i < whole->n_nodes; i++) {
        assert_int_equal(layer_has_node(&found, whole->nodes[i]), whole->nodes[i] != x);
        assert_int_equal(layer_ending_at(whole->nodes[i]) != NULL, whole->nodes[i] == sum);
    }
    char spec[MAX_SPEC_BYTES];
    layer_spec(&found, spec);
    assert_string_equal(
        spec,
        "moe \"layer\" { router = { experts = 16, k = 3, score = \"sigmoid\", select_bias = true, "
        "logit_bias = true, groups = { count = 4, keep = 2 }, renormalize = { epsilon = 1 * 2^-60, }, "
        "scale = 5 * 2^-1, }, hidden = 64, intermediate = 32, activation = \"swiglu_oai\", limit = 7, "
        "formats = { gate = \"q8_0\", up = \"q8_0\", down = \"q8_0\", router = \"f32\", }, biases = true, "
        "shared = { intermediate = 32, formats = { gate = \"f16\", up = \"f16\", down = \"f32\", }, "
        "gated = true, limit = 3, }, }");
}

static void any_changed_node_is_refused(void **state)
{
    (void)state;
    tensor *stranger = floats(1, 1);
    for (int i = place_of(x) + 1; i < whole->n_nodes; i++) {
        tensor *node = whole->nodes[i];
        const tensor original = *node;
        node->op = GGML_OP_COS;
        assert_non_null(match(everything));
        *node = original;
        node->flags &= ~GGML_TENSOR_FLAG_COMPUTE;
        assert_non_null(match(everything));
        *node = original;
        for (int j = 0; original.src[j]; j++) {
            node->src[j] = stranger;
            assert_non_null(match(everything));
            *node = original;
        }
    }
    assert_null(match(everything));
}

/* A changed constant must give another spec or none. */
static void no_option_is_ignored(void **state)
{
    (void)state;
    static const int options[GGML_OP_COUNT] = {[GGML_OP_SCALE] = 2,
                                               [GGML_OP_FILL] = 1,
                                               [GGML_OP_ARGSORT] = 1,
                                               [GGML_OP_UNARY] = 1,
                                               [GGML_OP_GLU] = 4};
    char before[MAX_SPEC_BYTES];
    char after[MAX_SPEC_BYTES];
    assert_null(match(everything));
    layer_spec(&found, before);
    int tried = 0;
    for (int i = 0; i < whole->n_nodes; i++) {
        tensor *node = whole->nodes[i];
        for (int j = 0; j < options[node->op]; j++, tried++) {
            node->op_params[j] ^= 1;
            if (!match(everything)) {
                layer_spec(&found, after);
                assert_string_not_equal(before, after);
            }
            node->op_params[j] ^= 1;
        }
        if (node->op != GGML_OP_VIEW) continue;
        node->view_offs += sizeof(float);
        assert_non_null(match(everything));
        node->view_offs -= sizeof(float);
    }
    assert_int_equal(tried, 18);
}

static void no_inner_node_may_be_an_output(void **state)
{
    (void)state;
    for (int i = 0; i < whole->n_nodes; i++) {
        tensor *node = whole->nodes[i];
        node->flags |= GGML_TENSOR_FLAG_OUTPUT;
        assert_int_equal(match(everything) == NULL, node == x || node == y);
        node->flags &= ~GGML_TENSOR_FLAG_OUTPUT;
    }
}

static void a_reader_of_the_scores_leaves_the_router(void **state)
{
    (void)state;
    ggml_build_forward_expand(whole, ggml_cos(c, scores));
    assert_string_equal(match(everything), "something else reads a tensor inside them");
    assert_null(match((extent){.shared = true}));
    assert_ptr_equal(found.operands[IDS].tensor, ids);
    assert_int_equal(found.operands[IDS].row_stride, EXPERTS * sizeof(int32_t));
    assert_false(layer_has_node(&found, scores));
}

static void a_reader_in_another_part_of_the_graph_counts(void **state)
{
    (void)state;
    ggml_build_forward_expand(whole, ggml_cos(c, activated));
    whole->n_nodes--;
    assert_string_equal(match((extent){0}), "something else reads a tensor inside them");
}

static void an_unknown_activation_is_named(void **state)
{
    (void)state;
    activated->op_params[0] = GGML_GLU_OP_REGLU;
    assert_string_equal(match((extent){0}), "Wavesmith does not know their activation");
}

static void a_wish_for_wide_activations_is_kept(void **state)
{
    (void)state;
    ggml_prec_set_src(activated->src[0]->src[0], GGML_PREC_BF16, 1);
    assert_string_equal(match((extent){0}), "the model asks for more than 8 bits in their activations");
}

static void a_layer_must_lie_whole_in_the_graph(void **state)
{
    (void)state;
    int first = 0;
    int last = 0;
    assert_null(match(everything));
    assert_true(layer_locate(&found, whole, place_of(sum), &first, &last));
    assert_int_equal(first, place_of(x) + 1);
    assert_int_equal(last, place_of(y));
    whole->nodes += 2;
    whole->n_nodes -= 2;
    assert_false(layer_locate(&found, whole, place_of(sum), &first, &last));
}

static void inputs_must_survive_until_the_launch(void **state)
{
    (void)state;
    int first = 0;
    int last = 0;
    assert_null(match((extent){0}));
    assert_true(layer_locate(&found, whole, place_of(sum), &first, &last));
    assert_true(layer_inputs_survive(&found, whole, first, last));

    /* ggml's router runs between the layer's nodes here. An inner node is never written, so it may lie
     * anywhere. */
    tensor *written[] = {activated, scores, sum};
    for (size_t i = 0; i < 3; i++) {
        void *own = written[i]->data;
        written[i]->data = (char *)x->data + ggml_nbytes(x) - 1;
        assert_int_equal(layer_inputs_survive(&found, whole, first, last), written[i] == activated);
        written[i]->data = own;
    }
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, build, destroy)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(takes_every_node_but_the_input),
        TEST(any_changed_node_is_refused),
        TEST(no_option_is_ignored),
        TEST(no_inner_node_may_be_an_output),
        TEST(a_reader_of_the_scores_leaves_the_router),
        TEST(a_reader_in_another_part_of_the_graph_counts),
        TEST(an_unknown_activation_is_named),
        TEST(a_wish_for_wide_activations_is_kept),
        TEST(a_layer_must_lie_whole_in_the_graph),
        TEST(inputs_must_survive_until_the_launch),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
