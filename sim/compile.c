/* Builds a generated source for the host, behind the device header. */
#include "sim.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#define MAX_FLAGS_BYTES 4096

extern const char sim_device_header[];

static const char common_flags[] =
    "-x c++ -std=c++17 -shared -fPIC -fvisibility=hidden -nostdinc -w -fno-exceptions -fno-rtti "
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

static void host_flags(char flags[MAX_FLAGS_BYTES])
{
    snprintf(flags, MAX_FLAGS_BYTES, "%s%s%s%s", common_flags, cpu_flags(),
             sim_under_asan() ? asan_flags : "", sim_under_ubsan() ? ubsan_flags : "");
}

ws_status sim_compiler_id(void *device, char *id, size_t capacity, ws_error *err)
{
    (void)device;
    char clang[PATH_MAX], flags[MAX_FLAGS_BYTES];
    const ws_status status = sim_find_clang(clang, err);
    if (status != WS_OK) return status;
    struct stat file;
    if (stat(clang, &file) != 0) return sim_fail(err, WS_UNAVAILABLE, "sim: %s: %s", clang, strerror(errno));

    host_flags(flags);
    const char *const texts[] = {clang, flags, sim_device_header};
    unsigned long long hash = 0;
    for (size_t i = 0; i < sizeof texts / sizeof *texts; i++) hash = XXH64(texts[i], strlen(texts[i]), hash);
    snprintf(id, capacity, "sim %016llx %lld %lld", hash, (long long)file.st_size, (long long)file.st_mtime);
    return WS_OK;
}

typedef struct workspace {
    char folder[PATH_MAX - 16];
    char source[PATH_MAX], image[PATH_MAX], log[PATH_MAX];
} workspace;

static ws_status open_workspace(workspace *work, ws_error *err)
{
    const char *temporary = getenv("TMPDIR");
    if (!temporary || !*temporary) temporary = "/tmp";
    snprintf(work->folder, sizeof work->folder, "%s/wavesmith-sim-XXXXXX", temporary);
    if (!mkdtemp(work->folder))
        return sim_fail(err, WS_COMPILE_FAILED, "sim: cannot make a folder in %s: %s", temporary,
                        strerror(errno));
    snprintf(work->source, sizeof work->source, "%s/sim.cpp", work->folder);
    snprintf(work->image, sizeof work->image, "%s/sim.so", work->folder);
    snprintf(work->log, sizeof work->log, "%s/log", work->folder);
    return WS_OK;
}

static void close_workspace(const workspace *work)
{
    unlink(work->source);
    unlink(work->image);
    unlink(work->log);
    rmdir(work->folder);
}

static ws_status write_source(const char *path, const ws_compile_job *job, ws_error *err)
{
    FILE *file = fopen(path, "we");
    if (file) {
        fprintf(file, "#define WS_SIM_FNUZ %d\n%s", strncmp(job->chip, "gfx94", 5) == 0, sim_device_header);
        fprintf(file, "#line 1 \"kernel.hip\"\n%s\n", job->source);
        for (size_t i = 0; i < job->symbol_count; i++) fprintf(file, "WS_SIM_EXPORT(%s)\n", job->symbols[i]);
        const bool failed = ferror(file);
        if (fclose(file) == 0 && !failed) return WS_OK;
    }
    return sim_fail(err, WS_COMPILE_FAILED, "sim: cannot write %s: %s", path, strerror(errno));
}

/* The job's own flags are for a GPU, and are left out. */
static ws_status build(char *clang, workspace *work, ws_error *err)
{
    char flags[MAX_FLAGS_BYTES], *rest = NULL;
    host_flags(flags);
    char *argv[64] = {clang, "-o", work->image};
    size_t count = 3;
    for (char *flag = strtok_r(flags, " ", &rest); flag; flag = strtok_r(NULL, " ", &rest))
        argv[count++] = flag;
    argv[count++] = work->source;
    argv[count] = "-lm";
    return sim_run_clang(argv, work->log, err);
}

static ws_status read_image(const char *path, void **image, size_t *size, ws_error *err)
{
    struct stat status;
    FILE *file = stat(path, &status) == 0 ? fopen(path, "rbe") : NULL;
    if (!file) return sim_fail(err, WS_COMPILE_FAILED, "sim: clang left no output: %s", strerror(errno));
    *size = (size_t)status.st_size;
    void *bytes = malloc(*size);
    const bool whole = bytes && fread(bytes, 1, *size, file) == *size;
    fclose(file);
    if (!bytes) return sim_fail(err, WS_NO_MEMORY, "sim: out of memory");
    if (!whole) {
        free(bytes);
        return sim_fail(err, WS_COMPILE_FAILED, "sim: cannot read %s", path);
    }
    *image = bytes;
    return WS_OK;
}

ws_status sim_compile(void *device, const ws_compile_job *job, void **image, size_t *size, ws_error *err)
{
    (void)device;
    char clang[PATH_MAX];
    workspace work;
    ws_status status = sim_find_clang(clang, err);
    if (status == WS_OK) status = open_workspace(&work, err);
    if (status != WS_OK) return status;

    status = write_source(work.source, job, err);
    if (status == WS_OK) status = build(clang, &work, err);
    if (status == WS_OK) status = read_image(work.image, image, size, err);
    close_workspace(&work);
    return status;
}
