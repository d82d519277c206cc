/* Every call that the runtime and the generator library make to the operating system: os_posix.c, or
 * os_windows.c. Paths are UTF-8 on Windows. An int result is 0 or an errno value. */
#ifndef WS_OS_H
#define WS_OS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { WS_OS_PATH_MAX = 4096, WS_OS_REASON_SIZE = 512 };

/* The process */

/* Gives the value's whole length, as snprintf does. An unset variable is empty. */
size_t ws_os_variable(const char *name, char *value, size_t capacity);
/* Nanoseconds since 1970. */
int64_t ws_os_now(void);

typedef struct ws_os_locale {
    void *previous;
    int mode;
} ws_os_locale;

/* Gives this thread the "C" locale until it leaves. False if there is no memory for that. */
bool ws_os_locale_enter(ws_os_locale *saved);
void ws_os_locale_leave(const ws_os_locale *saved);

/* Files */

typedef enum ws_os_access { WS_OS_SHARED, WS_OS_PRIVATE } ws_os_access;

typedef struct ws_os_file_info {
    uint64_t size;
    int64_t modified; /* nanoseconds since 1970 */
} ws_os_file_info;

typedef struct ws_os_chunk {
    const void *bytes;
    size_t size;
} ws_os_chunk;

typedef struct ws_os_file {
    int descriptor;
    uint64_t size; /* when it was opened; 0 for a pipe */
} ws_os_file;

int ws_os_file_describe(const char *path, ws_os_file_info *info);
/* For reading. A private file gives EPERM unless it is a plain one that only this user may write to. */
int ws_os_open(const char *path, ws_os_access access, ws_os_file *file);
/* For writing; EEXIST if `path` is there. A shared file gets the mode of the file `replaced`, if any. */
int ws_os_create(const char *path, ws_os_access access, const char *replaced, ws_os_file *file);
/* These may move fewer bytes than `size`. A read of none is the end. */
int ws_os_read(ws_os_file file, void *bytes, size_t size, size_t *done);
int ws_os_write(ws_os_file file, const void *bytes, size_t size, size_t *done);
int ws_os_close(ws_os_file file);
/* Replaces `to` in one step. */
int ws_os_rename(const char *from, const char *to);
int ws_os_remove(const char *path);
void ws_os_touch(const char *path);

/* Makes the missing parents too. */
int ws_os_make_folder(const char *path, ws_os_access access);
void ws_os_list_folder(const char *folder, void (*visit)(void *context, const char *name), void *context);
/* Where this user's programs keep their caches. */
bool ws_os_cache_folder(char folder[WS_OS_PATH_MAX]);

/* Libraries. They are never closed: drivers and compilers leave threads and exit handlers behind. */

/* `name` is a path, or a bare name for the loader to find. After NULL, `reason` says why. */
void *ws_os_library_open(const char *name, char reason[WS_OS_REASON_SIZE]);
/* NULL unless the process has it already. */
void *ws_os_library_if_loaded(const char *name);
void *ws_os_library_symbol(void *library, const char *name);
/* The folders that go ahead of a toolkit's, one per `index`. False past the last. */
bool ws_os_library_folder(size_t index, char folder[WS_OS_PATH_MAX]);

/* The path of an open library, of this program, and of whichever of the two holds `address`. Their
 * components lie between forward slashes. */
bool ws_os_path_of_library(void *library, char path[WS_OS_PATH_MAX]);
bool ws_os_path_of_program(char path[WS_OS_PATH_MAX]);
bool ws_os_path_of_code(const void *address, char path[WS_OS_PATH_MAX]);

/* os_files.c: paths and whole files, built on the calls above alone */

const char *ws_os_error_text(int code);
/* False if the variable is unset, empty or too long for a path. */
bool ws_os_path_variable(const char *name, char path[WS_OS_PATH_MAX]);
/* Item `index` of a list such as PATH, not counting empty ones. False past the last. */
bool ws_os_list_item(const char *list, char separator, size_t index, char item[WS_OS_PATH_MAX]);
/* Writes "folder/name". False if it does not fit. */
bool ws_os_join(char path[WS_OS_PATH_MAX], const char *folder, const char *name);
/* Cuts the last component off a path that has a slash. */
void ws_os_cut_name(char *path);

/* The caller frees `bytes`, which end with a NUL that `size` does not count. EFBIG above `limit`. */
int ws_os_read_file(const char *path, size_t limit, void **bytes, size_t *size);
int ws_os_read_private_file(const char *path, size_t limit, void **bytes, size_t *size);
/* Writes to an open file. */
int ws_os_write_chunks(ws_os_file file, const ws_os_chunk *chunks, size_t count);
/* Writes the chunks to PATH.NUMBER.tmp, for the caller to rename or remove. A failure leaves no file. */
int ws_os_stage_file(const char *path, const ws_os_chunk *chunks, size_t count, ws_os_access access,
                     char temporary[WS_OS_PATH_MAX]);
/* Stages and renames, so that `path` is either as it was or whole. */
int ws_os_write_file(const char *path, const ws_os_chunk *chunks, size_t count, ws_os_access access);

#endif
