#include "say.h"

#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct said {
    struct said *next;
    char line[MAX_LINE_BYTES];
} said;

static bool is_new(const char line[MAX_LINE_BYTES])
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static said *lines;
    pthread_mutex_lock(&lock);
    said *same = lines;
    while (same && strcmp(same->line, line) != 0) same = same->next;
    said *added = same ? NULL : malloc(sizeof *added);
    if (added) {
        memcpy(added->line, line, MAX_LINE_BYTES);
        added->next = lines;
        lines = added;
    }
    pthread_mutex_unlock(&lock);
    return !same;
}

void say_once(const char *format, ...)
{
    char line[MAX_LINE_BYTES] = "";
    va_list values;
    va_start(values, format);
    vsnprintf(line, sizeof line, format, values);
    va_end(values);
    if (is_new(line)) fprintf(stderr, "wavesmith: %s\n", line);
}

void say_detail(const char *format, ...)
{
    const char *verbose = getenv("WAVESMITH_VERBOSE");
    if (!verbose || strcmp(verbose, "1") != 0) return;
    char line[MAX_LINE_BYTES];
    va_list values;
    va_start(values, format);
    vsnprintf(line, sizeof line, format, values);
    va_end(values);
    fprintf(stderr, "wavesmith: %s\n", line);
}
