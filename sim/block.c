/* Runs one block. Each lane runs until it must wait and hands over to the next; after a wave's last lane the
 * scheduler checks that all wait at one place. A wave runs from barrier to barrier before the next starts. */
#include "runner.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { PREFETCHED_LINES = 6 };

void sim_switch(void **save, void *resume);
void *sim_prepare(void *top, void (*entry)(void));

static const ws_sim_kernel *kernel_of(const sim_runner *runner)
{
    return ((const sim_function *)runner->dispatch->function)->kernel;
}

/* Operations sit in helper functions, so only the whole chain of return addresses tells two uses apart. */
__attribute__((no_sanitize_address)) static void lane_wait(ws_sim_wait wait, const char *what,
                                                           void *const *frame)
{
    const uintptr_t address_bits = ((uintptr_t)1 << 48) - 1; /* AArch64 may sign the rest */
    sim_fibre *self = (sim_fibre *)ws_sim_lane_at(__builtin_frame_address(0));
    uintptr_t site = 0;
    for (; frame; frame = (void *const *)frame[0])
        site = site * 1000003 + ((uintptr_t)frame[1] & address_bits);
    self->wait = wait;
    self->what = what;
    self->site = site;
    /* A wave's stacks do not fit the first cache, so call for the top of the one after the next. */
    const sim_fibre *later = self->next->next;
    __builtin_prefetch(later->next);
    for (int line = 0; line < PREFETCHED_LINES; line++) __builtin_prefetch((char *)later->resume + 64 * line);
    sim_switch(&self->resume, self->next->resume);
}

static void lane_main(void)
{
    const sim_runner *runner = (const sim_runner *)ws_sim_lane_at(__builtin_frame_address(0))->block;
    /* A lane that has returned is resumed for the next block. */
    for (;;) {
        kernel_of(runner)->run(runner->dispatch->params);
        lane_wait(WS_SIM_RETURNED, "the kernel's end", NULL);
    }
}

static uint32_t wave_count(const sim_runner *runner)
{
    return (runner->dispatch->block + runner->block.wave_size - 1) / runner->block.wave_size;
}

static uint32_t lanes_in(const sim_runner *runner, uint32_t wave)
{
    const uint32_t left = runner->dispatch->block - wave * runner->block.wave_size;
    return left < runner->block.wave_size ? left : runner->block.wave_size;
}

static uint32_t in_order(const sim_runner *runner, uint32_t turn, uint32_t count)
{
    return runner->reverse ? count - 1 - turn : turn;
}

static sim_fibre *lane_in_turn(const sim_runner *runner, uint32_t wave, uint32_t turn)
{
    return runner->fibres[wave * runner->block.wave_size + in_order(runner, turn, lanes_in(runner, wave))];
}

void sim_begin_blocks(sim_runner *runner, const ws_dispatch *dispatch, bool reverse)
{
    const uint32_t wave_size = ((const sim_function *)dispatch->function)->wave;
    runner->dispatch = dispatch;
    runner->reverse = reverse;
    runner->scheduler = (sim_fibre){.resume = runner, .next = &runner->scheduler}; /* for the prefetch */
    runner->block = (ws_sim_block){.wave_size = wave_size,
                                   .lds_bytes = dispatch->dynamic_lds,
                                   .lds = runner->lds + SIM_GUARD_BYTES,
                                   .exchange = runner->exchanges[0],
                                   .wait = lane_wait};
    sim_asan_forget(runner->lds, sizeof runner->lds);
    sim_guards_set(runner->block.lds, dispatch->dynamic_lds);

    for (uint32_t thread = 0; thread < dispatch->block; thread++) {
        sim_fibre *fibre = runner->fibres[thread];
        fibre->lane = (ws_sim_lane){&runner->block, thread, thread % wave_size, NULL};
        fibre->resume = sim_prepare(fibre, lane_main);
        fibre->next = &runner->scheduler;
    }
    for (uint32_t wave = 0; wave < wave_count(runner); wave++)
        for (uint32_t turn = 1; turn < lanes_in(runner, wave); turn++)
            lane_in_turn(runner, wave, turn - 1)->next = lane_in_turn(runner, wave, turn);
}

