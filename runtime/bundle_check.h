/* Decides whether bytes are a bundle. The checksum catches accidents; the walk over the records makes even a
 * file with a forged checksum safe to read. */
#ifndef WS_BUNDLE_CHECK_H
#define WS_BUNDLE_CHECK_H

#include "wavesmith.h"

/* `bytes` lie at a multiple of 8. `place` names the bundle in messages. */
ws_status ws_bundle_check(const void *bytes, size_t size, const char *place, ws_error *err);

#endif
