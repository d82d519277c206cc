/* What ws_launch refuses, and what it hands to the driver. */
#include "session.h"

#include <string.h>

enum { X, TABLE, BIAS, Y };
enum { ARG_X_STRIDE = 1, ARG_ROW_STRIDE = 3, ARG_EXPERT_STRIDE = 4, ARG_BETA = 9, ARG_FIRST = 10 };

/* The mock does not run the probe, so its pointers only have to be distinct. */
static _Alignas(64) char memory[512];
static session s;
static ws_tensor tensors[4];
static ws_scalar scalars[2];
static ws_launch_args args;

static int open_probe(void **state)
{
    (void)state;
    for (size_t i = 0; i < 4; i++) tensors[i] = (ws_tensor){.data = memory + 64 * i};
    scalars[0].f32 = 1;
    scalars[1].i32 = -2;
    args = (ws_launch_args){sizeof args, 3, tensors, 4, 2, scalars, memory + 256, SIZE_MAX, memory + 320};
    s = (session){0};
    return (int)session_open(&s, "probe", NULL);
}

static int close_probe(void **state)
{
    (void)state;
    session_close(&s);
    return mock_held();
}

static const mock_launch *launched(int steps)
{
    mock_this_thread()->launch_count = 0;
    if (ws_launch(s.kernel, &args, &s.err) != WS_OK) fail_msg("%s", s.err.message);
    assert_int_equal(mock_this_thread()->launch_count, steps);
    return mock_this_thread()->launches;
}

static void refused(const char *message)
{
    mock_this_thread()->launch_count = 0;
    assert_int_equal(ws_launch(s.kernel, &args, NULL), WS_BAD_ARGUMENT);
    assert_int_equal(ws_launch(s.kernel, &args, &s.err), WS_BAD_ARGUMENT);
    if (!strstr(s.err.message, message)) fail_msg("\"%s\" lacks \"%s\"", s.err.message, message);
    assert_int_equal(mock_this_thread()->launch_count, 0);
}

static void every_kind_of_argument_arrives(void **state)
{
    (void)state;
    const uintptr_t at = (uintptr_t)memory;
    const uint64_t expected[] = {at, 32,         at + 64,   34, 136, at + 128, at + 192, at + 256 + 48,
                                 32, 0x3f800000, 0xfffffffe};
    const mock_launch *launch = launched(1);
    assert_memory_equal(launch->args, expected, sizeof expected);
    assert_ptr_equal(launch->stream, args.stream);
    assert_int_equal(launch->block, 256);

    args.scalar_count = 1;
    assert_int_equal(launched(1)->args[ARG_BETA], 0x3f800000);
    assert_int_equal(launched(1)->args[ARG_FIRST], 0);
}

static void strides_are_64_bits_and_packed_follows_the_rows(void **state)
{
    (void)state;
    tensors[X].row_stride = INT64_C(1) << 34;
    tensors[TABLE].row_stride = 68;
    tensors[BIAS].row_stride = tensors[X].expert_stride = -1; /* neither has such an axis */
    assert_int_equal(launched(1)->args[ARG_X_STRIDE], INT64_C(1) << 34);
    assert_int_equal(launched(1)->args[ARG_ROW_STRIDE], 68);
    assert_int_equal(launched(1)->args[ARG_EXPERT_STRIDE], 272);
    tensors[TABLE].expert_stride = 238; /* the last row needs no padding */
    assert_int_equal(launched(1)->args[ARG_EXPERT_STRIDE], 238);
}

static void the_first_variant_that_fits_is_taken(void **state)
{
    (void)state;
    args.tokens = 4;
    assert_string_equal(launched(1)->symbol, "few");
    tensors[X].row_stride = 36;
    assert_string_equal(launched(1)->symbol, "unaligned");
    tensors[X] = (ws_tensor){.data = memory + 8};
    assert_string_equal(launched(1)->symbol, "unaligned");
    args.tokens = 5;
    assert_string_equal(launched(2)->symbol, "capped");
    args.tokens = (INT64_C(1) << 40) + 1;
    refused("no variant");
}

