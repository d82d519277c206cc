/* Who owns what, and what happens when an allocation or a driver call fails. The linker sends the runtime's
 * allocations through the wrappers below. */
#include "os.h"
#include "session.h"

#include <stdlib.h>
#include <string.h>

static int allocations, live_blocks, failing_allocation;

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker's names */
void *__real_realloc(void *block, size_t bytes);
void __real_free(void *block);

void *__wrap_realloc(void *block, size_t bytes)
{
    if (++allocations == failing_allocation) return NULL;
    live_blocks += block == NULL;
    return __real_realloc(block, bytes);
}

void *__wrap_malloc(size_t bytes)
{
    return __wrap_realloc(NULL, bytes);
}

void *__wrap_calloc(size_t count, size_t bytes)
{
    void *block = __wrap_realloc(NULL, count * bytes);
    return block ? memset(block, 0, count * bytes) : NULL;
}

void __wrap_free(void *block)
{
    live_blocks -= block != NULL;
    __real_free(block);
}
/* NOLINTEND(bugprone-reserved-identifier) */

static void assert_nothing_is_left(void)
{
    assert_int_equal(live_blocks, 0);
    assert_int_equal(mock_held(), 0);
    assert_int_equal(mock_this_thread()->hip_device, 0);
    assert_int_equal(mock_this_thread()->hip_error, 0);
    assert_int_equal(mock_this_thread()->context_depth, 0);
}

static ws_status whole_life(const ws_load_options *options)
{
    session s = {0};
    ws_status status = session_open(&s, "probe", options);
    ws_kernel_close(s.kernel);
    s.kernel = NULL;
    if (!status) status = session_open(&s, "axpy", options);
    if (!status) status = axpy_run(&s, 1);
    session_close(&s);
    assert_true(status == WS_OK || s.err.message[0]);
    assert_nothing_is_left();
    return status;
}

static void remove_entry(void *folder, const char *name)
{
    char path[WS_OS_PATH_MAX];
    if (ws_os_join(path, folder, name)) ws_os_remove(path);
}

static void fail_each_allocation(const ws_load_options *options, bool cold_cache)
{
    char cache[WS_OS_PATH_MAX];
    assert_true(ws_os_path_variable("WAVESMITH_CACHE", cache));
    int refusals = 0;
    for (failing_allocation = 1;; failing_allocation++) {
        if (cold_cache) ws_os_list_folder(cache, remove_entry, cache);
        allocations = 0;
        const ws_status status = whole_life(options);
        refusals += status == WS_NO_MEMORY;
        assert_true(status == WS_OK || (status == WS_NO_MEMORY && allocations >= failing_allocation));
        if (allocations < failing_allocation) break;
    }
    failing_allocation = 0;
    assert_true(refusals >= 6);
}

static void each_allocation_fails_in_turn(void **state)
{
    (void)state;
    const ws_load_options portable = {.size = sizeof portable, .portable = 1};
    fail_each_allocation(NULL, false);
    fail_each_allocation(&portable, true);
    fail_each_allocation(&portable, false);
}

static void each_driver_call_fails_in_turn(void **state)
{
    (void)state;
    int call = 1;
    for (;; call++) {
        mock_this_thread()->calls_until_failure = call;
        const ws_status status = whole_life(NULL);
        if (mock_this_thread()->calls_until_failure) break;
        assert_true(status == WS_DEVICE_FAILED || status == WS_UNAVAILABLE);
    }
    mock_this_thread()->calls_until_failure = 0;
    assert_true(call > 20);
}

static void the_first_launch_can_be_captured_and_allocates_nothing(void **state)
{
    (void)state;
    mock_thread *thread = mock_this_thread();
    const ws_load_options portable = {.size = sizeof portable, .portable = 1, .cache_dir = ""};
    session s = {0};
    assert_int_equal(session_open(&s, "axpy", &portable), WS_OK);
    assert_int_equal(axpy_upload(&s, 1), WS_OK);

    thread->capturing = true;
    allocations = thread->launch_count = 0;
    assert_int_equal(axpy_launch(&s, &s), WS_OK);
    thread->capturing = false;
    assert_int_equal(allocations, 0);
    assert_int_equal(thread->launch_count, 1);

    assert_int_equal(axpy_upload(&s, 100), WS_OK);
    mock_replay(&thread->launches[0]);
    assert_int_equal(axpy_check(&s, 100), WS_OK);
    session_close(&s);
}

static void a_kernel_outlives_its_bundle_and_device(void **state)
{
    (void)state;
    session s = {0};
    assert_int_equal(session_open(&s, "axpy", NULL), WS_OK);
    ws_bundle_close(s.bundle);
    ws_device_close(s.device);
    s.bundle = NULL;
    assert_int_equal(ws_device_open(device_name, &s.device, NULL), WS_OK);
    assert_int_equal(axpy_run(&s, 3), WS_OK);
    ws_kernel_info info = {.size = sizeof info};
    assert_int_equal(ws_kernel_describe(s.kernel, &info, NULL), WS_OK);
    assert_true(info.origin == WS_FROM_OBJECT && strlen(info.target) >= 5);
    session_close(&s);
    assert_nothing_is_left();
}

static void the_callers_own_device_stays_current(void **state)
{
    (void)state;
    mock_thread *thread = mock_this_thread();
    static int callers_context;
    thread->contexts[thread->context_depth++] = &callers_context;
    session s = {0};
    assert_int_equal(session_open(&s, "axpy", NULL), WS_OK);
    assert_int_equal(axpy_run(&s, 3), WS_OK);
    session_close(&s);
    assert_ptr_equal(thread->contexts[--thread->context_depth], &callers_context);
    assert_nothing_is_left();
}

