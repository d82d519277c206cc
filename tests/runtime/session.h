/* What the C tests share. Each program takes synthetic.py's bundle and a mock device, which is the second of
 * two, so that every call has to switch devices. */
#ifndef SESSION_H
#define SESSION_H

#include "mocks/mock.h"
#include "wavesmith.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

extern const char *bundle_path, *device_name;

typedef struct session {
    ws_bundle *bundle;
    ws_device *device;
    ws_kernel *kernel;
    void *x, *y;
    ws_error err;
} session;

enum { AXPY_TOKENS = 5, AXPY_VALUES = AXPY_TOKENS * 8 };

void read_arguments(int argc, char **argv);
/* Opens whichever of the bundle and the device is NULL, and loads the kernel. */
ws_status session_open(session *s, const char *kernel, const ws_load_options *options);
void session_close(session *s);

/* x[i] becomes first + i, and y becomes 0. */
ws_status axpy_upload(session *s, float first);
/* Adds 2 * x to y. */
ws_status axpy_launch(session *s, void *stream);
/* WS_BAD_ARGUMENT unless y is 2 * x. */
ws_status axpy_check(session *s, float first);
/* All three. */
ws_status axpy_run(session *s, float first);

#endif
