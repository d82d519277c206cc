/* Owns a header's keys and tensors, and finds them by name. */
#include "gen/gguf.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

_Static_assert(offsetof(gguf_key, name) == 0 && offsetof(gguf_tensor, name) == 0, "by_name serves both");

bool gguf_fail(gguf_error *error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
    return false;
}

static int by_name(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static bool sort_distinct(void *entries, size_t count, size_t size, gguf_error *error)
{
    if (count > 1) qsort(entries, count, size, by_name);
    for (size_t i = 1; i < count; i++) {
        const void *entry = (const char *)entries + i * size;
        if (by_name(entry, (const char *)entry - size) == 0)
            return gguf_fail(error, "the name %.255s appears twice", *(const char *const *)entry);
    }
    return true;
}

bool gguf_sort_header(gguf_header *header, gguf_error *error)
{
    return sort_distinct(header->keys, header->key_count, sizeof(gguf_key), error) &&
           sort_distinct(header->tensors, header->tensor_count, sizeof(gguf_tensor), error);
}

static const void *find(const char *name, const void *entries, size_t count, size_t size)
{
    return count ? bsearch((const void *)&name, entries, count, size, by_name) : NULL;
}

const gguf_key *gguf_find_key(const gguf_header *header, const char *name)
{
    return find(name, header->keys, header->key_count, sizeof(gguf_key));
}

const gguf_tensor *gguf_find_tensor(const gguf_header *header, const char *name)
{
    return find(name, header->tensors, header->tensor_count, sizeof(gguf_tensor));
}

void gguf_free_header(gguf_header *header)
{
    for (size_t i = 0; i < header->key_count; i++) {
        free(header->keys[i].name);
        free(header->keys[i].text);
        free(header->keys[i].list);
    }
    for (size_t i = 0; i < header->tensor_count; i++) free(header->tensors[i].name);
    free(header->keys);
    free(header->tensors);
    *header = (gguf_header){0};
}
