#include "gen/compiler.h"

#include "host/host.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char device_only[] = "-x hip --cuda-device-only -nogpuinc -nogpulib --no-gpu-bundle-output -c";

gen_status gen_compiler_find(bool nvidia, gen_compiler *out, gen_error *err)
{
    *out = (gen_compiler){.name = nvidia ? "NVRTC" : "hipRTC", .nvidia = nvidia};
    ws_digest id;
    if (!nvidia && ws_host_find_clang(out->clang, &id)) {
        out->name = out->clang;
        ws_digest_add_text(&id, device_only);
        ws_digest_print(id, out->id, sizeof out->id);
        return GEN_OK;
    }
    out->clang[0] = '\0';
    const char *named = nvidia ? NULL : getenv("WAVESMITH_CLANG");
    if (named && *named)
        return gen_fail(err, GEN_MISSING, "WAVESMITH_CLANG is %s, which is no program", named);
    ws_error why;
    if (ws_rtc_id(nvidia ? WS_RTC_NVIDIA : WS_RTC_HIP, out->id, sizeof out->id, &why) == WS_OK) return GEN_OK;
    return gen_fail(err, GEN_MISSING, "no compiler for %s: %s\n`--target jit` builds without a compiler.",
                    nvidia ? "NVIDIA targets" : "AMD targets: " WS_HOST_NO_CLANG ", nor hipRTC", why.message);
}

static void print_result(const char *log, const void *object, size_t size)
{
    fwrite(log, 1, strlen(log) + 1, stdout);
    if (object) fwrite(object, 1, size, stdout);
}

/* clang's messages name the file that the source is kept in if it fails. */
static int run_clang(const gen_compiler *compiler, const gen_job *job)
{
    char *source = gen_format("#line 1 \"%s\"\n%s", job->failed_path, job->source);
    char *flags = gen_format("%s --offload-arch=%s %s - -o -", device_only, job->chip, job->flags);
    ws_host_outcome outcome;
    const int problem =
        ws_host_run_clang(compiler->clang, flags, &(ws_os_chunk){source, strlen(source)}, 1, &outcome);
    print_result(problem ? ws_os_error_text(problem) : outcome.log, outcome.output, outcome.output_size);
    int status = outcome.exit_status ? GEN_FAILED : GEN_OK;
    if (outcome.signal) status = GEN_CRASHED;
    if (problem) status = GEN_MISSING;
    ws_host_outcome_free(&outcome);
    free(source);
    free(flags);
    return status;
}

static int run_library(const gen_compiler *compiler, const gen_job *job)
{
    /* ptxas reports registers only in its log, and NVRTC's own cache would skip that. */
    setenv("CUDA_CACHE_DISABLE", "1", 1);
    char *flags = gen_format("%s%s", job->flags, compiler->nvidia ? " --ptxas-options=-v" : "");
    const ws_compile_job request = {.source = job->source, .flags = flags, .chip = job->chip};
    ws_rtc_output result = {0};
    ws_error why = {""};
    const ws_status compiled =
        ws_rtc_compile(compiler->nvidia ? WS_RTC_NVIDIA : WS_RTC_HIP, &request, &result, &why);
    print_result(result.log && *result.log ? result.log : why.message, result.image, result.size);
    free(result.image);
    free(result.log);
    free(flags);
    if (compiled == WS_OK) return GEN_OK;
    return compiled == WS_UNAVAILABLE ? GEN_MISSING : GEN_FAILED;
}

int gen_compiler_run(const gen_compiler *compiler, const gen_job *job)
{
    const int status = compiler->clang[0] ? run_clang(compiler, job) : run_library(compiler, job);
    return fflush(stdout) == 0 ? status : GEN_FAILED;
}
