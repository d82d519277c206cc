/* Lua under limits, in this process. Inside gen/ only. */
#ifndef GEN_LIMITED_H
#define GEN_LIMITED_H

#include "gen/host.h"

#include <signal.h>

typedef enum gen_ending {
    GEN_FINISHED,
    GEN_PASSED_MEMORY_LIMIT,
    GEN_PASSED_INSTRUCTION_LIMIT,
    GEN_SYSTEM_OUT_OF_MEMORY
} gen_ending;

typedef struct gen_limited {
    size_t memory_mib;
    uint64_t instructions; /* 0: no limit. Each 64 bytes that are allocated count as one */
    bool follows_spec;     /* keep `spec_line`, which slows Lua down. A limit on instructions needs it */
    gen_printer printer;

    gen_ending ending;
    volatile sig_atomic_t spec_line; /* the last that ran */
} gen_limited;

/* Runs `body` as `gen_protect` does, in a state of its own that is gone afterwards. Unless `run->ending` is
 * GEN_FINISHED, the body was cut off, and the result is GEN_FAILED with no message. */
gen_status gen_run_limited(gen_limited *run, void (*body)(lua_State *lua, void *context), void *context,
                           gen_error *err);

#endif
