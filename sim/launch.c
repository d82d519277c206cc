/* Checks a launch as HIP would, and spreads its blocks over host threads. */
#include "runner.h"

#include <fenv.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define MAX_HELPERS 15
#define MAX_GRID_YZ 65535
/* A thread costs about a tenth of this to start, so shorter launches get none. */
#define SECONDS_ALONE 0.002

typedef struct grid_run {
    sim_device *device;
    const ws_dispatch *dispatch;
    bool reverse;
    uint64_t blocks;
    atomic_uint_fast64_t next_turn;
    _Atomic ws_status status; /* of the first block to fail */
    ws_error *err;
} grid_run;

static ws_status check_limits(const sim_device *device, const ws_dispatch *dispatch, ws_error *err)
{
    const ws_sim_kernel *kernel = ((const sim_function *)dispatch->function)->kernel;
    const uint32_t *grid = dispatch->grid;
    if (dispatch->block > kernel->max_threads || dispatch->block > WS_SIM_MAX_BLOCK)
        return ws_fail(err, WS_DEVICE_FAILED,
                       "sim: %s: a block of %u threads is above the kernel's bound of %u", kernel->name,
                       dispatch->block, kernel->max_threads);
    const uint64_t width = (uint64_t)grid[0] * dispatch->block;
    if (!width || !grid[1] || !grid[2] || width > UINT32_MAX || grid[1] > MAX_GRID_YZ ||
        grid[2] > MAX_GRID_YZ)
        return ws_fail(
            err, WS_DEVICE_FAILED,
            "sim: %s: a grid of (%u, %u, %u) blocks of %u threads breaks HIP's limits: no size of 0, "
            "under 2^32 threads in x, and at most %d blocks in y and z",
            kernel->name, grid[0], grid[1], grid[2], dispatch->block, MAX_GRID_YZ);
    if (dispatch->dynamic_lds > device->lds_limit)
        return ws_fail(err, WS_DEVICE_FAILED, "sim: %s: %u bytes of LDS are above %s's limit of %u",
                       kernel->name, dispatch->dynamic_lds, device->chip, device->lds_limit);
    return WS_OK;
}

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static void record_failure(grid_run *run, ws_status status, const ws_error *why)
{
    ws_status none = WS_OK;
    if (atomic_compare_exchange_strong(&run->status, &none, status) && run->err) *run->err = *why;
}

/* Until none is left, one fails, or a deadline that is not 0 passes. False if there was no memory to start.
 */
static bool run_blocks(grid_run *run, double deadline)
{
    sim_runner *runner = sim_runner_take(run->device, run->dispatch->block);
    if (!runner) return false;
    sim_begin_blocks(runner, run->dispatch, run->reverse);
    while (run->status == WS_OK) {
        const uint64_t turn = run->next_turn++;
        if (turn >= run->blocks) break;
        ws_error why;
        const ws_status status = sim_run_block(runner, run->reverse ? run->blocks - 1 - turn : turn, &why);
        if (status != WS_OK) {
            record_failure(run, status, &why);
            sim_runner_destroy(runner);
            return true;
        }
        if (deadline != 0 && now() > deadline) break;
    }
    sim_runner_return(run->device, runner);
    return true;
}

static void *help(void *run)
{
    run_blocks(run, 0);
    return NULL;
}

static int helper_count(const grid_run *run)
{
    cpu_set_t cores;
    if (sched_getaffinity(0, sizeof cores, &cores) != 0) return 0;
    const uint64_t spare_blocks = run->blocks - run->next_turn - 1;
    const int most = spare_blocks < MAX_HELPERS ? (int)spare_blocks : MAX_HELPERS;
    return CPU_COUNT(&cores) - 1 < most ? CPU_COUNT(&cores) - 1 : most;
}

static bool run_on_all_cores(grid_run *run)
{
    if (!run_blocks(run, now() + SECONDS_ALONE)) return false;
    if (run->status != WS_OK || run->next_turn >= run->blocks) return true;

    pthread_t helpers[MAX_HELPERS];
    const int wanted = helper_count(run);
    int started = 0;
    while (started < wanted && pthread_create(&helpers[started], NULL, help, run) == 0) started++;
    const bool ran = run_blocks(run, 0);
    while (started > 0) pthread_join(helpers[--started], NULL);
    return ran;
}

ws_status sim_launch(void *device, const ws_dispatch *dispatch, ws_error *err)
{
    const ws_status status = check_limits(device, dispatch, err);
    if (status != WS_OK) return status;

    const char *order = getenv("WAVESMITH_SIM_ORDER");
    const bool ordered = order && *order;
    grid_run run = {.device = device,
                    .dispatch = dispatch,
                    .reverse = ordered && strcmp(order, "reverse") == 0,
                    .blocks = (uint64_t)dispatch->grid[0] * dispatch->grid[1] * dispatch->grid[2],
                    .err = err};
    if (ordered && !run.reverse && strcmp(order, "forward") != 0)
        return ws_fail(err, WS_BAD_ARGUMENT, "WAVESMITH_SIM_ORDER is '%s', not forward or reverse", order);

    /* The caller may round another way or flush subnormals. Helpers inherit this state. */
    fenv_t callers;
    fegetenv(&callers);
    fesetenv(FE_DFL_ENV);
    const bool ran = ordered ? run_blocks(&run, 0) : run_on_all_cores(&run);
    fesetenv(&callers);

    const char *name = ((const sim_function *)dispatch->function)->kernel->name;
    if (!ran) return ws_fail(err, WS_NO_MEMORY, "sim: %s: out of memory for the lanes' stacks", name);
    const ws_status guards = sim_check_allocations(device, name, run.status == WS_OK ? err : NULL);
    return run.status == WS_OK ? guards : run.status;
}
