/* Lines for the user. They go to standard error, since most of llama.cpp's programs hide ggml's log. */
#ifndef WS_LLAMA_SAY_H
#define WS_LLAMA_SAY_H

#include <stdbool.h>

enum { MAX_LINE_BYTES = 2048 };

/* Prints a line, unless this process has printed it before: llama.cpp builds its graphs again and again. */
__attribute__((format(printf, 1, 2))) void say_once(const char *format, ...);

/* Prints a line if WAVESMITH_VERBOSE is 1. */
__attribute__((format(printf, 1, 2))) void say_detail(const char *format, ...);

#endif
