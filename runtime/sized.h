/* The public structs that start with their own size. A caller built against a newer header has longer ones.
 */
#ifndef WS_SIZED_H
#define WS_SIZED_H

#include "wavesmith.h"

/* Accepts a longer struct only if the fields that this library does not know are 0. */
ws_status ws_sized_check(const void *given, size_t known, const char *type, ws_error *err);
/* Copies all of `value` but its size to `out`, and clears the fields that this library does not know. */
ws_status ws_sized_fill(void *out, const void *value, size_t known, const char *type, ws_error *err);

#endif
