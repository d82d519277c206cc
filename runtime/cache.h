/* The cache of compiled code, for the JIT, the simulator and builds. It only ever saves time: whatever goes
 * wrong with it is a miss. */
#ifndef WS_CACHE_H
#define WS_CACHE_H

#include "backend.h"
#include "hash.h"
#include "os.h"

typedef struct ws_cache {
    char folder[WS_OS_PATH_MAX]; /* empty where there is no cache */
} ws_cache;

/* `chosen` is ws_load_options.cache_dir. */
void ws_cache_locate(ws_cache *cache, const char *chosen);
/* `compiler` is text that changes whenever the compiler's output may. */
ws_digest ws_cache_key(const char *compiler, const ws_compile_job *job);
/* The caller frees `image`. */
bool ws_cache_get(const ws_cache *cache, ws_digest key, void **image, size_t *size);
void ws_cache_put(const ws_cache *cache, ws_digest key, const void *image, size_t size);

#endif
