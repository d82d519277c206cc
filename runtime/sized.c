#include "sized.h"

#include "error.h"

#include <string.h>

/* Far above any real struct, so a larger size was never set. */
enum { MAX_STRUCT_BYTES = 4096 };

static ws_status read_size(const void *given, size_t least, const char *type, size_t *size, ws_error *err)
{
    if (!given) return ws_fail(err, WS_BAD_ARGUMENT, "the %s is NULL", type);
    memcpy(size, given, sizeof *size);
    if (*size < least || *size > MAX_STRUCT_BYTES)
        return ws_fail(err, WS_BAD_ARGUMENT, "%s.size is %zu; set it to sizeof(%s)", type, *size, type);
    return WS_OK;
}

ws_status ws_sized_check(const void *given, size_t known, const char *type, ws_error *err)
{
    size_t size;
    const ws_status status = read_size(given, known, type, &size, err);
    if (status != WS_OK) return status;
    for (size_t i = known; i < size; i++)
        if (((const unsigned char *)given)[i])
            return ws_fail(err, WS_BAD_ARGUMENT, "the %s sets a field that Wavesmith %s does not know", type,
                           WS_VERSION);
    return WS_OK;
}

ws_status ws_sized_read(void *out, const void *given, size_t least, size_t known, const char *type,
                        ws_error *err)
{
    size_t size;
    ws_status status = read_size(given, least, type, &size, err);
    if (status == WS_OK && size > known) status = ws_sized_check(given, known, type, err);
    if (status == WS_OK) memcpy(memset(out, 0, known), given, size < known ? size : known);
    return status;
}

ws_status ws_sized_fill(void *out, const void *value, size_t least, size_t known, const char *type,
                        ws_error *err)
{
    size_t size;
    const ws_status status = read_size(out, least, type, &size, err);
    if (status != WS_OK) return status;
    memcpy(memset(out, 0, size), value, size < known ? size : known);
    memcpy(out, &size, sizeof size);
    return WS_OK;
}
