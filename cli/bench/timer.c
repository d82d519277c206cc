#include "cli/bench/timer.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

/* A replay is long enough to hide the graph's own launch. A call longer than LONG_CALL_US moves more than
 * any cache holds, so a few of the copies suffice. */
enum { SHORTEST_REPLAY_US = 2000, MOST_CALLS = 400, LONG_CALL_US = 500, FEW_CALLS = 4, FEWEST_REPLAYS = 3 };
enum { CAPTURE_THREAD_LOCAL = 1 };

bool timer_is_simulated(const ws_device_info *info)
{
    return strncmp(info->name, "sim:", 4) == 0;
}

double timer_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

static int ascending(const void *a, const void *b)
{
    const double x = *(const double *)a, y = *(const double *)b;
    return (x > y) - (x < y);
}

double timer_median(double *values, size_t count)
{
    qsort(values, count, sizeof *values, ascending);
    return (values[(count - 1) / 2] + values[count / 2]) / 2;
}

ws_status timer_open(const char *device_name, timer *out, ws_error *err)
{
    *out = (timer){.info.size = sizeof out->info};
    ws_status status = ws_device_open(device_name, &out->device, err);
    if (!status) status = ws_device_describe(out->device, &out->info, err);
    out->simulated = timer_is_simulated(&out->info);
    if (status || out->simulated) return status;

    status = timer_driver_open(out->device, &out->driver, err);
    if (status) return status;
    /* A blocking stream, so that it waits for the copies that fill its tensors. */
    int result = out->driver.stream_create(&out->stream, 0);
    for (size_t i = 0; i <= TIMER_MOST_REPLAYS && !result; i++)
        result = out->driver.event_create(&out->events[i], 0);
    return timer_driver_check(&out->driver, result, "make a stream and its events", err);
}

void timer_close(timer *clock)
{
    for (size_t i = 0; i <= TIMER_MOST_REPLAYS && clock->events[i]; i++)
        clock->driver.event_destroy(clock->events[i]);
    if (clock->stream) clock->driver.stream_destroy(clock->stream);
    timer_driver_close(&clock->driver);
    ws_device_close(clock->device);
}

static ws_status capture(const timer *clock, const timer_call *call, size_t calls, void **replay,
                         ws_error *err)
{
    const timer_driver *driver = &clock->driver;
    ws_status status = timer_driver_check(driver, driver->begin_capture(clock->stream, CAPTURE_THREAD_LOCAL),
                                          "start a graph", err);
    if (status) return status;
    for (size_t i = 0; i < calls && !status; i++) status = call->launch(call->context, i, clock->stream, err);

    void *graph = NULL;
    const int ended = driver->end_capture(clock->stream, &graph);
    if (!status) status = timer_driver_check(driver, ended, "capture a graph", err);
    if (!status)
        status =
            timer_driver_check(driver, driver->instantiate(replay, graph, 0), "instantiate a graph", err);
    if (graph) driver->graph_destroy(graph);
    return status;
}

static ws_status time_graph(const timer *clock, const timer_call *call, size_t calls, size_t replays,
                            double *us, ws_error *err)
{
    const timer_driver *driver = &clock->driver;
    void *replay = NULL;
    const ws_status status = capture(clock, call, calls, &replay, err);
    if (status) return status;

    /* The replay before the first event warms up, and puts the host ahead of the device. */
    int result = 0;
    for (size_t i = 0; i <= replays && !result; i++) {
        result = driver->replay(replay, clock->stream);
        if (!result) result = driver->event_record(clock->events[i], clock->stream);
    }
    if (!result) result = driver->event_wait(clock->events[replays]);
    double times[TIMER_MOST_REPLAYS] = {0};
    for (size_t i = 0; i < replays && !result; i++) {
        float ms = 0;
        result = driver->elapsed_ms(&ms, clock->events[i], clock->events[i + 1]);
        times[i] = ms * 1e3 / (double)calls;
    }
    driver->replay_destroy(replay);
    *us = timer_median(times, replays);
    return timer_driver_check(driver, result, "replay a graph", err);
}

static ws_status time_on_host(const timer *clock, const timer_call *call, double *us, ws_error *err)
{
    const double start = timer_now();
    ws_status status = call->launch(call->context, 0, NULL, err);
    if (!status) status = ws_sync(clock->device, NULL, err);
    *us = (timer_now() - start) * 1e6;
    return status;
}

ws_status timer_measure(const timer *clock, const timer_call *call, double budget_us, double *us,
                        ws_error *err)
{
    if (clock->simulated) return time_on_host(clock, call, us, err);

    double guess = 0;
    const ws_status status = time_graph(clock, call, FEW_CALLS, 1, &guess, err);
    if (status) return status;
    const double copies = (double)call->copies;
    const double rounds = ceil(fmin(SHORTEST_REPLAY_US / guess, MOST_CALLS) / copies);
    const double calls = guess > LONG_CALL_US ? FEW_CALLS : rounds * copies;
    const double replays = fmax(FEWEST_REPLAYS, fmin(TIMER_MOST_REPLAYS, budget_us / (calls * guess)));
    return time_graph(clock, call, (size_t)calls, (size_t)replays, us, err);
}
