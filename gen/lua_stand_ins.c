/* What the library's copy of Lua gets in place of four of the C library's names. Nothing else sees them. */
#include <locale.h>
#include <stdio.h>

/* Distributions compile liblua5.4.a for programs, and its references to these cannot be linked into a shared
 * library. No function that uses them is in reach of a template or a spec. */
FILE *stdin, *stdout, *stderr;

/* The real one fills a struct that all threads share, whatever their locales. Lua reads only this field. */
struct lconv *localeconv(void)
{
    static struct lconv plain = {.decimal_point = "."};
    return &plain;
}
