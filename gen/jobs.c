/* Compiles what the runtime's cache lacks, in parallel. An entry there is the compiler's log, a NUL and the
 * object.
 */
#include "gen/compiler.h"
#include "gen/folder.h"
#include "gen/process.h"

#include "cache.h"

#include <stdlib.h>
#include <string.h>

typedef struct compilation {
    const gen_build_options *options;
    gen_compiler compilers[2]; /* by a job's `nvidia` */
    ws_cache cache;
    gen_job **pending;
    size_t pending_count, finished;
    gen_status status;
    gen_error *err;
} compilation;

static ws_digest key_of(const compilation *run, const gen_job *job)
{
    const ws_compile_job request = {.source = job->source, .flags = job->flags, .chip = job->chip};
    ws_digest key = ws_cache_key(run->compilers[job->nvidia].id, &request);
    ws_digest_add_text(&key, "with its log");
    return key;
}

/* False if it holds no object. */
static bool take_result(gen_job *job, const char *result, size_t size)
{
    const size_t log_bytes = strnlen(result, size) + 1;
    if (log_bytes >= size) return false;
    job->log = gen_format("%s", result);
    job->object_size = size - log_bytes;
    job->object = memcpy(gen_allocated(malloc(job->object_size)), result + log_bytes, job->object_size);
    return true;
}

static bool take_from_cache(const compilation *run, gen_job *job)
{
    void *entry;
    size_t size;
    if (!ws_cache_get(&run->cache, key_of(run, job), &entry, &size)) return false;
    const bool taken = take_result(job, entry, size);
    free(entry);
    return taken;
}

static int compile_in_child(void *context, size_t index)
{
    const compilation *run = context;
    const gen_job *job = run->pending[index];
    return gen_compiler_run(&run->compilers[job->nvidia], job);
}

/* The output folder keeps the previous build, so the source that failed gets a file of its own. */
static gen_status explain_failure(const compilation *run, const gen_job *job, const gen_outcome *outcome)
{
    char *path = gen_format("%s/%s", run->options->folder, job->failed_path);
    gen_write_with_folders(&(gen_output){path, job->mark, job->source, strlen(job->source)}, 1, run->err);
    const gen_status status =
        gen_fail(run->err, outcome->exit_status == GEN_MISSING ? GEN_MISSING : GEN_FAILED,
                 "%s: %s %s for %s\n%s", path, run->compilers[job->nvidia].name,
                 outcome->signal || outcome->exit_status == GEN_CRASHED ? "crashed while compiling it"
                                                                        : "could not compile it",
                 job->chip, outcome->output);
    free(path);
    return status;
}

static void forget_failure(const compilation *run, const gen_job *job)
{
    char *path = gen_format("%s/%s", run->options->folder, job->failed_path);
    if (gen_is_marked(path, job->mark)) ws_os_remove(path);
    free(path);
}

static gen_status keep_object(const compilation *run, size_t index, const gen_outcome *outcome)
{
    gen_job *job = run->pending[index];
    if (outcome->exit_status != 0 || !take_result(job, outcome->output, outcome->output_size))
        return explain_failure(run, job, outcome);
    /* Anything else is refused later, and must not outlive its cause. */
    if (job->object_size > 4 && memcmp(job->object, "\177ELF", 4) == 0)
        ws_cache_put(&run->cache, key_of(run, job), outcome->output, outcome->output_size);
    return GEN_OK;
}

static void show_progress(const compilation *run, size_t done)
{
    if (run->options->progress) run->options->progress("compiling", done, run->pending_count);
}

static bool child_ended(void *context, size_t index, const gen_outcome *outcome)
{
    compilation *run = context;
    if (run->status == GEN_OK) run->status = keep_object(run, index, outcome);
    show_progress(run, ++run->finished);
    return run->status == GEN_OK;
}

static gen_status compile_pending(compilation *run)
{
    show_progress(run, 0);
    const gen_batch batch = {run->pending_count, run->options->jobs, compile_in_child, child_ended, run};
    const gen_status status = gen_run_batch(&batch, run->err);
    show_progress(run, run->pending_count);
    return status != GEN_OK ? status : run->status;
}

gen_status gen_compile_jobs(gen_job *jobs, size_t count, const gen_build_options *options,
                            gen_build_report *report, gen_error *err)
{
    compilation run = {.options = options, .err = err};
    run.pending = (gen_job **)gen_allocated(calloc(count + 1, sizeof *run.pending));
    ws_cache_locate(&run.cache, NULL);
    gen_status status = GEN_OK;
    for (size_t i = 0; i < count && status == GEN_OK; i++) {
        gen_compiler *compiler = &run.compilers[jobs[i].nvidia];
        if (!compiler->name) status = gen_compiler_find(jobs[i].nvidia, compiler, err);
        if (status == GEN_OK && !take_from_cache(&run, &jobs[i])) run.pending[run.pending_count++] = &jobs[i];
    }
    if (status == GEN_OK && run.pending_count) status = compile_pending(&run);
    for (size_t i = 0; i < count && status == GEN_OK; i++) forget_failure(&run, &jobs[i]);
    report->compiled = run.pending_count;
    report->reused = count - run.pending_count;
    free((void *)run.pending);
    return status;
}