static void a_pinned_variant_serves_from_one_token(void **state)
{
    (void)state;
    ws_load_options options = {.size = sizeof options, .variant = "caped"};
    ws_kernel_close(s.kernel);
    assert_int_equal(session_open(&s, "probe", &options), WS_BAD_ARGUMENT);
    assert_non_null(strstr(s.err.message, "no variant \"caped\""));
    assert_non_null(strstr(s.err.message, "it has few, unaligned, capped"));

    options.variant = "capped";
    assert_int_equal(session_open(&s, "probe", &options), WS_OK);
    assert_int_equal(ws_kernel_scratch_size(s.kernel, 3, &args.scratch_size, NULL), WS_OK);
    assert_int_equal(args.scratch_size, 3 * 64);
    assert_string_equal(launched(2)->symbol, "capped");
    args.tokens = (INT64_C(1) << 40) + 1;
    refused("no variant");

    ws_kernel_close(s.kernel);
    options.size = offsetof(ws_load_options, variant); /* as in the first release */
    assert_int_equal(session_open(&s, "probe", &options), WS_OK);
    args.tokens = 3;
    args.scratch_size = SIZE_MAX;
    assert_string_equal(launched(1)->symbol, "few");
}

static void grids_follow_their_rules_and_empty_ones_are_skipped(void **state)
{
    (void)state;
    args.tokens = 17;
    assert_int_equal(launched(2)->grid[0], 17);
    args.tokens = 200;
    const mock_launch *steps = launched(3);
    const unsigned grids[3][3] = {{3 * MOCK_UNITS, 1, 1}, {1, 13, 2}, {2, 1, 1}};
    for (int i = 0; i < 3; i++) assert_memory_equal(steps[i].grid, grids[i], sizeof grids[i]);
    assert_int_equal(steps[0].dynamic_lds, 60000);
}

static void a_late_step_beyond_the_limits_stops_the_early_ones(void **state)
{
    (void)state;
    args.tokens = INT64_C(65535) * 16;
    assert_int_equal(launched(3)[1].grid[1], 65535);
    args.tokens++;
    refused("beyond the device's limits");
}

static void no_grid_reaches_2_to_the_32_threads(void **state)
{
    (void)state;
    ws_kernel_close(s.kernel);
    assert_int_equal(session_open(&s, "wide", NULL), WS_OK);
    args.tensor_count = 1;
    args.scalar_count = 0;
    args.tokens = (1 << 24) - 1;
    assert_int_equal(launched(1)->grid[0], args.tokens);
    for (int power = 24; power < 58; power++) {
        args.tokens = INT64_C(1) << power;
        refused("beyond the device's limits");
    }
    args.tokens = INT64_MAX;
    refused("x passes 2^63 bytes");
}

static void an_empty_batch_needs_no_tensors(void **state)
{
    (void)state;
    args = (ws_launch_args){.size = sizeof args};
    launched(0);
    args.tokens = -1;
    refused("token count is -1");
}

static void bad_tensors_are_named(void **state)
{
    (void)state;
    const struct {
        int index;
        ws_tensor tensor;
        const char *message;
    } cases[] = {{BIAS, {NULL, 0, 0}, "probe: bias (tensor 2) is NULL"},
                 {X, {memory + 2, 0, 0}, "x is misaligned"},
                 {X, {memory, 34, 0}, "x is misaligned"},
                 {TABLE, {memory, 0, 137}, "table is misaligned"},
                 {Y, {memory, 14, 0}, "y has the row stride 14, and one row takes 16 bytes"},
                 {Y, {memory, -16, 0}, "y has the row stride -16"},
                 {TABLE, {memory, 0, 134}, "table has the expert stride 134, and one expert takes 136"},
                 {TABLE, {memory, 0, INT64_MIN}, "table has the expert stride"},
                 {TABLE, {memory, INT64_MAX - 1, 0}, "table passes 2^63 bytes"}};
    for (size_t i = 0; i < sizeof cases / sizeof cases[0]; i++) {
        const ws_tensor kept = tensors[cases[i].index];
        tensors[cases[i].index] = cases[i].tensor;
        refused(cases[i].message);
        tensors[cases[i].index] = kept;
    }
}

