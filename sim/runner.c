/* Makes runners, and keeps idle ones, since touching fresh stacks costs more than a small launch. */
#include "runner.h"

#include <sys/mman.h>

_Static_assert(sizeof(sim_fibre) <= WS_SIM_LANE_BYTES, "a fibre's record outgrew its place");

static sim_runner *create(uint32_t lanes)
{
    const size_t bytes = sizeof(sim_runner) + ((size_t)lanes + 1) * WS_SIM_STACK_BYTES;
    sim_runner *runner =
        mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (runner == MAP_FAILED) return NULL;
    /* A lane touches a page or two of its stack; huge pages would commit all of it. */
    madvise(runner, bytes, MADV_NOHUGEPAGE);
    runner->mapped_bytes = bytes;
    runner->capacity = lanes;
    /* The spare stack's worth of room puts this address in the first aligned stack after the runner. */
    char *stack = (char *)(runner + 1) + WS_SIM_STACK_BYTES;
    for (size_t i = 0; i < lanes; i++)
        runner->fibres[i] = (sim_fibre *)ws_sim_lane_at(stack + i * WS_SIM_STACK_BYTES);
    return runner;
}

void sim_runner_destroy(sim_runner *runner)
{
    const size_t bytes = runner->mapped_bytes;
    sim_asan_forget(runner, bytes);
    munmap(runner, bytes);
}

sim_runner *sim_runner_take(sim_device *device, uint32_t lanes)
{
    pthread_mutex_lock(&device->lock);
    sim_runner *runner = device->idle_runners;
    if (runner) device->idle_runners = runner->next_idle;
    pthread_mutex_unlock(&device->lock);

    if (runner && runner->capacity >= lanes) return runner;
    if (runner) sim_runner_destroy(runner);
    return create(lanes);
}

void sim_runner_return(sim_device *device, sim_runner *runner)
{
    pthread_mutex_lock(&device->lock);
    runner->next_idle = device->idle_runners;
    device->idle_runners = runner;
    pthread_mutex_unlock(&device->lock);
}
