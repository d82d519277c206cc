#define _GNU_SOURCE
#include "gen/status.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

gen_status gen_fail(gen_error *err, gen_status status, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    vsnprintf(err->message, sizeof err->message, format, args);
    va_end(args);
    return status;
}

void *gen_allocated(void *pointer)
{
    if (pointer) return pointer;
    fputs("wavesmith: out of memory\n", stderr);
    exit(GEN_FAILED);
}

char *gen_format(const char *format, ...)
{
    char *text = NULL;
    va_list args;
    va_start(args, format);
    const int length = vasprintf(&text, format, args);
    va_end(args);
    return gen_allocated(length < 0 ? NULL : text);
}
