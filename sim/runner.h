/* A runner holds what one host thread needs to run blocks: a stack per lane, and the LDS. */
#ifndef WS_SIM_RUNNER_H
#define WS_SIM_RUNNER_H

#include "sim.h"

#include <stdalign.h>

typedef struct sim_fibre {
    ws_sim_lane lane;
    void *resume;           /* its stack pointer while it waits */
    struct sim_fibre *next; /* in its wave's order; the last lane's is the runner's scheduler */
    const char *what;
    uintptr_t site; /* a hash of the calls that led to where it waits */
    ws_sim_wait wait;
} sim_fibre;

struct sim_runner {
    ws_sim_block block;
    sim_fibre scheduler;
    const ws_dispatch *dispatch;
    bool reverse;
    sim_runner *next_idle;
    size_t mapped_bytes;
    uint32_t capacity; /* in lanes */
    sim_fibre *fibres[WS_SIM_MAX_BLOCK];
    alignas(64) unsigned char exchanges[2][WS_SIM_EXCHANGE_BYTES];
    alignas(256) unsigned char lds[SIM_GUARD_BYTES + SIM_MAX_LDS_BYTES + SIM_GUARD_BYTES];
};

/* runner.c. Taking gives NULL when there is no memory. A runner that failed is destroyed, not returned. */
sim_runner *sim_runner_take(sim_device *device, uint32_t lanes);
void sim_runner_return(sim_device *device, sim_runner *runner);
void sim_runner_destroy(sim_runner *runner);

/* block.c */
void sim_begin_blocks(sim_runner *runner, const ws_dispatch *dispatch, bool reverse);
ws_status sim_run_block(sim_runner *runner, uint64_t number, ws_error *err);

#endif
