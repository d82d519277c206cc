/* The compiler drivers. Inside gen/ only. */
#ifndef GEN_COMPILER_H
#define GEN_COMPILER_H

#include "gen/gen.h"

#include "os.h"
#include "rtc.h"

typedef struct gen_job {
    bool nvidia;
    const char *chip, *flags, *source; /* the flags are between spaces, less the chip's */
    const char *failed_path, *mark;    /* where under the output folder a source that fails is kept */

    /* The results. The caller frees both pointers. */
    char *object, *log;
    size_t object_size;
} gen_job;

typedef struct gen_compiler {
    const char *name;
    char clang[WS_OS_PATH_MAX]; /* empty for a library */
    bool nvidia;
    char id[WS_RTC_ID_SIZE]; /* changes whenever the output may */
} gen_compiler;

/* NVRTC for NVIDIA. For AMD, clang, or hipRTC where there is none. */
gen_status gen_compiler_find(bool nvidia, gen_compiler *out, gen_error *err);

enum { GEN_CRASHED = GEN_FAILED + 1 };

/* Only for a child process, which it may crash. Prints the log, a NUL and the object, and returns an exit
 * status: GEN_MISSING if the compiler does not know the chip, and GEN_CRASHED if a signal ended it. */
int gen_compiler_run(const gen_compiler *compiler, const gen_job *job);

/* Fills in every job's results, compiling those that the cache lacks. */
gen_status gen_compile_jobs(gen_job *jobs, size_t count, const gen_build_options *options,
                            gen_build_report *report, gen_error *err);

#endif
