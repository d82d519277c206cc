#include "error.h"

#include <stdarg.h>
#include <stdio.h>

void ws_set_error(ws_error *err, const char *format, ...)
{
    if (!err) return;
    va_list values;
    va_start(values, format);
    vsnprintf(err->message, sizeof err->message, format, values);
    va_end(values);
}
