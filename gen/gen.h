/* The generator: reads a spec, and builds it into a folder. It knows no operation, model or GPU; those are
 * in templates/. Warnings go to standard error, and errors are left in `err`. This is the commands'
 * interface; wavesmith_gen.h is the public one. */
#ifndef GEN_GEN_H
#define GEN_GEN_H

#include "gen/status.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Specs. What a spec hands out lives until it is closed. */

typedef struct gen_spec gen_spec;

gen_status gen_spec_open(const char *path, gen_spec **out, gen_error *err);
/* The same for text in memory. `path` names it in messages. */
gen_status gen_spec_open_text(const char *path, const char *text, size_t size, gen_spec **out,
                              gen_error *err);
void gen_spec_close(gen_spec *spec);

/* The file's stem. */
const char *gen_spec_name(const gen_spec *spec);
/* These two give NULL past the last. A spec may have no targets, and one may be "jit". */
const char *gen_spec_kernel(const gen_spec *spec, size_t index);
const char *gen_spec_target(const gen_spec *spec, size_t index);
/* Whether `name` is a chip of the target table, "portable32" or "portable64". */
bool gen_is_target(const gen_spec *spec, const char *name);

/* Tuning */

enum { GEN_MAX_KEYS = 16 };

typedef struct gen_choice {
    const char *tunable;
    size_t count;
    const char *keys[GEN_MAX_KEYS]; /* sorted */
    int64_t values[GEN_MAX_KEYS];
} gen_choice;

typedef struct gen_tunable {
    const char *name;
    const int64_t *tokens;
    size_t token_count;
    const gen_choice *candidates;
    size_t candidate_count;
} gen_tunable;

gen_status gen_tunables(gen_spec *spec, const char *kernel, const char *target, const gen_tunable **tunables,
                        size_t *count, gen_error *err);

/* NAME.tuning.json beside the spec. */
const char *gen_tuning_path(const gen_spec *spec);
/* Reads a tuning file, which later builds of `spec` use. With a NULL path it reads `gen_tuning_path` if that
 * exists, and says so. */
gen_status gen_tuning_read(gen_spec *spec, const char *path, gen_error *err);
/* Replaces the entry of that kernel and target. The other entries that were read stay. */
gen_status gen_tuning_set(gen_spec *spec, const char *kernel, const char *target, const gen_choice *choices,
                          size_t count, gen_error *err);
/* Puts the entries that were set since the last write into the file as it is now, under a lock. */
gen_status gen_tuning_write(gen_spec *spec, const char *path, gen_error *err);

/* Building */

typedef struct gen_build_options {
    const char *folder;
    const char *targets;       /* between commas; NULL: the spec's */
    const char *like;          /* the AMD chip whose schedules the targets get; or NULL */
    const char *kernel;        /* NULL: all of them */
    const gen_choice *choices; /* over those of the tuning file */
    size_t choice_count;
    const char *choose; /* more of those, as "NAME.KEY=N,NAME.KEY=N"; or NULL */
    bool sources_only;  /* compile nothing, as for `sim` */
    bool bundle_only;   /* no tests, header or portable sources, as for timing a candidate */
    bool embed;         /* also write NAME_bundle.c */
    int jobs;           /* 0: one per processor */
    void (*progress)(const char *what, size_t done, size_t total); /* or NULL */
} gen_build_options;

typedef struct gen_build_report {
    size_t kernels, compiled, reused, bundle_bytes;
} gen_build_report;

/* Writes FOLDER/NAME.wsb and NAME.h, and for each target, "portable32" and "portable64" among them,
 * FOLDER/TARGET/KERNEL.hip, KERNEL_test.c and any object. A plan that refuses its tile or its choices gives
 * GEN_BAD_INPUT. `report` may be NULL. */
gen_status gen_build(gen_spec *spec, const gen_build_options *options, gen_build_report *report,
                     gen_error *err);

/* Trusted Lua */

struct lua_State;

/* Calls the function that `require(module)` gives, with the values that `push` leaves on the stack, and gives
 * the text that it returns, which the caller frees. `push` runs protected and returns their number.
 * `require("core.errors").refuse(format, ...)`, or `gen_refuse` in C, gives GEN_BAD_INPUT with that very
 * message. Any other error is a fault in the module, and gives GEN_FAILED. */
gen_status gen_run_module(const char *module, int (*push)(struct lua_State *lua, void *context),
                          void *context, char **text, gen_error *err);

/* Raises a Lua error that carries `status` and `message`. */
int gen_refuse(struct lua_State *lua, gen_status status, const char *message);

#endif
