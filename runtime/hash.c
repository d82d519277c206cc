#include "hash.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

uint64_t ws_checksum(const void *bytes, size_t size)
{
    return XXH3_64bits(bytes, size);
}

__attribute__((noinline)) static ws_digest digest_of(const void *bytes, size_t size)
{
    const XXH128_hash_t hash = XXH3_128bits(bytes, size);
    return (ws_digest){hash.low64, hash.high64};
}

void ws_digest_add(ws_digest *digest, const void *bytes, size_t size)
{
    const ws_digest pair[2] = {*digest, digest_of(bytes, size)};
    *digest = digest_of(pair, sizeof pair);
}

void ws_digest_add_text(ws_digest *digest, const char *text)
{
    ws_digest_add(digest, text, strlen(text));
}

void ws_digest_print(ws_digest digest, char *text, size_t capacity)
{
    snprintf(text, capacity, "%016" PRIx64 "%016" PRIx64, digest.high, digest.low);
}
