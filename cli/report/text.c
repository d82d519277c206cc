#include "cli/report/text.h"

#include <ctype.h>
#include <limits.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { KNOWN_FOLDERS = 6 };

/* A folder's name may hold spaces, so those that the report is likely to mention are matched whole. */
typedef struct folder {
    const char *path;
    size_t length;
} folder;

static folder whole(const char *path)
{
    return (folder){path, path ? strlen(path) : 0};
}

static folder parent_of(const char *path)
{
    const char *slash = strrchr(path, '/');
    return (folder){path, slash ? (size_t)(slash - path) : 0};
}

static bool ends_name(char c)
{
    return !c || isspace((unsigned char)c) || strchr("\"'`()<>[]:=,;", c);
}

/* The length of the longest known folder that `text` starts with, or 0. */
static size_t known_length(const char *text, const folder *known)
{
    size_t longest = 0;
    for (size_t i = 0; i < KNOWN_FOLDERS; i++) {
        const size_t length = known[i].length;
        if (length <= longest || length < 2 || strncmp(text, known[i].path, length) != 0) continue;
        if (text[length] == '/' || (text[0] == '/' && ends_name(text[length]))) longest = length;
    }
    return longest;
}

/* How much of the word at `text` to hide: a path up to its last slash. */
static size_t hidden_length(const char *text, const folder *known)
{
    size_t hidden = known_length(text, known);
    const size_t flag = text[0] == '-' && isalpha((unsigned char)text[1]) ? 2 : 0; /* as in -I/home */
    if (!hidden && text[flag] != '/' && text[flag] != '~') return 0;
    for (size_t i = hidden; !ends_name(text[i]); i++)
        if (text[i] == '/') hidden = i;
    return hidden;
}

void report_quote(FILE *out, const char *text, const char *spec)
{
    char current[PATH_MAX], program[PATH_MAX] = "";
    if (readlink("/proc/self/exe", program, sizeof program - 1) < 0) program[0] = '\0';
    const folder known[KNOWN_FOLDERS] = {
        parent_of(spec),         parent_of(program),         whole(getenv("HOME")),
        whole(getenv("TMPDIR")), whole(getenv("ROCM_PATH")), whole(getcwd(current, sizeof current))};
    if (strncmp(text, "\xEF\xBB\xBF", 3) == 0) text += 3;

    /* An indented block, since no text can end one early as it could a fenced one. */
    char last = '\n';
    for (; *text; text++) {
        if (*text == '\r') continue;
        if (last == '\n' && *text != '\n') fputs("    ", out);
        const size_t hidden = ends_name(last) ? hidden_length(text, known) : 0;
        if (hidden) {
            fputs("...", out);
            text += hidden - 1;
            last = '.';
        } else {
            fputc(last = *text, out);
        }
    }
    if (last != '\n') fputc('\n', out);
}