__attribute__((format(printf, 3, 4))) static ws_status stop(const sim_runner *runner, ws_error *err,
                                                            const char *format, ...)
{
    char why[512];
    va_list args;
    va_start(args, format);
    vsnprintf(why, sizeof why, format, args);
    va_end(args);
    const unsigned *id = runner->block.id;
    return ws_fail(err, WS_DEVICE_FAILED, "sim: %s, block (%u, %u, %u): %s", kernel_of(runner)->name, id[0],
                   id[1], id[2], why);
}

static ws_status stop_apart(const sim_runner *runner, const sim_fibre *a, const sim_fibre *b, ws_error *err)
{
    const bool cross_lane = a->wait == WS_SIM_AT_WAVE || b->wait == WS_SIM_AT_WAVE;
    return stop(runner, err, "%s: thread %u is at %s, but thread %u is at %s%s",
                cross_lane ? "lanes missing" : "divergent barrier", a->lane.thread, a->what, b->lane.thread,
                b->what, strcmp(a->what, b->what) == 0 ? " at another call site" : "");
}

static ws_status check_wave(const sim_runner *runner, uint32_t wave, ws_error *err)
{
    sim_fibre *const *lanes = runner->fibres + (size_t)wave * runner->block.wave_size;
    const uint32_t count = lanes_in(runner, wave);
    const sim_fibre *stray = NULL;
    for (uint32_t i = 0; i < count; i++) {
        if (lanes[i]->wait == WS_SIM_FAULTED)
            return stop(runner, err, "thread %u: %s", lanes[i]->lane.thread, lanes[i]->what);
        if (!stray && lanes[i]->site != lanes[0]->site) stray = lanes[i];
    }
    if (stray) return stop_apart(runner, lanes[0], stray, err);
    if (lanes[0]->wait == WS_SIM_AT_WAVE && count < runner->block.wave_size)
        return stop(runner, err, "lanes missing: wave %u is at %s with only %u of %u lanes", wave,
                    lanes[0]->what, count, runner->block.wave_size);
    return WS_OK;
}

/* Until it reaches a barrier or returns. */
static ws_status run_wave(sim_runner *runner, uint32_t wave, ws_error *err)
{
    const sim_fibre *first = lane_in_turn(runner, wave, 0);
    ws_status status;
    do {
        sim_switch(&runner->scheduler.resume, first->resume);
        runner->block.exchange = runner->exchanges[runner->block.exchange == runner->exchanges[0]];
        status = check_wave(runner, wave, err);
    } while (status == WS_OK && first->wait == WS_SIM_AT_WAVE);
    return status;
}

static ws_status run_to_barrier(sim_runner *runner, ws_error *err)
{
    const uint32_t waves = wave_count(runner);
    const sim_fibre *leader = lane_in_turn(runner, in_order(runner, 0, waves), 0);
    for (uint32_t turn = 0; turn < waves; turn++) {
        const uint32_t wave = in_order(runner, turn, waves);
        const ws_status status = run_wave(runner, wave, err);
        if (status != WS_OK) return status;
        const sim_fibre *lane = lane_in_turn(runner, wave, 0);
        if (lane->site != leader->site) return stop_apart(runner, leader, lane, err);
    }
    return WS_OK;
}

ws_status sim_run_block(sim_runner *runner, uint64_t number, ws_error *err)
{
    ws_sim_block *block = &runner->block;
    for (int axis = 0; axis < 3; axis++) {
        block->id[axis] = (unsigned)(number % runner->dispatch->grid[axis]);
        number /= runner->dispatch->grid[axis];
    }
    memset(block->lds, SIM_POISON, block->lds_bytes);

    ws_status status;
    do status = run_to_barrier(runner, err);
    while (status == WS_OK && runner->fibres[0]->wait == WS_SIM_AT_BARRIER);

    ptrdiff_t offset;
    if (status == WS_OK && sim_guards_broken(block->lds, block->lds_bytes, &offset))
        return stop(runner, err, "LDS overrun: a store at byte %td of %u", offset, block->lds_bytes);
    return status;
}
