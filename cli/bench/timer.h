/* Times calls on a GPU as events between the replays of a graph, and on `sim` by the host's clock. */
#ifndef CLI_TIMER_H
#define CLI_TIMER_H

#include "cli/bench/timer_driver.h"

#include <stdbool.h>

enum { TIMER_MOST_REPLAYS = 15 };

typedef struct timer {
    ws_device *device;
    ws_device_info info;
    bool simulated;
    timer_driver driver;
    void *stream;
    void *events[TIMER_MOST_REPLAYS + 1];
} timer;

typedef struct timer_call {
    /* `number` picks the copy of the weights. */
    ws_status (*launch)(const void *context, size_t number, void *stream, ws_error *err);
    const void *context;
    size_t copies; /* the calls that it takes to visit them all */
} timer_call;

/* Opens the device too. Close the timer whatever this returns. */
ws_status timer_open(const char *device_name, timer *out, ws_error *err);
void timer_close(timer *clock);

/* The median time of one call, over replays that take about `budget_us` together. */
ws_status timer_measure(const timer *clock, const timer_call *call, double budget_us, double *us,
                        ws_error *err);

bool timer_is_simulated(const ws_device_info *info);
/* Seconds on the host's monotonic clock. */
double timer_now(void);
/* Sorts `values`. */
double timer_median(double *values, size_t count);

#endif
