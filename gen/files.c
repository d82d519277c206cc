#define _GNU_SOURCE
#include "gen/files.h"

#include "os.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/file.h>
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

int gen_lock_folder(const char *path)
{
    const int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder >= 0) TEMP_FAILURE_RETRY(flock(folder, LOCK_EX));
    return folder;
}
