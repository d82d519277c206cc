/* Compiles what changed, in parallel. Beside each object lies a stamp: a digest of the compiler, the flags,
 * the source and the object itself, and then the compiler's log. */
#include "gen/compiler.h"
#include "gen/files.h"
#include "gen/process.h"

#include "hash.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_OBJECT_BYTES = 1 << 30, DIGEST_LENGTH = WS_DIGEST_TEXT_SIZE - 1 };

typedef struct compilation {
    const gen_build_options *options;
    gen_compiler compilers[2]; /* by a job's `nvidia` */
    gen_job **pending;
    size_t pending_count, finished;
    char *temporary;
    gen_status status;
    gen_error *err;
} compilation;

static void print_digest(const compilation *run, const gen_job *job, char text[WS_DIGEST_TEXT_SIZE])
{
    ws_digest digest = {0};
    const char *const parts[] = {run->compilers[job->nvidia].id, job->chip, job->flags, job->source,
                                 job->log};
    for (size_t i = 0; i < sizeof parts / sizeof parts[0]; i++) ws_digest_add_text(&digest, parts[i]);
    ws_digest_add(&digest, job->object, job->object_size);
    ws_digest_print(digest, text, WS_DIGEST_TEXT_SIZE);
}

/* NULL if the output folder lacks the file. */
static char *read_output(const compilation *run, const char *name, size_t *size)
{
    char *path = gen_format("%s/%s", run->options->folder, name), *bytes;
    gen_error ignored;
    gen_read_file(path, MAX_OBJECT_BYTES, &bytes, size, &ignored);
    free(path);
    return bytes;
}

static bool reuse(const compilation *run, gen_job *job)
{
    size_t stamp_size;
    char *stamp = read_output(run, job->stamp_path, &stamp_size);
    job->object = read_output(run, job->object_path, &job->object_size);
    bool fresh = stamp && job->object && stamp_size > DIGEST_LENGTH;
    if (fresh) {
        char digest[WS_DIGEST_TEXT_SIZE];
        job->log = gen_format("%s", stamp + DIGEST_LENGTH + 1);
        print_digest(run, job, digest);
        fresh = memcmp(stamp, digest, DIGEST_LENGTH) == 0;
    }
    free(stamp);
    if (fresh) return true;
    free(job->object);
    free(job->log);
    job->object = job->log = NULL;
    return false;
}

static char *temporary_object(const compilation *run, size_t index)
{
    return gen_format("%s/%zu.o", run->temporary, index);
}

static int compile_in_child(void *context, size_t index)
{
    const compilation *run = context;
    const gen_job *job = run->pending[index];
    char *output = temporary_object(run, index);
    const int status = gen_compiler_run(&run->compilers[job->nvidia], job, output);
    free(output);
    return status;
}

static gen_status keep_object(const compilation *run, size_t index, const gen_outcome *outcome)
{
    gen_job *job = run->pending[index];
    const char *folder = run->options->folder;
    char *output = temporary_object(run, index);
    if (outcome->exit_status == 0)
        gen_read_file(output, MAX_OBJECT_BYTES, &job->object, &job->object_size, run->err);
    free(output);
    if (!job->object)
        return gen_fail(run->err, outcome->exit_status == GEN_MISSING ? GEN_MISSING : GEN_FAILED,
                        "%s/%s: %s %s for %s\n%s", folder, job->source_path, run->compilers[job->nvidia].name,
                        outcome->signal ? "crashed while compiling it" : "could not compile it", job->chip,
                        outcome->output);

    job->log = gen_format("%s", outcome->output);
    char digest[WS_DIGEST_TEXT_SIZE];
    print_digest(run, job, digest);
    char *stamp = gen_format("%s\n%s", digest, job->log);
    gen_status status = gen_write_in(folder, job->object_path, job->object, job->object_size, run->err);
    if (status == GEN_OK) status = gen_write_in(folder, job->stamp_path, stamp, strlen(stamp), run->err);
    free(stamp);
    return status;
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
    gen_status status = gen_temporary_folder(&run->temporary, run->err);
    if (status != GEN_OK) return status;
    show_progress(run, 0);
    const gen_batch batch = {run->pending_count, run->options->jobs, compile_in_child, child_ended, run};
    status = gen_run_batch(&batch, run->err);
    show_progress(run, run->pending_count);
    gen_remove_folder(run->temporary);
    free(run->temporary);
    return status != GEN_OK ? status : run->status;
}

gen_status gen_compile_jobs(gen_job *jobs, size_t count, const gen_build_options *options,
                            gen_build_report *report, gen_error *err)
{
    compilation run = {.options = options, .err = err};
    run.pending = (gen_job **)gen_allocated(calloc(count + 1, sizeof *run.pending));
    gen_status status = GEN_OK;
    for (size_t i = 0; i < count && status == GEN_OK; i++) {
        gen_compiler *compiler = &run.compilers[jobs[i].nvidia];
        if (!compiler->name) status = gen_compiler_find(jobs[i].nvidia, compiler, err);
        if (status == GEN_OK && !reuse(&run, &jobs[i])) run.pending[run.pending_count++] = &jobs[i];
    }
    if (status == GEN_OK && run.pending_count) status = compile_pending(&run);
    report->compiled = run.pending_count;
    report->reused = count - run.pending_count;
    free(run.compilers[0].clang);
    free((void *)run.pending);
    return status;
}