static void counts_must_match_the_signature(void **state)
{
    (void)state;
    args.scalars = NULL;
    refused("scalars is NULL");
    args.tensors = NULL;
    refused("tensors is NULL");
    args.scalar_count = 3;
    refused("scalar_count is 3, and the kernel takes 2");
    args.tensor_count = 3;
    refused("tensor_count is 3, and the kernel takes 4");
}

static void scratch_is_checked(void **state)
{
    (void)state;
    args.scratch_size = 3000;
    launched(1);
    args.scratch = memory + 8;
    refused("scratch is misaligned");
    args.scratch = NULL;
    refused("gives 0");
    args.scratch = memory;
    args.scratch_size--;
    refused("3 tokens need 3000 bytes of scratch, and the call gives 2999");
}

static void scratch_for_more_tokens_serves_fewer(void **state)
{
    (void)state;
    const size_t cases[][2] = {{0, 0}, {1, 1000}, {4, 4000}, {5, 4000}, {62, 4000}, {63, 4032}};
    size_t bytes;
    for (size_t i = 0; i < sizeof cases / sizeof cases[0]; i++) {
        assert_int_equal(ws_kernel_scratch_size(s.kernel, (int64_t)cases[i][0], &bytes, NULL), WS_OK);
        assert_int_equal(bytes, cases[i][1]);
    }
    assert_int_equal(ws_kernel_scratch_size(s.kernel, -1, &bytes, NULL), WS_BAD_ARGUMENT);
}

static void a_newer_caller_works_unless_it_needs_a_newer_library(void **state)
{
    (void)state;
    struct {
        ws_launch_args known;
        uint64_t added;
    } newer = {args, 0};
    newer.known.size = sizeof newer;
    assert_int_equal(ws_launch(s.kernel, &newer.known, NULL), WS_OK);
    newer.added = 1;
    assert_int_equal(ws_launch(s.kernel, &newer.known, NULL), WS_BAD_ARGUMENT);
    args.size = 0;
    refused("set it to sizeof(ws_launch_args)");
}

static void a_stream_of_another_device_is_named(void **state)
{
    (void)state;
    mock_this_thread()->foreign_stream = args.stream;
    const ws_status status = ws_launch(s.kernel, &args, &s.err);
    mock_this_thread()->foreign_stream = NULL;
    assert_int_equal(status, WS_DEVICE_FAILED);
    assert_non_null(strstr(s.err.message, "the stream must belong to the kernel's device"));
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, open_probe, close_probe)

int main(int argc, char **argv)
{
    read_arguments(argc, argv);
    const struct CMUnitTest tests[] = {TEST(every_kind_of_argument_arrives),
                                       TEST(strides_are_64_bits_and_packed_follows_the_rows),
                                       TEST(the_first_variant_that_fits_is_taken),
                                       TEST(a_pinned_variant_serves_from_one_token),
                                       TEST(grids_follow_their_rules_and_empty_ones_are_skipped),
                                       TEST(a_late_step_beyond_the_limits_stops_the_early_ones),
                                       TEST(no_grid_reaches_2_to_the_32_threads),
                                       TEST(an_empty_batch_needs_no_tensors),
                                       TEST(bad_tensors_are_named),
                                       TEST(counts_must_match_the_signature),
                                       TEST(scratch_is_checked),
                                       TEST(a_stream_of_another_device_is_named),
                                       TEST(scratch_for_more_tokens_serves_fewer),
                                       TEST(a_newer_caller_works_unless_it_needs_a_newer_library)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
