/* `wavesmith devices`: the GPUs, or why a back end has none. */
#include "cli/cli.h"

#include <stdio.h>

static void print_device(const char *name)
{
    ws_device *device;
    ws_error err;
    ws_device_info info = {.size = sizeof info};
    if (ws_device_open(name, &device, &err) == WS_OK && ws_device_describe(device, &info, &err) == WS_OK)
        printf("%-9s %-8s wave%u, %u multiprocessors, %s\n", name, info.chip, info.wave, info.multiprocessors,
               info.product);
    else
        printf("%-9s unusable: %s\n", name, err.message);
    ws_device_close(device);
}

static void print_backend(const char *backend)
{
    int count;
    ws_error err;
    if (ws_device_count(backend, &count, &err) != WS_OK) printf("%-9s no device: %s\n", backend, err.message);
    for (int i = 0; i < count; i++) {
        char name[32];
        snprintf(name, sizeof name, "%s:%d", backend, i);
        print_device(name);
    }
}

static int run(int argc, char **argv)
{
    cli_parse(&cli_devices, argc, argv, NULL);
    print_backend("hip");
    print_backend("cuda");
    printf("%-9s simulates the chip ARCH on the CPU\n", "sim:ARCH");
    return GEN_OK;
}

const cli_command cli_devices = {
    .name = "devices",
    .usage = "",
    .summary = "list the GPUs",
    .details = "Lists the GPUs by the names that --device takes, and says why a back end has none.\n"
               "The first GPU in the list is the default. Finding none is not an error.",
    .run = run};
