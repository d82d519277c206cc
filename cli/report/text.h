/* Quotes text in a report that will be made public. */
#ifndef CLI_REPORT_TEXT_H
#define CLI_REPORT_TEXT_H

#include <stdio.h>

/* In Lua only comments and strings can hold a path, and the code around them stays as it is. */
typedef enum report_language { REPORT_PLAIN, REPORT_LUA } report_language;

/* Writes `text` as a Markdown code block, with every path cut down to its last name. `spec` is the spec's
 * path as the user gave it. */
void report_quote(FILE *out, const char *text, report_language language, const char *spec);

#endif
