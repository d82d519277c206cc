/* What the runtime itself costs on a GPU: a cold compile, a load and a launch. It takes a router's bundle
 * that was built for the GPU, and the same spec's from `--target jit`. */
#include "cli/bench/timer.h"
#include "error.h"
#include "gpu.h"
#include "kernel.h"

#include <stdio.h>
#include <stdlib.h>

enum { ROUNDS = 51, QUEUED_CALLS = 200, EMPTY_CALLS = 20000 };

typedef enum route { FROM_BUNDLE, FROM_COMPILER, FROM_CACHE } route;

static ws_error err;
static ws_device *device;
static char cache[WS_OS_PATH_MAX];

static _Noreturn void stop(void)
{
    fprintf(stderr, "overhead: %s\n", err.message);
    ws_device_close(device);
    exit(1);
}

static void require(ws_status status)
{
    if (status != WS_OK) stop();
}

static void report(const char *what, double value, const char *unit, double bar)
{
    printf("%-42s %9.2f %s", what, value, unit);
    if (bar > 0) printf(", %s %g", value < bar ? "under" : "OVER", bar);
    printf("\n");
}

static void remove_entry(void *folder, const char *name)
{
    char path[WS_OS_PATH_MAX];
    if (ws_os_join(path, folder, name)) ws_os_remove(path);
}

static void remove_cache(void)
{
    ws_os_list_folder(cache, remove_entry, cache);
    remove(cache);
}

/* The compilers have caches of their own, which would make only the first run a cold one. */
static void start_cold(void)
{
    setenv("CUDA_CACHE_DISABLE", "1", 1);
    setenv("AMD_COMGR_CACHE", "0", 1);
    const char *temporary = getenv("TMPDIR");
    if (!ws_os_join(cache, temporary ? temporary : "/tmp", "wavesmith-XXXXXX") || !mkdtemp(cache))
        require(ws_fail(&err, WS_BAD_ARGUMENT, "cannot make the folder %.900s", cache));
    atexit(remove_cache);
}

static ws_kernel *load(const char *path, route expected)
{
    const ws_load_options options = {.size = sizeof options, .cache_dir = cache};
    ws_bundle *bundle;
    ws_kernel *kernel;
    require(ws_bundle_open(path, &bundle, &err));
    require(ws_kernel_load(bundle, device, ws_bundle_kernel_name(bundle, 0), &options, &kernel, &err));
    ws_bundle_close(bundle);
    const route compiled = kernel->compiled.cached ? FROM_CACHE : FROM_COMPILER;
    if ((kernel->origin == WS_FROM_OBJECT ? FROM_BUNDLE : compiled) == expected) return kernel;
    ws_kernel_close(kernel);
    ws_set_error(&err, "%s must have %s code object for %s", path, expected == FROM_BUNDLE ? "a" : "no",
                 device->info.chip);
    stop();
}

/* From the file's name to a kernel that can be launched. */
static double median_load_ms(const char *path, route expected, size_t rounds)
{
    double ms[ROUNDS];
    for (size_t i = 0; i < rounds; i++) {
        const double start = timer_now();
        ws_kernel *kernel = load(path, expected);
        ms[i] = (timer_now() - start) * 1e3;
        ws_kernel_close(kernel);
    }
    return timer_median(ms, rounds);
}

static ws_gpu driver;
static int repeats;

/* Stands in for the driver's launch call, and makes that `repeats` times on what ws_launch worked out. */
static int repeat_launch(void *function, unsigned x, unsigned y, unsigned z, unsigned block_x,
                         unsigned block_y, unsigned block_z, unsigned lds, void *stream, void **params,
                         void **extra)
{
    int code = 0;
    for (int i = 0; i < repeats && !code; i++)
        code = driver.launch(function, x, y, z, block_x, block_y, block_z, lds, stream, params, extra);
    return code;
}

