/* What the simulator and a compiled kernel share. Both C and C++ read this file. */
#ifndef WS_SIM_ABI_H
#define WS_SIM_ABI_H

enum {
    WS_SIM_MAX_WAVE = 64,
    WS_SIM_MAX_BLOCK = 1024,
    WS_SIM_STACK_BYTES = 256 * 1024,
    WS_SIM_LANE_BYTES = 64,
    WS_SIM_EXCHANGE_BYTES = 12288
};

typedef enum ws_sim_wait { WS_SIM_RETURNED, WS_SIM_AT_WAVE, WS_SIM_AT_BARRIER, WS_SIM_FAULTED } ws_sim_wait;

typedef struct ws_sim_block {
    unsigned id[3];
    unsigned wave_size;
    unsigned lds_bytes;
    void *lds;
    /* Where lanes leave values before they meet. It stays readable until the meeting after that one. */
    void *exchange;
    /* Suspends the lane. `what` names the operation or the fault; `frame` is its caller's frame record. */
    void (*wait)(ws_sim_wait wait, const char *what, void *const *frame);
} ws_sim_block;

typedef struct ws_sim_lane {
    ws_sim_block *block;
    unsigned thread;              /* in the block */
    unsigned index;               /* in the wave */
    struct ws_sim_copies *copies; /* the kernel's own record of its copies to LDS */
} ws_sim_lane;

/* What an image exports for each kernel, as ws_sim_kernel_SYMBOL. */
typedef struct ws_sim_kernel {
    void (*run)(void **params);
    unsigned max_threads;
    const char *name;
} ws_sim_kernel;

/* A lane's record lies above its aligned stack, so any address in the stack finds it, with no thread-local
 * storage. Neighbours are staggered by nine cache lines, or they would all compete for one cache set. */
static inline ws_sim_lane *ws_sim_lane_at(void *address)
{
    const unsigned long offset = (unsigned long)address % WS_SIM_STACK_BYTES;
    const unsigned long stagger = (unsigned long)address / WS_SIM_STACK_BYTES % 64 * 9 * 64;
    return (ws_sim_lane *)((char *)address - offset + WS_SIM_STACK_BYTES - WS_SIM_LANE_BYTES - stagger);
}

#endif
