/* How the runtime reports a failure. */
#ifndef WS_ERROR_H
#define WS_ERROR_H

#include "wavesmith.h"

/* Does nothing if `err` is NULL. A long message is cut. */
__attribute__((cold, format(printf, 2, 3))) void ws_set_error(ws_error *err, const char *format, ...);

/* Leaves a message and gives `status`. A macro, so that analysers see which status comes back. */
#define ws_fail(err, status, ...) (ws_set_error(err, __VA_ARGS__), (status))

/* Appends to a message, for lists of names. */
__attribute__((cold, format(printf, 2, 3))) void ws_extend_error(ws_error *err, const char *format, ...);

#endif
