/* A back end that runs nothing and remembers its launches, so that a plan can be seen at any token count. */
#include "backend.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#pragma GCC diagnostic ignored "-Wunused-parameter"
/* NOLINTBEGIN(misc-unused-parameters): the table fixes them. */

enum { MAX_LAUNCHES = 16 };

static uint32_t launches[MAX_LAUNCHES][4];
static int launch_count;

/* Copies each launch's grid and block, and forgets them. */
WS_API int take_launches(void *to)
{
    const int count = launch_count;
    memcpy(to, launches, sizeof launches);
    launch_count = 0;
    return count;
}

static ws_status open_device(const char *which, void **device, ws_device_info *info, ws_error *err)
{
    snprintf(info->chip, sizeof info->chip, "%s", which);
    info->wave = 0;
    info->multiprocessors = 304;
    *device = launches;
    return WS_OK;
}

static void close_device(void *device)
{
}

static ws_status compiler_id(void *device, char *id, size_t capacity, ws_error *err)
{
    snprintf(id, capacity, "none");
    return WS_OK;
}

static ws_status compile(void *device, const ws_compile_job *job, void **image, size_t *size, ws_error *err)
{
    *size = 1;
    *image = calloc(1, *size);
    return *image ? WS_OK : WS_NO_MEMORY;
}

static ws_status load(void *device, const void *image, size_t size, uint32_t wave, void **module,
                      ws_error *err)
{
    *module = device;
    return WS_OK;
}

static void unload(void *device, void *module)
{
}

static ws_status find(void *device, void *module, const char *symbol, uint32_t lds, void **function,
                      ws_error *err)
{
    *function = module;
    return WS_OK;
}

static ws_status launch(void *device, const ws_dispatch *dispatch, ws_error *err)
{
    if (launch_count == MAX_LAUNCHES) return WS_DEVICE_FAILED;
    memcpy(launches[launch_count], dispatch->grid, sizeof dispatch->grid);
    launches[launch_count++][3] = dispatch->block;
    return WS_OK;
}

/* NOLINTEND(misc-unused-parameters) */

const ws_backend ws_sim_backend = {
    .name = "sim",
    .simulated = 1,
    .open = open_device,
    .close = close_device,
    .compiler_id = compiler_id,
    .compile = compile,
    .load = load,
    .unload = unload,
    .function = find,
    .launch = launch,
};
