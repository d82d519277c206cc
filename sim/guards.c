/* Guards round a buffer. In a process that has AddressSanitizer, kernels are instrumented and it watches the
 * guards, loads included. Otherwise they hold a pattern that a store spoils. */
#include "sim.h"

#include <string.h>

/* As f32 and bf16 this is huge, so a stray load shows too, yet it differs from a stray copy of poison. */
#define PATTERN 0xfe

#define OPTIONAL __attribute__((weak, visibility("default")))
OPTIONAL void __asan_poison_memory_region(const volatile void *start, size_t bytes);
OPTIONAL void __asan_unpoison_memory_region(const volatile void *start, size_t bytes);
OPTIONAL void __ubsan_handle_type_mismatch_v1_abort(void *data, void *pointer);

bool sim_under_asan(void)
{
    return __asan_poison_memory_region != NULL;
}

bool sim_under_ubsan(void)
{
    return __ubsan_handle_type_mismatch_v1_abort != NULL;
}

void sim_asan_forget(void *start, size_t bytes)
{
    if (sim_under_asan()) __asan_unpoison_memory_region(start, bytes);
}

static void set_guard(unsigned char *guard)
{
    if (sim_under_asan())
        __asan_poison_memory_region(guard, SIM_GUARD_BYTES);
    else
        memset(guard, PATTERN, SIM_GUARD_BYTES);
}

void sim_guards_set(unsigned char *buffer, size_t bytes)
{
    set_guard(buffer - SIM_GUARD_BYTES);
    set_guard(buffer + bytes);
}

static const unsigned char *first_change(const unsigned char *guard)
{
    if (guard[0] == PATTERN && memcmp(guard, guard + 1, SIM_GUARD_BYTES - 1) == 0) return NULL;
    while (*guard == PATTERN) guard++;
    return guard;
}

bool sim_guards_broken(unsigned char *buffer, size_t bytes, ptrdiff_t *offset)
{
    if (sim_under_asan()) return false;
    const unsigned char *change = first_change(buffer + bytes);
    if (!change) change = first_change(buffer - SIM_GUARD_BYTES);
    if (!change) return false;
    *offset = change - buffer;
    sim_guards_set(buffer, bytes);
    return true;
}
