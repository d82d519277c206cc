#include "gen/compiler.h"
#include "gen/files.h"
#include "gen/process.h"

#include "os.h"
#include "rtc.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { MAX_WORDS = 64 };

static const char device_only[] = "-x hip --cuda-device-only -nogpuinc -nogpulib --no-gpu-bundle-output -c";

char *gen_find_clang(void)
{
    char *clang = gen_find_program("clang-22");
    const char *const roots[] = {getenv("ROCM_PATH"), "/opt/rocm"};
    for (size_t i = 0; i < 2 && !clang; i++) {
        if (!roots[i] || !*roots[i]) continue;
        char *path = gen_format("%s/llvm/bin/clang", roots[i]);
        clang = gen_find_program(path);
        free(path);
    }
    return clang;
}

gen_status gen_compiler_find(bool nvidia, gen_compiler *out, gen_error *err)
{
    *out = (gen_compiler){.name = nvidia ? "NVRTC" : "hipRTC", .nvidia = nvidia};
    if (!nvidia) out->clang = gen_find_clang();
    struct stat info;
    if (out->clang && stat(out->clang, &info) == 0) {
        out->name = out->clang;
        snprintf(out->id, sizeof out->id, "%lld %lld %s %s", (long long)info.st_size,
                 (long long)info.st_mtime, device_only, out->clang);
        return GEN_OK;
    }
    ws_error why;
    if (ws_rtc_id(nvidia ? WS_RTC_NVIDIA : WS_RTC_HIP, out->id, sizeof out->id, &why) == WS_OK) return GEN_OK;
    return gen_fail(err, GEN_MISSING, "no compiler for %s: %s\n`--target jit` builds without a compiler.",
                    nvidia ? "NVIDIA targets"
                           : "AMD targets: found neither clang-22 nor ROCm's clang, nor hipRTC",
                    why.message);
}

static int write_or_complain(const char *path, const void *bytes, size_t size)
{
    const int problem = ws_os_write_file(path, &(ws_os_chunk){bytes, size}, 1, WS_OS_PRIVATE);
    if (problem) fprintf(stderr, "%s: cannot write: %s\n", path, ws_os_error_text(problem));
    return problem ? GEN_FAILED : GEN_OK;
}

/* clang's messages name the file that the source is kept in if it fails. */
static int run_clang(const gen_compiler *compiler, const gen_job *job, const char *output)
{
    char *input = gen_format("%s.hip", output);
    char *source = gen_format("#line 1 \"%s\"\n%s", job->failed_path, job->source);
    char *options = gen_format("%s --offload-arch=%s %s", device_only, job->chip, job->flags);
    const char *argv[MAX_WORDS + 4] = {compiler->clang};
    size_t count = 1;
    char *rest;
    for (char *word = strtok_r(options, " ", &rest); word && count < MAX_WORDS;
         word = strtok_r(NULL, " ", &rest))
        argv[count++] = word;
    argv[count++] = input;
    argv[count++] = "-o";
    argv[count] = output;

    int status = write_or_complain(input, source, strlen(source));
    if (status == GEN_OK) {
        gen_exec(argv);
        status = GEN_MISSING;
    }
    free(input);
    free(source);
    free(options);
    return status;
}

static int run_library(const gen_compiler *compiler, const gen_job *job, const char *output)
{
    /* ptxas reports registers only in its log, and NVRTC's own cache would skip that. */
    setenv("CUDA_CACHE_DISABLE", "1", 1);
    char *flags = gen_format("%s%s", job->flags, compiler->nvidia ? " --ptxas-options=-v" : "");
    const ws_compile_job request = {.source = job->source, .flags = flags, .chip = job->chip};
    ws_rtc_output result = {0};
    ws_error why;
    const ws_status compiled =
        ws_rtc_compile(compiler->nvidia ? WS_RTC_NVIDIA : WS_RTC_HIP, &request, &result, &why);
    if (result.log && *result.log)
        fputs(result.log, stderr);
    else if (compiled != WS_OK)
        fputs(why.message, stderr);

    int status = compiled == WS_UNAVAILABLE ? GEN_MISSING : GEN_FAILED;
    if (compiled == WS_OK) status = write_or_complain(output, result.image, result.size);
    free(result.image);
    free(result.log);
    free(flags);
    return status;
}

int gen_compiler_run(const gen_compiler *compiler, const gen_job *job, const char *output)
{
    return compiler->clang ? run_clang(compiler, job, output) : run_library(compiler, job, output);
}
