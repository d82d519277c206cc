#define _GNU_SOURCE
#include "cli/bench/session.h"

#include "cli/bench/timer.h"
#include "runtime/error.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

void *bench_shared_new(size_t size)
{
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    return gen_allocated(memory == MAP_FAILED ? NULL : memory);
}

void bench_shared_free(void *memory, size_t size)
{
    munmap(memory, size);
}

static ws_status wait_for(pid_t child, ws_error *err)
{
    int ending = 0;
    if (child < 0 || TEMP_FAILURE_RETRY(waitpid(child, &ending, 0)) < 0)
        return ws_fail(err, WS_DEVICE_FAILED, "cannot run a process: %s", strerror(errno));
    if (WIFSIGNALED(ending))
        return ws_fail(err, WS_DEVICE_FAILED, "the work on the device ended with: %s",
                       WTERMSIG(ending) == SIGALRM ? "a hang" : strsignal(WTERMSIG(ending)));
    if (WEXITSTATUS(ending))
        return ws_fail(err, WS_DEVICE_FAILED, "the work on the device exited with %d", WEXITSTATUS(ending));
    return WS_OK;
}

ws_status bench_in_child(ws_status (*work)(void *context, ws_error *err), void *context, ws_error *err)
{
    struct {
        ws_status status;
        ws_error err;
    } *result = bench_shared_new(sizeof *result);
    cli_progress_clear();
    fflush(NULL);
    const pid_t child = fork();
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        result->status = work(context, &result->err);
        cli_progress_clear();
        exit(0);
    }
    ws_status status = wait_for(child, err);
    if (result->status) status = ws_fail(err, result->status, "%s", result->err.message);
    bench_shared_free(result, sizeof *result);
    return status;
}

typedef struct probe {
    const char *name;
    ws_device_info info;
    int driver_version;
} probe;

static ws_status describe_device(void *context, ws_error *err)
{
    probe *found = context;
    timer clock;
    const ws_status status = timer_open(found->name, &clock, err);
    found->info = clock.info;
    if (!status && !clock.simulated) clock.driver.version(&found->driver_version);
    timer_close(&clock);
    return status;
}

static int find_device(const char *name, bench_session *session)
{
    probe *found = bench_shared_new(sizeof *found);
    found->name = name;
    ws_error err;
    const int status = cli_check_runtime(bench_in_child(describe_device, found, &err), &err);
    session->device = found->info;
    session->driver_version = found->driver_version;
    bench_shared_free(found, sizeof *found);
    if (status == GEN_MISSING && !name)
        return cli_fail(GEN_MISSING,
                        "Timing needs a GPU. `--device sim:gfx1100` tries the command without one.");
    return status;
}

int bench_session_open(const char *spec, const char *device, bench_session *out)
{
    *out = (bench_session){0};
    gen_error err;
    int status = cli_check(gen_spec_open(spec, &out->spec, &err), &err);
    if (!status) status = find_device(device, out);
    if (status) return status;
    out->simulated = timer_is_simulated(&out->device);
    out->known_chip = gen_is_target(out->spec, out->device.chip);
    return cli_check(gen_temporary_folder(&out->folder, &err), &err);
}

void bench_session_close(bench_session *session)
{
    gen_remove_folder(session->folder);
    free(session->folder);
    gen_spec_close(session->spec);
}

gen_build_options bench_session_build_options(const bench_session *session, const char *folder)
{
    return (gen_build_options){.folder = folder,
                               .targets = session->known_chip ? session->device.chip : "jit",
                               .like = session->like,
                               .sources_only = session->simulated,
                               .bundle_only = session->known_chip};
}

char *bench_session_bundle(const bench_session *session, const char *folder)
{
    return gen_format("%s/%s.wsb", folder, gen_spec_name(session->spec));
}
