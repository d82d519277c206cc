/* Paths and whole files, the same on every operating system. */
#include "os.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const char *ws_os_error_text(int code)
{
    return strerror(code);
}

bool ws_os_path_variable(const char *name, char path[WS_OS_PATH_MAX])
{
    const size_t length = ws_os_variable(name, path, WS_OS_PATH_MAX);
    return length > 0 && length < WS_OS_PATH_MAX;
}

bool ws_os_list_item(const char *list, char separator, size_t index, char item[WS_OS_PATH_MAX])
{
    const char separators[] = {separator, '\0'};
    while (list) {
        list += strspn(list, separators);
        const size_t length = strcspn(list, separators);
        if (length == 0) break;
        if (index-- == 0) return snprintf(item, WS_OS_PATH_MAX, "%.*s", (int)length, list) >= 0;
        list += length;
    }
    return false;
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

/* A pipe has no size, so the buffer may have to grow. Its last byte is for the NUL. */
static int read_all(ws_os_file file, size_t limit, char **bytes, size_t *size)
{
    if (file.size > limit) return EFBIG;
    for (size_t capacity = (size_t)file.size + 1;; capacity = 2 * capacity + 65536) {
        char *larger = realloc(*bytes, capacity);
        if (!larger) return ENOMEM;
        *bytes = larger;
        while (*size < capacity) {
            size_t got;
            const int code = ws_os_read(file, larger + *size, capacity - *size, &got);
            if (code) return code;
            if (got == 0) {
                larger[*size] = '\0';
                return 0;
            }
            *size += got;
            if (*size > limit) return EFBIG;
        }
    }
}

static int read_file(const char *path, ws_os_access access, size_t limit, void **bytes, size_t *size)
{
    *bytes = NULL;
    *size = 0;
    ws_os_file file;
    int code = ws_os_open(path, access, &file);
    if (code) return code;
    char *buffer = NULL;
    code = read_all(file, limit, &buffer, size);
    ws_os_close(file);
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

int ws_os_write_chunks(ws_os_file file, const ws_os_chunk *chunks, size_t count)
{
    for (const ws_os_chunk *chunk = chunks; count > 0; chunk++, count--) {
        for (size_t done = 0, put; done < chunk->size; done += put) {
            const int code = ws_os_write(file, (const char *)chunk->bytes + done, chunk->size - done, &put);
            if (code) return code;
        }
    }
    return 0;
}

int ws_os_stage_file(const char *path, const ws_os_chunk *chunks, size_t count, ws_os_access access,
                     char temporary[WS_OS_PATH_MAX])
{
    ws_os_file file;
    int code = EEXIST;
    for (int64_t number = ws_os_now(); code == EEXIST; number++) {
        if (snprintf(temporary, WS_OS_PATH_MAX, "%s.%" PRIx64 ".tmp", path, number) >= WS_OS_PATH_MAX)
            return ENAMETOOLONG;
        code = ws_os_create(temporary, access, path, &file);
    }
    if (code) return code;
    code = ws_os_write_chunks(file, chunks, count);
    const int closing = ws_os_close(file);
    if (code || closing) ws_os_remove(temporary);
    return code ? code : closing;
}

int ws_os_write_file(const char *path, const ws_os_chunk *chunks, size_t count, ws_os_access access)
{
    char temporary[WS_OS_PATH_MAX];
    int code = ws_os_stage_file(path, chunks, count, access, temporary);
    if (code) return code;
    code = ws_os_rename(temporary, path);
    if (code) ws_os_remove(temporary);
    return code;
}
