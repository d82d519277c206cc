/* What format 2 adds to a signature: layers, tables, and room for more tensors and arguments. */
#include "session.h"

#include <string.h>

enum { CODES, SCALE, PLANE, LAST = 63, TENSORS = 64, ARGS_PER_TENSOR = 3 };

/* The mock does not run this kernel, so its pointers only have to be distinct. */
static _Alignas(64) char memory[8 * (TENSORS + 1)];
static session s;
static ws_tensor tensors[TENSORS];
static ws_launch_args args = {.size = sizeof args, .tokens = 1, .tensors = tensors, .tensor_count = TENSORS};

static int open_tabled(void **state)
{
    (void)state;
    for (size_t i = 0; i < TENSORS; i++) tensors[i] = (ws_tensor){.data = memory + 8 * (i + 1)};
    args.tokens = 1;
    s = (session){0};
    return (int)session_open(&s, "tabled", NULL);
}

static int close_tabled(void **state)
{
    (void)state;
    session_close(&s);
    return mock_held();
}

static const mock_launch *launched(void)
{
    mock_this_thread()->launch_count = 0;
    if (ws_launch(s.kernel, &args, &s.err) != WS_OK) fail_msg("%s", s.err.message);
    return mock_this_thread()->launches;
}

static void a_layer_has_the_first_kernel_that_lists_it(void **state)
{
    (void)state;
    assert_string_equal(ws_bundle_layer_kernel(s.bundle, 1), "tabled");
    assert_string_equal(ws_bundle_layer_kernel(s.bundle, 2), "wide");
    assert_string_equal(ws_bundle_layer_kernel(s.bundle, 70000), "tabled");
    assert_null(ws_bundle_layer_kernel(s.bundle, 0));
    assert_null(ws_bundle_layer_kernel(NULL, 1));

    const uint32_t listed[] = {3, 1, 70000};
    ws_signature signature = {.size = sizeof signature};
    assert_int_equal(ws_bundle_signature(s.bundle, "tabled", &signature, NULL), WS_OK);
    assert_int_equal(signature.layer_count, 3);
    assert_memory_equal(signature.layers, listed, sizeof listed);
}

static void the_first_releases_signature_is_not_overrun(void **state)
{
    (void)state;
    ws_signature signature = {.size = offsetof(ws_signature, layers), .layer_count = 77};
    assert_int_equal(ws_bundle_signature(s.bundle, "tabled", &signature, NULL), WS_OK);
    assert_int_equal(signature.tensor_count, TENSORS);
    assert_null(signature.layers);
    assert_int_equal(signature.layer_count, 77);
}

static void a_table_keeps_the_stacked_shape(void **state)
{
    (void)state;
    ws_tensor_info info = {.size = sizeof info};
    assert_int_equal(ws_bundle_tensor(s.bundle, "tabled", CODES, &info, NULL), WS_OK);
    assert_true(info.table && info.rank == 3 && info.shape[0] == 3 && info.row_bytes == 34);
    assert_int_equal(ws_bundle_tensor(s.bundle, "tabled", LAST, &info, NULL), WS_OK);
    assert_true(!info.table);
}

static void every_argument_arrives(void **state)
{
    (void)state;
    const uint64_t *got = launched()->args;
    for (size_t i = 0; i < TENSORS; i++) {
        const uint64_t at = (uintptr_t)tensors[i].data;
        const uint64_t row_bytes[] = {[CODES] = 34, [SCALE] = 16};
        const uint64_t expected[ARGS_PER_TENSOR] = {at, i <= SCALE ? row_bytes[i] : 8, at};
        assert_memory_equal(got + ARGS_PER_TENSOR * i, expected, sizeof expected);
    }
}

/* A table's pointers are known to be multiples of 16 and of no more, wherever the table itself lies. */
static void a_tables_row_stride_chooses_the_variant(void **state)
{
    (void)state;
    assert_string_equal(launched()->symbol, "slow");
    tensors[CODES].row_stride = 64;
    assert_string_equal(launched()->symbol, "fast");
    assert_int_equal(launched()->args[1], 64);
    tensors[CODES].data = memory;
    assert_string_equal(launched()->symbol, "fast");
    tensors[LAST].row_stride = 12;
    assert_string_equal(launched()->symbol, "slow");
}

/* `codes` has 4 rows of 34 bytes, and must end at a multiple of 8. `plane` has 2 of 8, and needs 16. */
static void where_a_tensor_ends_chooses_the_variant(void **state)
{
    (void)state;
    const struct {
        int64_t codes_stride;
        ws_tensor plane;
        const char *symbol;
    } cases[] = {{0, {memory, 0, 0}, "windows"},
                 {42, {memory + 16, 24, 0}, "windows"},
                 {40, {memory, 0, 0}, "slow"},
                 {0, {memory, 16, 0}, "slow"},
                 {0, {memory + 8, 16, 0}, "slow"}};
    args.tokens = 2;
    for (size_t i = 0; i < sizeof cases / sizeof cases[0]; i++) {
        tensors[CODES].row_stride = cases[i].codes_stride;
        tensors[PLANE] = cases[i].plane;
        assert_string_equal(launched()->symbol, cases[i].symbol);
    }
}

static void bad_tables_are_named(void **state)
{
    (void)state;
    const struct {
        int index;
        ws_tensor tensor;
        const char *message;
    } cases[] = {{CODES, {NULL, 0, 0}, "codes (tensor 0) is NULL"},
                 {CODES, {memory + 4, 0, 0}, "codes is misaligned: a table"},
                 {CODES, {memory, 35, 0}, "codes is misaligned"},
                 {CODES, {memory, 32, 0}, "codes has the row stride 32"},
                 {CODES, {memory, 0, 136}, "codes is a table of pointers"},
                 {SCALE, {memory, 16, 0}, "scale is a table of pointers"}};
    for (size_t i = 0; i < sizeof cases / sizeof cases[0]; i++) {
        const ws_tensor kept = tensors[cases[i].index];
        tensors[cases[i].index] = cases[i].tensor;
        assert_int_equal(ws_launch(s.kernel, &args, &s.err), WS_BAD_ARGUMENT);
        if (!strstr(s.err.message, cases[i].message)) fail_msg("%s", s.err.message);
        tensors[cases[i].index] = kept;
    }
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, open_tabled, close_tabled)

int main(int argc, char **argv)
{
    read_arguments(argc, argv);
    const struct CMUnitTest tests[] = {TEST(a_layer_has_the_first_kernel_that_lists_it),
                                       TEST(the_first_releases_signature_is_not_overrun),
                                       TEST(a_table_keeps_the_stacked_shape),
                                       TEST(every_argument_arrives),
                                       TEST(a_tables_row_stride_chooses_the_variant),
                                       TEST(where_a_tensor_ends_chooses_the_variant),
                                       TEST(bad_tables_are_named)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
