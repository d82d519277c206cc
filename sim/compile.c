/* Builds a generated source for the host, behind the device header. */
#include "host/host.h"
#include "sim.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_FLAGS_BYTES = 4096 };

extern const char sim_device_header[];

static const char common_flags[] =
    "-x c++ -std=c++17 -fPIC -fvisibility=hidden -nostdinc -w -fno-exceptions -fno-rtti "
    /* Unrolling takes most of a compile and gains the host little. */
    "-O1 -mllvm -pragma-unroll-threshold=0 "
    /* The GPU's arithmetic: f16 is rounded after each step, and conversions to integers saturate. */
    "-ffp-contract=off -fexcess-precision=16 -fno-strict-float-cast-overflow -fno-math-errno "
    "-fno-strict-aliasing -fwrapv "
    /* Lanes are told apart by their return addresses, so a call must keep its frame and have one copy. */
    "-fno-omit-frame-pointer -fno-optimize-sibling-calls -Xclang -fconvergent-functions "
    "-mllvm -disable-tail-duplicate -mllvm -disable-early-taildup -mllvm -tail-dup-placement=false";

static const char asan_flags[] = " -fsanitize=address -fsanitize-address-use-after-return=never "
                                 "-fsanitize-address-outline-instrumentation -gline-tables-only";
static const char ubsan_flags[] =
    " -fsanitize=alignment,array-bounds,shift-exponent -fno-sanitize-recover=all";

static const char *cpu_flags(void)
{
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) return " -mavx2 -mfma -mf16c";
#endif
    return "";
}

/* The job's own flags are for a GPU, and are left out. */
static void compile_flags(char flags[MAX_FLAGS_BYTES])
{
    snprintf(flags, MAX_FLAGS_BYTES, "%s%s%s%s -c - -o -", common_flags, cpu_flags(),
             sim_under_asan() ? asan_flags : "", sim_under_ubsan() ? ubsan_flags : "");
}

/* The link is a step of its own, since clang would put the object in a temporary file that an interrupt
 * leaves behind. GNU's linker writes in place, where lld would want a file beside the output. */
static const char link_flags[] = "-shared -fuse-ld=bfd /proc/self/fd/0 -lm -o /proc/self/fd/1";

static ws_status find_clang(char clang[WS_OS_PATH_MAX], ws_digest *id, ws_error *err)
{
    return ws_host_find_clang(clang, id) ? WS_OK : ws_fail(err, WS_UNAVAILABLE, "sim: " WS_HOST_NO_CLANG);
}

ws_status sim_compiler_id(void *device, char *id, size_t capacity, ws_error *err)
{
    (void)device;
    char clang[WS_OS_PATH_MAX], flags[MAX_FLAGS_BYTES];
    ws_digest digest;
    const ws_status status = find_clang(clang, &digest, err);
    if (status != WS_OK) return status;
    compile_flags(flags);
    const char *const texts[] = {flags, link_flags, sim_device_header};
    for (size_t i = 0; i < sizeof texts / sizeof *texts; i++) ws_digest_add_text(&digest, texts[i]);
    ws_digest_print(digest, id, capacity);
    return WS_OK;
}

/* Replaces `bytes`, whatever the status, with what clang makes of them. */
static ws_status run_clang(const char *clang, const char *flags, char **bytes, size_t *size, ws_error *err)
{
    ws_host_outcome outcome;
    const int code = ws_host_run_clang(clang, flags, &(ws_os_chunk){*bytes, *size}, 1, &outcome);
    ws_status status = WS_OK;
    if (code)
        status = ws_fail(err, WS_UNAVAILABLE, "sim: cannot run %s: %s", clang, ws_os_error_text(code));
    else if (outcome.exit_status != 0 || outcome.output_size == 0)
        status = ws_fail(err, WS_COMPILE_FAILED, "sim: %s failed:\n%s", clang, outcome.log);
    free(*bytes);
    free(outcome.log);
    *bytes = outcome.output;
    *size = outcome.output_size;
    return status;
}

static ws_status write_source(const ws_compile_job *job, char **text, size_t *size, ws_error *err)
{
    FILE *file = open_memstream(text, size);
    if (file) {
        fprintf(file, "#define WS_SIM_CHIP \"%s\"\n%s", job->chip, sim_device_header);
        fprintf(file, "#line 1 \"kernel.hip\"\n%s\n", job->source);
        for (size_t i = 0; i < job->symbol_count; i++) fprintf(file, "WS_SIM_EXPORT(%s)\n", job->symbols[i]);
        const bool failed = ferror(file);
        if (fclose(file) == 0 && !failed) return WS_OK;
    }
    return ws_fail(err, WS_NO_MEMORY, "sim: out of memory");
}

ws_status sim_compile(void *device, const ws_compile_job *job, void **image, size_t *size, ws_error *err)
{
    (void)device;
    char clang[WS_OS_PATH_MAX], flags[MAX_FLAGS_BYTES], *bytes = NULL;
    compile_flags(flags);
    ws_status status = find_clang(clang, NULL, err);
    if (status == WS_OK) status = write_source(job, &bytes, size, err);
    if (status == WS_OK) status = run_clang(clang, flags, &bytes, size, err);
    if (status == WS_OK) status = run_clang(clang, link_flags, &bytes, size, err);
    if (status == WS_OK)
        *image = bytes;
    else
        free(bytes);
    return status;
}
