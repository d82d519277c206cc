/* Lua prints and reads numbers, sorts text and matches letters as the locale says. This gives one thread the
 * "C" locale for a while, and leaves the others alone. */
#ifndef GEN_C_LOCALE_H
#define GEN_C_LOCALE_H

#include <locale.h>
#include <stdbool.h>

typedef struct gen_saved_locale {
#ifdef _WIN32
    int mode;
    char name[1024];
#else
    locale_t locale;
#endif
} gen_saved_locale;

/* False if that failed, and nothing has changed. */
bool gen_enter_c_locale(gen_saved_locale *saved);
void gen_leave_c_locale(const gen_saved_locale *saved);

#endif
