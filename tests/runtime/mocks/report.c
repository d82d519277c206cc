#include "mock.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

void mock_fault(const char *call, const char *condition)
{
    fprintf(stderr, "mock: %s needs %s\n", call, condition);
    abort();
}

void mock_log(const char *format, ...)
{
    const char *path = getenv("MOCK_LOG");
    if (!path) return;
    FILE *file = fopen(path, "a");
    REQUIRE(file);
    va_list values;
    va_start(values, format);
    vfprintf(file, format, values);
    va_end(values);
    fclose(file);
}
