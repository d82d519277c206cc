#define _GNU_SOURCE
#include "gen/files.h"

#include "os.h"

#include <errno.h>
#include <ftw.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

bool gen_has_extension(const char *path, const char *extension)
{
    const char *dot = strrchr(path, '.');
    return dot && strcasecmp(dot, extension) == 0;
}

gen_status gen_read_file(const char *path, size_t limit, char **bytes, size_t *size, gen_error *err)
{
    const int problem = ws_os_read_file(path, limit, (void **)bytes, size);
    if (!problem) return GEN_OK;
    *size = 0;
    if (problem == EFBIG)
        return gen_fail(err, GEN_BAD_INPUT, "%s: the file is above the limit of %zu bytes", path, limit);
    return gen_fail(err, GEN_BAD_INPUT, "%s: cannot read: %s", path, strerror(problem));
}

static bool already_holds(const char *path, const void *bytes, size_t size)
{
    char *old;
    size_t old_size;
    gen_error ignored;
    gen_read_file(path, size, &old, &old_size, &ignored);
    const bool same = old && old_size == size && memcmp(old, bytes, size) == 0;
    free(old);
    return same;
}

static bool write_bytes(const char *path, const void *bytes, size_t size)
{
    FILE *file = fopen(path, "wbe");
    if (!file) return false;
    const bool written = fwrite(bytes, 1, size, file) == size;
    return fclose(file) == 0 && written;
}

/* Returns an errno value. */
static int replace_file(const char *path, const void *bytes, size_t size)
{
    char *temporary = gen_format("%s.%ld.tmp", path, (long)getpid());
    const int problem = write_bytes(temporary, bytes, size) && rename(temporary, path) == 0 ? 0 : errno;
    if (problem) unlink(temporary);
    free(temporary);
    return problem;
}

gen_status gen_write_file(const char *path, const void *bytes, size_t size, gen_error *err)
{
    struct stat info;
    const bool exists = stat(path, &info) == 0;
    int problem = 0;
    if (exists && !S_ISREG(info.st_mode)) {
        problem = write_bytes(path, bytes, size) ? 0 : errno;
    } else if (!exists || !already_holds(path, bytes, size)) {
        /* Renaming over a link would replace the link and leave its file as it was. */
        char *resolved = realpath(path, NULL);
        problem = replace_file(resolved ? resolved : path, bytes, size);
        free(resolved);
    }
    return problem ? gen_fail(err, GEN_FAILED, "%s: cannot write: %s", path, strerror(problem)) : GEN_OK;
}

gen_status gen_make_folder(const char *path, gen_error *err)
{
    const int problem = ws_os_make_folder(path, WS_OS_SHARED);
    if (problem) return gen_fail(err, GEN_FAILED, "%s: cannot make the folder: %s", path, strerror(problem));
    return GEN_OK;
}

gen_status gen_temporary_folder(char **path, gen_error *err)
{
    const char *parent = getenv("TMPDIR");
    if (!parent || !*parent) parent = "/tmp";
    *path = gen_format("%s/wavesmith-XXXXXX", parent);
    if (mkdtemp(*path)) return GEN_OK;
    gen_fail(err, GEN_FAILED, "%s: cannot make a temporary folder: %s", parent, strerror(errno));
    free(*path);
    *path = NULL;
    return GEN_FAILED;
}

static int remove_entry(const char *path, const struct stat *info, int kind, struct FTW *place)
{
    (void)info, (void)kind, (void)place;
    remove(path);
    return 0;
}

void gen_remove_folder(const char *path)
{
    if (path) nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}