static double launch_ns(const ws_kernel *kernel, const ws_launch_args *args, int launches, int driver_calls)
{
    repeats = driver_calls;
    const double start = timer_now();
    for (int i = 0; i < launches; i++) require(ws_launch(kernel, args, &err));
    const double seconds = timer_now() - start;
    require(ws_sync(device, NULL, &err));
    return seconds * 1e9 / (launches > driver_calls ? launches : driver_calls);
}

/* The driver's call varies by more than Wavesmith adds to it, so the bar is on a launch without that call. */
static void time_launches(const ws_kernel *kernel, const ws_launch_args *args)
{
    ws_gpu *gpu = device->state;
    double switching[ROUNDS], own[ROUNDS], whole[ROUNDS], direct[ROUNDS];
    driver = *gpu;
    gpu->launch = repeat_launch;
    for (int i = 0; i < ROUNDS; i++) switching[i] = launch_ns(kernel, args, EMPTY_CALLS, 0);

    int undo = WS_GPU_UNCHANGED;
    if (gpu->vendor->enter(gpu, &undo)) require(ws_fail(&err, WS_DEVICE_FAILED, "cannot select the device"));
    for (int i = 0; i < ROUNDS; i++) {
        own[i] = launch_ns(kernel, args, EMPTY_CALLS, 0);
        whole[i] = launch_ns(kernel, args, QUEUED_CALLS, 1);
        direct[i] = launch_ns(kernel, args, 1, QUEUED_CALLS);
    }
    if (undo != WS_GPU_UNCHANGED) gpu->vendor->leave(gpu, undo);
    gpu->launch = driver.launch;

    report("launch, the driver's call alone", timer_median(direct, ROUNDS), "ns", 0);
    report("launch, ws_launch with that call", timer_median(whole, ROUNDS), "ns", 0);
    report("launch, ws_launch without it", timer_median(own, ROUNDS), "ns", 100);
    if (undo != WS_GPU_UNCHANGED)
        report("  where the device is not the thread's", timer_median(switching, ROUNDS), "ns", 0);
}

/* Any bits are valid logits, so the buffers stay as they come. */
static void time_one_row(const char *path)
{
    ws_kernel *kernel = load(path, FROM_BUNDLE);
    const wsb_tensor *records = ws_bundle_at(kernel->bundle, kernel->record->tensors);
    ws_tensor tensors[WSB_MAX_TENSORS] = {0};
    ws_launch_args args = {sizeof args, 1, tensors, .tensor_count = (uint32_t)kernel->record->tensors.count};
    for (uint32_t i = 0; i < args.tensor_count; i++) {
        if (records[i].rank > 1 && records[i].shape[0] != WS_TOKENS)
            require(ws_fail(&err, WS_BAD_ARGUMENT, "%s: %s is no router", path, ws_kernel_name(kernel)));
        void *row;
        require(ws_alloc(device, records[i].row_bytes, &row, &err));
        tensors[i].data = row;
    }
    time_launches(kernel, &args);
    for (uint32_t i = 0; i < args.tensor_count; i++) ws_free(device, (void *)tensors[i].data);
    ws_kernel_close(kernel);
}

int main(int argc, char **argv)
{
    if (argc < 3 || argc > 4) {
        fprintf(stderr, "usage: overhead PRECOMPILED.wsb JIT.wsb [DEVICE]\n");
        return 2;
    }
    start_cold();
    require(ws_device_open(argv[3], &device, &err));
    if (device->backend->simulated) require(ws_fail(&err, WS_BAD_ARGUMENT, "%s is not a GPU", argv[3]));
    printf("%s: %s, %s\n", device->info.name, device->info.chip, device->info.product);

    report("load from the bundle, the process's first", median_load_ms(argv[1], FROM_BUNDLE, 1), "ms", 0);
    report("load from the bundle", median_load_ms(argv[1], FROM_BUNDLE, ROUNDS), "ms", 5);
    report("cold JIT, with loading the compiler", median_load_ms(argv[2], FROM_COMPILER, 1), "ms", 2000);
    report("load from the cache", median_load_ms(argv[2], FROM_CACHE, ROUNDS), "ms", 5);
    time_one_row(argv[1]);
    ws_device_close(device);
    return 0;
}
