#define _GNU_SOURCE /* for dladdr, dlinfo and secure_getenv */
#include "os.h"

#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

size_t ws_os_variable(const char *name, char *value, size_t capacity)
{
    const char *found = secure_getenv(name);
    return (size_t)snprintf(value, capacity, "%s", found ? found : "");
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

bool ws_os_locale_enter(ws_os_locale *saved)
{
    locale_t plain = newlocale(LC_ALL_MASK, "C", NULL);
    if (plain) *saved = (ws_os_locale){.previous = uselocale(plain)};
    return plain != NULL;
}

void ws_os_locale_leave(const ws_os_locale *saved)
{
    freelocale(uselocale(saved->previous));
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

int ws_os_open(const char *path, ws_os_access access, ws_os_file *file)
{
    const int descriptor = open(path, O_RDONLY | O_CLOEXEC | (access == WS_OS_PRIVATE ? O_NONBLOCK : 0));
    if (descriptor < 0) return errno;
    struct stat status;
    int code = fstat(descriptor, &status) == 0 ? 0 : errno;
    if (!code && access == WS_OS_PRIVATE && !is_private(&status)) code = EPERM;
    if (code)
        close(descriptor);
    else
        *file = (ws_os_file){descriptor, (uint64_t)status.st_size};
    return code;
}

int ws_os_create(const char *path, ws_os_access access, const char *replaced, ws_os_file *file)
{
    struct stat old;
    const bool inherits = access == WS_OS_SHARED && stat(replaced, &old) == 0;
    const mode_t mode = access == WS_OS_PRIVATE || inherits ? 0600 : 0666;
    *file = (ws_os_file){.descriptor = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode)};
    if (file->descriptor < 0) return errno;
    /* A file system without modes refuses this, and so had none to keep. */
    if (inherits) fchmod(file->descriptor, old.st_mode & 0777);
    return 0;
}

int ws_os_read(ws_os_file file, void *bytes, size_t size, size_t *done)
{
    const ssize_t got = TEMP_FAILURE_RETRY(read(file.descriptor, bytes, size));
    *done = got < 0 ? 0 : (size_t)got;
    return got < 0 ? errno : 0;
}

int ws_os_write(ws_os_file file, const void *bytes, size_t size, size_t *done)
{
    const ssize_t put = TEMP_FAILURE_RETRY(write(file.descriptor, bytes, size));
    *done = put < 0 ? 0 : (size_t)put;
    return put < 0 ? errno : 0;
}

int ws_os_close(ws_os_file file)
{
    return close(file.descriptor) == 0 ? 0 : errno;
}

int ws_os_rename(const char *from, const char *to)
{
    return rename(from, to) == 0 ? 0 : errno;
}

int ws_os_remove(const char *path)
{
    return unlink(path) == 0 ? 0 : errno;
}

void ws_os_touch(const char *path)
{
    utimensat(AT_FDCWD, path, NULL, 0);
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

bool ws_os_cache_folder(char folder[WS_OS_PATH_MAX])
{
    char home[WS_OS_PATH_MAX];
    /* The XDG rules say to ignore a relative path. */
    if (ws_os_path_variable("XDG_CACHE_HOME", folder) && folder[0] == '/') return true;
    return ws_os_path_variable("HOME", home) && ws_os_join(folder, home, ".cache");
}

void *ws_os_library_open(const char *name, char reason[WS_OS_REASON_SIZE])
{
    void *library = dlopen(name, RTLD_LAZY | RTLD_LOCAL);
    if (!library) snprintf(reason, WS_OS_REASON_SIZE, "%s", dlerror());
    return library;
}

void *ws_os_library_if_loaded(const char *name)
{
    return dlopen(name, RTLD_LAZY | RTLD_LOCAL | RTLD_NOLOAD);
}

void *ws_os_library_symbol(void *library, const char *name)
{
    return dlsym(library, name);
}

bool ws_os_library_folder(size_t index, char folder[WS_OS_PATH_MAX])
{
    return ws_os_list_item(secure_getenv("LD_LIBRARY_PATH"), ':', index, folder);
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

bool ws_os_path_of_code(const void *address, char path[WS_OS_PATH_MAX])
{
    Dl_info info;
    const struct link_map *map;
    if (!dladdr1(address, &info, (void **)&map, RTLD_DL_LINKMAP)) return false;
    return *map->l_name ? realpath(map->l_name, path) != NULL : ws_os_path_of_program(path);
}
