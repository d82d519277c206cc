#include "gen/c_locale.h"

#ifdef _WIN32
#include <stdio.h>
#include <string.h>

bool gen_enter_c_locale(gen_saved_locale *saved)
{
    snprintf(saved->name, sizeof saved->name, "%s", setlocale(LC_ALL, NULL));
    if (strcmp(saved->name, "C") == 0) return true;
    /* The old msvcrt.dll has one locale for all threads, and fails here. */
    saved->mode = _configthreadlocale(_ENABLE_PER_THREAD_LOCALE);
    return saved->mode != -1 && setlocale(LC_ALL, "C");
}

void gen_leave_c_locale(const gen_saved_locale *saved)
{
    if (strcmp(saved->name, "C") == 0) return;
    setlocale(LC_ALL, saved->name);
    _configthreadlocale(saved->mode);
}
#else
bool gen_enter_c_locale(gen_saved_locale *saved)
{
    const locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (plain) saved->locale = uselocale(plain);
    return plain != (locale_t)0;
}

void gen_leave_c_locale(const gen_saved_locale *saved)
{
    freelocale(uselocale(saved->locale));
}
#endif
