/* Eight threads share a bundle, a device, a kernel and a cache. Built with ThreadSanitizer. */
#include "session.h"

#include <pthread.h>

enum { THREADS = 8, ROUNDS = 20 };

static session shared;
static pthread_barrier_t start;

static ws_status one_round(int round)
{
    const ws_load_options options = {.size = sizeof options, .portable = round % 3 != 2};
    const bool own_device = round % 2;
    session s = {.bundle = shared.bundle, .device = own_device ? NULL : shared.device};
    ws_status status = session_open(&s, "axpy", &options);
    if (!status) status = axpy_run(&s, (float)round);
    ws_kernel_close(s.kernel);

    s.kernel = shared.kernel;
    if (!status) status = axpy_run(&s, (float)-round);
    ws_free(s.device, s.x);
    ws_free(s.device, s.y);
    if (own_device) ws_device_close(s.device);
    return status;
}

static void *work(void *result)
{
    ws_status *status = result;
    pthread_barrier_wait(&start);
    for (int round = 0; round < ROUNDS && !*status; round++) *status = one_round(round);
    return NULL;
}

static void threads_load_and_launch_together(void **state)
{
    (void)state;
    pthread_t threads[THREADS];
    ws_status results[THREADS] = {WS_OK};
    assert_int_equal(session_open(&shared, "axpy", NULL), WS_OK);
    pthread_barrier_init(&start, NULL, THREADS);
    for (int i = 0; i < THREADS; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, work, &results[i]), 0);
    for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
    for (int i = 0; i < THREADS; i++) assert_int_equal(results[i], WS_OK);
    session_close(&shared);
    assert_int_equal(mock_held(), 0);
}

int main(int argc, char **argv)
{
    read_arguments(argc, argv);
    const struct CMUnitTest tests[] = {cmocka_unit_test(threads_load_and_launch_together)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
