/* Simulated devices, and the table that the runtime finds. */
#include "runner.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Few, so that small tests reach the loops of kernels whose grid is bounded by it. */
#define MULTIPROCESSORS 4

static ws_status count_devices(int *count, ws_error *err)
{
    (void)err;
    *count = 0; /* they have names, not numbers */
    return WS_OK;
}

/* 0 for a name that is no chip's. From gfx10 on, names have four digits and waves 32 lanes. */
static uint32_t wave_size_of(const char *chip)
{
    if (strcmp(chip, "portable32") == 0) return 32;
    if (strcmp(chip, "portable64") == 0) return 64;
    if (strncmp(chip, "gfx", 3) != 0) return 0;
    const size_t digits = strspn(chip + 3, "0123456789abcdef");
    if (chip[3 + digits] != '\0') return 0;
    if (digits == 3) return 64;
    return digits == 4 ? 32 : 0;
}

static ws_status open_device(const char *chip, void **out, ws_device_info *info, ws_error *err)
{
    const uint32_t wave = wave_size_of(chip);
    if (!wave)
        return ws_fail(err, WS_UNAVAILABLE,
                       "sim:%s: unknown chip; give a gfx name such as gfx1100, portable32 or portable64",
                       chip);
    sim_device *device = calloc(1, sizeof *device);
    if (!device) return ws_fail(err, WS_NO_MEMORY, "sim: out of memory");
    pthread_mutex_init(&device->lock, NULL);
    snprintf(device->chip, sizeof device->chip, "%s", chip);
    device->lds_limit = strcmp(chip, "gfx950") == 0 ? SIM_MAX_LDS_BYTES : 64 * 1024;

    snprintf(info->chip, sizeof info->chip, "%s", chip);
    snprintf(info->product, sizeof info->product, "simulated %s", chip);
    info->wave = wave;
    info->multiprocessors = MULTIPROCESSORS;
    *out = device;
    return WS_OK;
}

static void close_device(void *handle)
{
    sim_device *device = handle;
    if (!device) return;
    while (device->idle_runners) sim_runner_destroy(sim_runner_take(device, 0));
    sim_free_all(device);
    pthread_mutex_destroy(&device->lock);
    free(device);
}

/* A launch has finished when it returns. */
static ws_status sync_stream(void *device, void *stream, ws_error *err)
{
    (void)device;
    (void)stream;
    (void)err;
    return WS_OK;
}

const ws_backend ws_sim_backend = {
    .name = "sim",
    .simulated = 1,
    .count = count_devices,
    .open = open_device,
    .close = close_device,
    .compiler_id = sim_compiler_id,
    .compile = sim_compile,
    .load = sim_load,
    .unload = sim_unload,
    .function = sim_find_function,
    .launch = sim_launch,
    .alloc = sim_alloc,
    .free = sim_free,
    .copy = sim_copy,
    .sync = sync_stream,
};
