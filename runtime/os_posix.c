#define _GNU_SOURCE /* for dladdr, dlinfo and secure_getenv */
#include "os.h"

#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

const char *ws_os_variable(const char *name)
{
    const char *value = secure_getenv(name);
    return value && *value ? value : NULL;
}

const char *ws_os_error_text(int code)
{
    return strerror(code);
}

static int64_t nanoseconds(struct timespec time)
{
    return (int64_t)((uint64_t)time.tv_sec * 1000000000U + (uint64_t)time.tv_nsec);
}

int64_t ws_os_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return nanoseconds(now);
}

bool ws_os_join(char path[WS_OS_PATH_MAX], const char *folder, const char *name)
{
    return snprintf(path, WS_OS_PATH_MAX, "%s/%s", folder, name) < WS_OS_PATH_MAX;
}

void ws_os_cut_name(char *path)
{
    char *slash = strrchr(path, '/');
    if (slash) *slash = '\0';
}

int ws_os_file_describe(const char *path, ws_os_file_info *info)
{
    struct stat status;
    *info = (ws_os_file_info){0};
    if (stat(path, &status) != 0) return errno;
    info->size = (uint64_t)status.st_size;
    info->modified = nanoseconds(status.st_mtim);
    return 0;
}

static bool is_private(const struct stat *status)
{
    return S_ISREG(status->st_mode) && status->st_uid == geteuid() &&
           !(status->st_mode & (S_IWGRP | S_IWOTH));
}

/* A pipe has no size, so the buffer may have to grow. Its last byte is for the NUL. */
static int read_all(int file, ws_os_access access, size_t limit, char **bytes, size_t *size)
{
    struct stat status;
    if (fstat(file, &status) != 0) return errno;
    if (access == WS_OS_PRIVATE && !is_private(&status)) return EPERM;
    if ((uint64_t)status.st_size > limit) return EFBIG;
    for (size_t capacity = (size_t)status.st_size + 1;; capacity = 2 * capacity + 65536) {
        char *larger = realloc(*bytes, capacity);
        if (!larger) return ENOMEM;
        *bytes = larger;
        while (*size < capacity) {
            const ssize_t got = read(file, larger + *size, capacity - *size);
            if (got < 0 && errno != EINTR) return errno;
            if (got == 0) {
                larger[*size] = '\0';
                return 0;
            }
            if (got > 0) *size += (size_t)got;
            if (*size > limit) return EFBIG;
        }
    }
}

static int read_file(const char *path, ws_os_access access, size_t limit, void **bytes, size_t *size)
{
    *bytes = NULL;
    *size = 0;
    const int file = open(path, O_RDONLY | O_CLOEXEC | (access == WS_OS_PRIVATE ? O_NONBLOCK : 0));
    if (file < 0) return errno;
    char *buffer = NULL;
    const int code = read_all(file, access, limit, &buffer, size);
    close(file);
    if (code)
        free(buffer);
    else
        *bytes = buffer;
    return code;
}

int ws_os_read_file(const char *path, size_t limit, void **bytes, size_t *size)
{
    return read_file(path, WS_OS_SHARED, limit, bytes, size);
}

int ws_os_read_private_file(const char *path, size_t limit, void **bytes, size_t *size)
{
    return read_file(path, WS_OS_PRIVATE, limit, bytes, size);
}

static int write_all(int file, ws_os_chunk chunk)
{
    for (size_t done = 0; done < chunk.size;) {
        const ssize_t put = write(file, (const char *)chunk.bytes + done, chunk.size - done);
        if (put < 0 && errno != EINTR) return errno;
        if (put > 0) done += (size_t)put;
    }
    return 0;
}

/* mkstemp would ignore the umask, which a shared file must honour. */
static int create_temporary(const char *path, mode_t mode, char temporary[WS_OS_PATH_MAX])
{
    for (int64_t number = ws_os_now();; number++) {
        if (snprintf(temporary, WS_OS_PATH_MAX, "%s.%" PRIx64 ".tmp", path, number) >= WS_OS_PATH_MAX) {
            errno = ENAMETOOLONG;
            return -1;
        }
        const int file = open(temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
        if (file >= 0 || errno != EEXIST) return file;
    }
}

int ws_os_write_file(const char *path, const ws_os_chunk *chunks, size_t count, ws_os_access access)
{
    char temporary[WS_OS_PATH_MAX];
    const int file = create_temporary(path, access == WS_OS_PRIVATE ? 0600 : 0666, temporary);
    if (file < 0) return errno;
    int code = 0;
    for (size_t i = 0; i < count && !code; i++) code = write_all(file, chunks[i]);
    if (close(file) != 0 && !code) code = errno;
    if (!code && rename(temporary, path) != 0) code = errno;
    if (code) unlink(temporary);
    return code;
}

int ws_os_make_folder(const char *path, ws_os_access access)
{
    char partial[WS_OS_PATH_MAX];
    if (!*path) return ENOENT;
    if (!ws_os_join(partial, path, "")) return ENAMETOOLONG;
    for (char *slash = strchr(partial + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        const bool present = mkdir(partial, access == WS_OS_PRIVATE ? 0700 : 0777) == 0 || errno == EEXIST;
        if (!present) return errno;
        *slash = '/';
    }
    struct stat status;
    return stat(partial, &status) == 0 ? 0 : errno; /* the final slash refuses a plain file */
}

void ws_os_list_folder(const char *folder, void (*visit)(void *context, const char *name), void *context)
{
    DIR *listing = opendir(folder);
    if (!listing) return;
    for (const struct dirent *entry; (entry = readdir(listing));) visit(context, entry->d_name);
    closedir(listing);
}

void ws_os_touch(const char *path)
{
    utimensat(AT_FDCWD, path, NULL, 0);
}

int ws_os_remove(const char *path)
{
    return unlink(path) == 0 ? 0 : errno;
}

void *ws_os_library_open(const char *name)
{
    return dlopen(name, RTLD_LAZY | RTLD_LOCAL);
}

void *ws_os_library_if_loaded(const char *name)
{
    return dlopen(name, RTLD_LAZY | RTLD_LOCAL | RTLD_NOLOAD);
}

const char *ws_os_library_error(void)
{
    const char *text = dlerror();
    return text ? text : "the loader gives no reason";
}

void *ws_os_library_symbol(void *library, const char *name)
{
    return dlsym(library, name);
}

bool ws_os_path_of_code(const void *address, char path[WS_OS_PATH_MAX])
{
    Dl_info info;
    /* A bare name is the program's argv[0], which says nothing of where it is. */
    return dladdr(address, &info) && info.dli_fname && strchr(info.dli_fname, '/') &&
           realpath(info.dli_fname, path);
}

bool ws_os_path_of_library(void *library, char path[WS_OS_PATH_MAX])
{
    const struct link_map *map;
    return dlinfo(library, RTLD_DI_LINKMAP, (void *)&map) == 0 &&
           snprintf(path, WS_OS_PATH_MAX, "%s", map->l_name) < WS_OS_PATH_MAX;
}

bool ws_os_path_of_program(char path[WS_OS_PATH_MAX])
{
    return realpath("/proc/self/exe", path) != NULL;
}

bool ws_os_library_folder(size_t index, char folder[WS_OS_PATH_MAX])
{
    for (const char *rest = ws_os_variable("LD_LIBRARY_PATH"); rest;) {
        rest += strspn(rest, ":");
        const size_t length = strcspn(rest, ":");
        if (length == 0) break;
        if (index-- == 0) return snprintf(folder, WS_OS_PATH_MAX, "%.*s", (int)length, rest) >= 0;
        rest += length;
    }
    return false;
}