static void the_callers_own_error_stays_for_it_to_read(void **state)
{
    (void)state;
    mock_this_thread()->hip_error = MOCK_FAILURE;
    session s = {0};
    assert_int_equal(session_open(&s, "axpy", NULL), WS_OK);
    assert_int_equal(axpy_run(&s, 3), WS_OK);
    session_close(&s);
    assert_int_equal(mock_this_thread()->hip_error, MOCK_FAILURE);
    mock_this_thread()->hip_error = 0;
}

static void what_the_device_lacks_is_refused_before_any_launch(void **state)
{
    (void)state;
    session s = {0};
    assert_int_equal(session_open(&s, "greedy", NULL), WS_DEVICE_FAILED);
    assert_non_null(strstr(s.err.message, "200000 bytes of dynamic LDS"));
    assert_int_equal(session_open(&s, "brimming", NULL), device_name[0] == 'h' ? WS_DEVICE_FAILED : WS_OK);
    assert_int_equal(ws_alloc(s.device, SIZE_MAX, &s.x, &s.err), WS_NO_MEMORY);
    assert_null(s.x);
    session_close(&s);
    assert_nothing_is_left();
}

static void memory_is_copied_and_every_cut_or_changed_byte_is_noticed(void **state)
{
    (void)state;
    char *bytes;
    size_t size;
    session s = {0};
    assert_int_equal(ws_os_read_file(bundle_path, SIZE_MAX, (void **)&bytes, &size), 0);
    for (size_t i = 0; i < size; i += i < 256 ? 1 : 61) {
        assert_int_equal(ws_bundle_open_memory(bytes, i, &s.bundle, NULL), WS_BAD_BUNDLE);
        bytes[i] ^= 1;
        assert_int_equal(ws_bundle_open_memory(bytes, size, &s.bundle, NULL), WS_BAD_BUNDLE);
        bytes[i] ^= 1;
    }
    const char *misaligned = memmove(bytes + 1, bytes, size);
    for (failing_allocation = 1, allocations = 0; failing_allocation <= 2;
         failing_allocation++, allocations = 0)
        assert_int_equal(ws_bundle_open_memory(misaligned, size, &s.bundle, NULL), WS_NO_MEMORY);
    failing_allocation = 0;
    assert_int_equal(ws_bundle_open_memory(misaligned, size, &s.bundle, NULL), WS_OK);
    free(memset(bytes, 0, size));
    assert_int_equal(session_open(&s, "axpy", NULL), WS_OK);
    assert_int_equal(axpy_run(&s, 3), WS_OK);
    session_close(&s);
    assert_nothing_is_left();
}

static void null_is_an_error_and_never_a_crash(void **state)
{
    (void)state;
    session s = {0};
    session_close(&s);
    assert_int_equal(session_open(&s, NULL, NULL), WS_BAD_ARGUMENT);
    ws_tensor_info tensor = {.size = sizeof tensor};
    ws_scalar_info scalar = {.size = sizeof scalar};
    const ws_status results[] = {ws_bundle_open(NULL, NULL, NULL),
                                 ws_bundle_open_memory(NULL, 1, NULL, NULL),
                                 ws_bundle_signature(NULL, "axpy", NULL, NULL),
                                 ws_bundle_signature(s.bundle, "axpy", NULL, NULL),
                                 ws_bundle_tensor(s.bundle, "axpy", 2, &tensor, NULL),
                                 ws_bundle_scalar(s.bundle, "axpy", 1, &scalar, NULL),
                                 ws_device_count(NULL, NULL, NULL),
                                 ws_device_open(NULL, NULL, NULL),
                                 ws_device_describe(s.device, NULL, NULL),
                                 ws_alloc(NULL, 1, &s.x, NULL),
                                 ws_copy(s.device, NULL, NULL, 1, WS_TO_HOST, NULL),
                                 ws_sync(NULL, NULL, NULL),
                                 ws_kernel_load(NULL, s.device, "axpy", NULL, &s.kernel, NULL),
                                 ws_kernel_describe(NULL, NULL, NULL),
                                 ws_kernel_scratch_size(NULL, 1, NULL, NULL),
                                 ws_launch(NULL, NULL, NULL)};
    for (size_t i = 0; i < sizeof results / sizeof results[0]; i++)
        assert_int_equal(results[i], WS_BAD_ARGUMENT);
    assert_null(ws_bundle_kernel_name(s.bundle, ws_bundle_kernel_count(s.bundle)));
    session_close(&s);
}

int main(int argc, char **argv)
{
    read_arguments(argc, argv);
    live_blocks = 0; /* Windows's start-up code allocates too */
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_allocation_fails_in_turn),
        cmocka_unit_test(each_driver_call_fails_in_turn),
        cmocka_unit_test(the_first_launch_can_be_captured_and_allocates_nothing),
        cmocka_unit_test(a_kernel_outlives_its_bundle_and_device),
        cmocka_unit_test(the_callers_own_device_stays_current),
        cmocka_unit_test(the_callers_own_error_stays_for_it_to_read),
        cmocka_unit_test(what_the_device_lacks_is_refused_before_any_launch),
        cmocka_unit_test(memory_is_copied_and_every_cut_or_changed_byte_is_noticed),
        cmocka_unit_test(null_is_an_error_and_never_a_crash)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
