/* Threads and memory for the references. */
#ifndef WAVESMITH_SUPPORT_H
#define WAVESMITH_SUPPORT_H

#include <stddef.h>
#include <stdint.h>

/* Calls `task` once for each index below `count`, on every core, and waits for them. */
void wsr_parallel(int64_t count, void (*task)(const void *context, int64_t index), const void *context);

/* Zeroed memory for `free`. A test can do nothing without it, so running out ends the program with 4. */
void *wsr_allocate(int64_t count, size_t size);

#endif
