/* XXH3, compiled into the runtime once. */
#ifndef WS_HASH_H
#define WS_HASH_H

#include <stddef.h>
#include <stdint.h>

typedef struct ws_digest {
    uint64_t low, high;
} ws_digest;

enum { WS_DIGEST_TEXT_SIZE = 33 };

uint64_t ws_checksum(const void *bytes, size_t size);
/* Folds the bytes into a digest that starts as zeros. The split between calls matters. */
void ws_digest_add(ws_digest *digest, const void *bytes, size_t size);
void ws_digest_add_text(ws_digest *digest, const char *text);
void ws_digest_print(ws_digest digest, char *text, size_t capacity);

#endif
