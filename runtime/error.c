#include "error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void ws_set_error(ws_error *err, const char *format, ...)
{
    if (!err) return;
    va_list values;
    va_start(values, format);
    vsnprintf(err->message, sizeof err->message, format, values);
    va_end(values);
}

void ws_extend_error(ws_error *err, const char *format, ...)
{
    if (!err) return;
    const size_t used = strlen(err->message);
    va_list values;
    va_start(values, format);
    vsnprintf(err->message + used, sizeof err->message - used, format, values);
    va_end(values);
}
