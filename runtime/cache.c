/* Entries appear by rename and carry a checksum, so there is no lock that a killed process could leave held.
 */
#include "cache.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SUFFIX ".wsc"
#define MAGIC "WSCACHE1"
enum { FOLDER_LIMIT = 256 << 20, KEY_DIGITS = WS_DIGEST_TEXT_SIZE - 1, NAME_SIZE = 64 };

typedef struct entry_header {
    char magic[8];
    ws_digest key;
    uint64_t checksum; /* of the image, which is the rest of the file */
} entry_header;

void ws_cache_locate(ws_cache *cache, const char *chosen)
{
    char parent[WS_OS_PATH_MAX];
    const size_t length = chosen ? (size_t)snprintf(cache->folder, sizeof cache->folder, "%s", chosen)
                                 : ws_os_variable("WAVESMITH_CACHE", cache->folder, sizeof cache->folder);
    const bool found = chosen || length
                           ? length < sizeof cache->folder
                           : ws_os_cache_folder(parent) && ws_os_join(cache->folder, parent, "wavesmith");
    if (!found) cache->folder[0] = '\0';
}

ws_digest ws_cache_key(const char *compiler, const ws_compile_job *job)
{
    const char *const parts[] = {compiler, job->chip, job->flags, job->source};
    ws_digest key = {0};
    for (size_t i = 0; i < sizeof parts / sizeof parts[0]; i++) ws_digest_add_text(&key, parts[i]);
    for (size_t i = 0; i < job->symbol_count; i++) ws_digest_add_text(&key, job->symbols[i]);
    return key;
}

static bool entry_path(const ws_cache *cache, ws_digest key, char path[WS_OS_PATH_MAX])
{
    char name[NAME_SIZE];
    ws_digest_print(key, name, sizeof name);
    memcpy(name + KEY_DIGITS, SUFFIX, sizeof SUFFIX);
    return cache->folder[0] && ws_os_join(path, cache->folder, name);
}

static entry_header header_for(ws_digest key, const void *image, size_t size)
{
    entry_header header = {.key = key, .checksum = ws_checksum(image, size)};
    memcpy(header.magic, MAGIC, sizeof header.magic);
    return header;
}

bool ws_cache_get(const ws_cache *cache, ws_digest key, void **image, size_t *size)
{
    char path[WS_OS_PATH_MAX];
    void *bytes;
    size_t total;
    if (!entry_path(cache, key, path) || ws_os_read_private_file(path, FOLDER_LIMIT, &bytes, &total) != 0)
        return false;
    if (total > sizeof(entry_header)) {
        const char *stored = (const char *)bytes + sizeof(entry_header);
        *size = total - sizeof(entry_header);
        const entry_header expected = header_for(key, stored, *size);
        if (memcmp(bytes, &expected, sizeof expected) == 0) {
            *image = memmove(bytes, stored, *size);
            ws_os_touch(path); /* so that trimming takes the entries that are least used */
            return true;
        }
    }
    free(bytes);
    return false;
}

typedef struct cached_file {
    char name[NAME_SIZE];
    ws_os_file_info info;
} cached_file;

typedef struct listing {
    const char *folder;
    cached_file *files;
    size_t count, capacity;
    uint64_t bytes;
} listing;

/* The folder may hold the user's own files. Ours include the temporaries of writers that were killed. */
static bool is_ours(const char *name)
{
    if (strspn(name, "0123456789abcdef") != KEY_DIGITS || strlen(name) >= NAME_SIZE) return false;
    if (strncmp(name + KEY_DIGITS, SUFFIX, strlen(SUFFIX)) != 0) return false;
    const char *last_dot = strrchr(name, '.');
    return strcmp(last_dot, SUFFIX) == 0 || strcmp(last_dot, ".tmp") == 0;
}

static void list_file(void *context, const char *name)
{
    listing *list = context;
    char path[WS_OS_PATH_MAX];
    cached_file file;
    if (!is_ours(name) || !ws_os_join(path, list->folder, name) || ws_os_file_describe(path, &file.info) != 0)
        return;
    if (list->count == list->capacity) {
        const size_t capacity = 2 * list->capacity + 64;
        cached_file *files = realloc(list->files, capacity * sizeof *files);
        if (!files) return;
        list->files = files;
        list->capacity = capacity;
    }
    memcpy(file.name, name, strlen(name) + 1);
    list->files[list->count++] = file;
    list->bytes += file.info.size;
}

static int oldest_first(const void *left, const void *right)
{
    const int64_t a = ((const cached_file *)left)->info.modified;
    const int64_t b = ((const cached_file *)right)->info.modified;
    return (a > b) - (a < b);
}

static void trim(const ws_cache *cache, uint64_t limit)
{
    listing list = {.folder = cache->folder};
    ws_os_list_folder(cache->folder, list_file, &list);
    if (list.bytes > limit) qsort(list.files, list.count, sizeof *list.files, oldest_first);
    for (size_t i = 0; i < list.count && list.bytes > limit; i++) {
        char path[WS_OS_PATH_MAX];
        if (ws_os_join(path, cache->folder, list.files[i].name)) ws_os_remove(path);
        list.bytes -= list.files[i].info.size;
    }
    free(list.files);
}

void ws_cache_put(const ws_cache *cache, ws_digest key, const void *image, size_t size)
{
    char path[WS_OS_PATH_MAX];
    const entry_header header = header_for(key, image, size);
    const ws_os_chunk chunks[] = {{&header, sizeof header}, {image, size}};
    if (size > FOLDER_LIMIT - sizeof header || !entry_path(cache, key, path)) return;
    if (ws_os_make_folder(cache->folder, WS_OS_PRIVATE) != 0) return;
    trim(cache, FOLDER_LIMIT - sizeof header - size);
    ws_os_write_file(path, chunks, 2, WS_OS_PRIVATE);
}
