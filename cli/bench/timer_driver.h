/* The driver's calls that timing needs and the runtime has no use for. HIP's and CUDA's have the same shapes.
 */
#ifndef CLI_TIMER_DRIVER_H
#define CLI_TIMER_DRIVER_H

#include "wavesmith.h"

typedef struct timer_driver {
    const struct ws_gpu *gpu;
    int undo;
    int (*version)(int *version);
    int (*stream_create)(void **stream, unsigned flags);
    int (*stream_destroy)(void *stream);
    int (*begin_capture)(void *stream, int mode);
    int (*end_capture)(void *stream, void **graph);
    int (*instantiate)(void **replay, void *graph, unsigned long long flags);
    int (*graph_destroy)(void *graph);
    int (*replay)(void *replay, void *stream);
    int (*replay_destroy)(void *replay);
    int (*event_create)(void **event, unsigned flags);
    int (*event_record)(void *event, void *stream);
    int (*event_wait)(void *event);
    int (*elapsed_ms)(float *ms, void *start, void *end);
    int (*event_destroy)(void *event);
} timer_driver;

/* Binds the driver of a hip or cuda device, and keeps that device current on this thread until the close. */
ws_status timer_driver_open(const ws_device *device, timer_driver *driver, ws_error *err);
void timer_driver_close(const timer_driver *driver);

/* Repeats the first `period` bytes at `data` until they fill `bytes`, by copies on a hip or cuda device that
 * is current. */
ws_status timer_driver_repeat(const ws_device *device, char *data, size_t period, size_t bytes,
                              ws_error *err);

/* Turns a driver's result into a status. `what` completes "cannot ...". */
ws_status timer_driver_check(const timer_driver *driver, int result, const char *what, ws_error *err);

#endif
