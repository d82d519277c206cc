/* Every call that the runtime makes to the operating system. An int result is 0 or an errno value. */
#ifndef WS_OS_H
#define WS_OS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { WS_OS_PATH_MAX = 4096 };

typedef enum ws_os_access { WS_OS_SHARED, WS_OS_PRIVATE } ws_os_access;

typedef struct ws_os_file_info {
    uint64_t size;
    int64_t modified; /* nanoseconds since 1970 */
} ws_os_file_info;

/* NULL if the variable is unset or empty. */
const char *ws_os_variable(const char *name);
const char *ws_os_error_text(int code);
/* Nanoseconds since 1970. */
int64_t ws_os_now(void);

/* Writes "folder/name". False if it does not fit. */
bool ws_os_join(char path[WS_OS_PATH_MAX], const char *folder, const char *name);
/* Cuts the last component off a path that has a slash. */
void ws_os_cut_name(char *path);

int ws_os_file_describe(const char *path, ws_os_file_info *info);
/* The caller frees `bytes`, which end with a NUL that `size` does not count. EFBIG above `limit`. */
int ws_os_read_file(const char *path, size_t limit, void **bytes, size_t *size);
/* The same, but EPERM unless it is a plain file that this user owns and no other may write to. */
int ws_os_read_private_file(const char *path, size_t limit, void **bytes, size_t *size);

typedef struct ws_os_chunk {
    const void *bytes;
    size_t size;
} ws_os_chunk;

/* Writes the chunks to PATH.NUMBER.tmp and renames it, so that `path` is either as it was or whole. */
int ws_os_write_file(const char *path, const ws_os_chunk *chunks, size_t count, ws_os_access access);
/* Makes the missing parents too. */
int ws_os_make_folder(const char *path, ws_os_access access);
void ws_os_list_folder(const char *folder, void (*visit)(void *context, const char *name), void *context);
void ws_os_touch(const char *path);
int ws_os_remove(const char *path);

/* Libraries are never closed: drivers and compilers leave threads and exit handlers behind. */
void *ws_os_library_open(const char *name);
/* NULL unless the process has it already. */
void *ws_os_library_if_loaded(const char *name);
/* Why this thread's last ws_os_library_open failed. */
const char *ws_os_library_error(void);
void *ws_os_library_symbol(void *library, const char *name);
/* The path of the library or program that holds `address`, of an open library, and of this program. */
bool ws_os_path_of_code(const void *address, char path[WS_OS_PATH_MAX]);
bool ws_os_path_of_library(void *library, char path[WS_OS_PATH_MAX]);
bool ws_os_path_of_program(char path[WS_OS_PATH_MAX]);
/* The folders that the user put ahead of the system's for libraries, one per `index`. False past the last. */
bool ws_os_library_folder(size_t index, char folder[WS_OS_PATH_MAX]);

#endif
