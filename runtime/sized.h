/* The public structs that start with their own size. A caller built against a newer header has longer ones,
 * and one built against an older header shorter ones: `least` is a struct's size in the first release. */
#ifndef WS_SIZED_H
#define WS_SIZED_H

#include "wavesmith.h"

/* Accepts a longer struct only if the fields that this library does not know are 0. */
ws_status ws_sized_check(const void *given, size_t known, const char *type, ws_error *err);
/* The same, and copies it to `out`, where the fields that the caller does not know become 0. */
ws_status ws_sized_read(void *out, const void *given, size_t least, size_t known, const char *type,
                        ws_error *err);
/* Copies what fits of `value` but its size to `out`, and clears the fields that this library does not know.
 */
ws_status ws_sized_fill(void *out, const void *value, size_t least, size_t known, const char *type,
                        ws_error *err);

#endif
