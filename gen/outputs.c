/* Each file is first written under a temporary name beside its place. Only when all are whole are they
 * renamed.
 */
#define _GNU_SOURCE
#include "gen/outputs.h"

#include "gen/files.h"
#include "gen/interrupts.h"

#include "os.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { FIRST_LINE_BYTES = 4096 };

typedef struct staged_file {
    char *temporary, *place; /* NULL for a file that needs no renaming */
} staged_file;

bool gen_is_marked(const char *path, const char *mark)
{
    struct stat info;
    FILE *file = stat(path, &info) == 0 && S_ISREG(info.st_mode) ? fopen(path, "rbe") : NULL;
    if (!file) return false;
    char start[FIRST_LINE_BYTES];
    const size_t size = fread(start, 1, sizeof start, file);
    fclose(file);
    const char *line_end = memchr(start, '\n', size);
    return memmem(start, line_end ? (size_t)(line_end - start) : size, mark, strlen(mark)) != NULL;
}

static gen_status cannot_write(const char *path, int problem, gen_error *err)
{
    return gen_fail(err, GEN_FAILED, "%s: cannot write: %s", path, strerror(problem));
}

gen_status gen_check_output(const char *path, const char *mark, gen_error *err)
{
    struct stat info;
    if (stat(path, &info) != 0) return GEN_OK;
    if (S_ISDIR(info.st_mode)) return cannot_write(path, EISDIR, err);
    if (!mark || !S_ISREG(info.st_mode) || info.st_size == 0 || gen_is_marked(path, mark)) return GEN_OK;
    return gen_fail(err, GEN_BAD_INPUT,
                    "%s: this command did not write that file, and will not replace it. "
                    "Move it away, or choose another output",
                    path);
}

static bool already_holds(const gen_output *output)
{
    char *old;
    size_t old_size;
    gen_error ignored;
    gen_read_file(output->path, output->size, &old, &old_size, &ignored);
    const bool same = old && old_size == output->size && memcmp(old, output->bytes, old_size) == 0;
    free(old);
    return same;
}

/* These two return an errno value. */
static int write_if_device(const gen_output *output)
{
    struct stat info;
    if (stat(output->path, &info) != 0 || S_ISREG(info.st_mode)) return 0;
    const ws_os_file file = {.descriptor = open(output->path, O_WRONLY | O_CLOEXEC)};
    if (file.descriptor < 0) return errno;
    const int problem = ws_os_write_chunks(file, &(ws_os_chunk){output->bytes, output->size}, 1);
    ws_os_close(file);
    return problem;
}

static int stage(const gen_output *output, staged_file *staged)
{
    struct stat old;
    const bool exists = stat(output->path, &old) == 0;
    if (exists && (!S_ISREG(old.st_mode) || already_holds(output))) return 0;

    /* Renaming over a link would replace the link and leave its file as it was. */
    staged->place = exists ? realpath(output->path, NULL) : strdup(output->path);
    if (!staged->place) return errno;
    char temporary[WS_OS_PATH_MAX];
    const int problem = ws_os_stage_file(staged->place, &(ws_os_chunk){output->bytes, output->size}, 1,
                                         WS_OS_SHARED, temporary);
    if (problem) return problem;
    staged->temporary = gen_format("%s", temporary);
    /* Only root can keep another owner. A group that we cannot keep must not pass its rights to ours. */
    if (exists && chown(temporary, old.st_uid, old.st_gid) != 0 &&
        chown(temporary, (uid_t)-1, old.st_gid) != 0)
        chmod(temporary, old.st_mode & 0707);
    return 0;
}

static gen_status replace_files(const gen_output *outputs, size_t count, gen_error *err)
{
    staged_file *staged = gen_allocated(calloc(count + 1, sizeof *staged));
    gen_status status = GEN_OK;
    for (size_t i = 0; i < count && status == GEN_OK; i++) {
        const int problem = stage(&outputs[i], &staged[i]);
        if (problem) status = cannot_write(outputs[i].path, problem, err);
    }
    for (size_t i = 0; i < count; i++) {
        if (staged[i].temporary && status == GEN_OK && rename(staged[i].temporary, staged[i].place) != 0)
            status = cannot_write(outputs[i].path, errno, err);
        if (staged[i].temporary && status != GEN_OK) unlink(staged[i].temporary);
        free(staged[i].temporary);
        free(staged[i].place);
    }
    free(staged);
    return status;
}

gen_status gen_write_outputs(const gen_output *outputs, size_t count, gen_error *err)
{
    for (size_t i = 0; i < count; i++) {
        const gen_status status = gen_check_output(outputs[i].path, outputs[i].mark, err);
        if (status != GEN_OK) return status;
    }
    /* A pipe may wait for ever, so these writes stay open to an interrupt. */
    for (size_t i = 0; i < count; i++) {
        const int problem = write_if_device(&outputs[i]);
        if (problem) return cannot_write(outputs[i].path, problem, err);
    }
    gen_hold_interrupts();
    const gen_status status = replace_files(outputs, count, err);
    gen_release_interrupts();
    return status;
}

gen_status gen_write_output(const char *path, const char *mark, const void *bytes, size_t size,
                            gen_error *err)
{
    return gen_write_outputs(&(gen_output){path, mark, bytes, size}, 1, err);
}
