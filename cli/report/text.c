#include "cli/report/text.h"

#include "gen/status.h"

#include <ctype.h>
#include <limits.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { KNOWN_FOLDERS = 6 };

/* A folder's name may hold any character, so those that the report is likely to mention are matched whole. */
typedef struct folder {
    const char *path;
    size_t length;
} folder;

typedef struct quoter {
    FILE *out;
    char last;
    folder known[KNOWN_FOLDERS];
} quoter;

static folder whole(const char *path)
{
    return (folder){path, path ? strlen(path) : 0};
}

static folder parent_of(const char *path)
{
    const char *slash = strrchr(path, '/');
    return (folder){path, slash ? (size_t)(slash - path) : 0};
}

static bool ends_path(char c)
{
    return !c || strchr("\n\r\t\"'`()<>[]{}:=,;|", c);
}

static bool ends_name(char c)
{
    return c == ' ' || ends_path(c);
}

static bool separates(char c)
{
    return c == '/' || c == '\\';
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

/* Whether the first `length` characters end with the folder of the users' homes, whose next name is a user's.
 */
static bool ends_with_homes(const char *text, size_t length)
{
    while (length && separates(text[length - 1])) length--;
    return (length >= 4 && strncmp(text + length - 4, "home", 4) == 0) ||
           (length >= 5 && strncmp(text + length - 5, "Users", 5) == 0);
}

/* How much of the word at `text` to hide: a path up to its last name. One that starts at a root may hold
 * spaces. Sums such as 4096/128 and rates such as GB/s are no paths. With `escapes`, only a doubled backslash
 * separates. */
static size_t hidden_length(const char *text, bool escapes, const folder *known)
{
    const size_t drive = isalpha((unsigned char)text[0]) && text[1] == ':' && separates(text[2]) ? 2 : 0;
    const size_t start = known_length(text, known);
    const bool rooted = drive || (separates(text[0]) && !ends_name(text[strspn(text, "/\\")]));
    size_t hidden = start, end = start ? start : drive;
    bool lettered = start > 0, named = lettered;
    for (; rooted ? !ends_path(text[end]) : !ends_name(text[end]); end++) {
        const bool escaped = escapes && text[end] == '\\' && text[end + 1];
        end += escaped;
        if (escaped && text[end] != '\\') continue;
        if (separates(text[end])) hidden = end + 1, named = lettered;
        lettered |= isalpha((unsigned char)text[end]) || (unsigned char)text[end] > SCHAR_MAX;
    }
    if (!named || (!rooted && text[hidden] == 's' && !isalnum((unsigned char)text[hidden + 1]) && !start))
        return 0;
    return ends_with_homes(text, hidden) ? end : hidden;
}

/* An indented block, since no text can end one early as it could a fenced one. */
static void put(quoter *q, const char *text, size_t length)
{
    for (size_t i = 0; i < length; i++) {
        if (text[i] == '\r') continue;
        if (q->last == '\n' && text[i] != '\n') fputs("    ", q->out);
        fputc(q->last = text[i], q->out);
    }
}

static void put_without_paths(quoter *q, const char *start, size_t length, bool escapes)
{
    char *text = gen_format("%.*s", (int)length, start);
    for (size_t i = 0; i < length;) {
        const size_t hidden =
            i == 0 || ends_name(text[i - 1]) ? hidden_length(text + i, escapes, q->known) : 0;
        if (hidden)
            put(q, ".../", separates(text[i + hidden - 1]) ? 4 : 3);
        else
            put(q, text + i, 1);
        i += hidden ? hidden : 1;
    }
    free(text);
}

/* The length of an opening such as [==[ at `text`, or 0. */
static size_t long_bracket(const char *text)
{
    const size_t level = text[0] == '[' ? strspn(text + 1, "=") : 0;
    return text[0] == '[' && text[level + 1] == '[' ? level + 2 : 0;
}

/* The length of what stands between the marks of a comment or a string. The opening's last character is
 * `mark`. */
static size_t content_length(const char *content, char mark, size_t bracket)
{
    size_t i = 0;
    if (mark == '-') return strcspn(content, "\n");
    if (mark == '[') {
        const size_t level = bracket - 2;
        while (content[i] &&
               !(content[i] == ']' && strspn(content + i + 1, "=") == level && content[i + level + 1] == ']'))
            i++;
        return i;
    }
    while (content[i] && content[i] != mark) i += content[i] == '\\' && content[i + 1] ? 2 : 1;
    return i;
}

static void put_lua(quoter *q, const char *text)
{
    while (*text) {
        const bool quoted = *text == '"' || *text == '\'';
        const size_t dashes = strncmp(text, "--", 2) == 0 ? 2 : 0, bracket = long_bracket(text + dashes);
        const size_t opening = quoted ? 1 : dashes + bracket;
        const size_t length = opening ? content_length(text + opening, text[opening - 1], bracket) : 0;
        put(q, text, opening);
        put_without_paths(q, text + opening, length, quoted);
        text += opening + length;
        if (*text) put(q, text++, 1);
    }
}

void report_quote(FILE *out, const char *text, report_language language, const char *spec)
{
    char current[PATH_MAX], program[PATH_MAX] = "";
    if (readlink("/proc/self/exe", program, sizeof program - 1) < 0) program[0] = '\0';
    quoter q = {out,
                '\n',
                {parent_of(spec), parent_of(program), whole(getenv("HOME")), whole(getenv("TMPDIR")),
                 whole(getenv("ROCM_PATH")), whole(getcwd(current, sizeof current))}};
    if (strncmp(text, "\xEF\xBB\xBF", 3) == 0) text += 3;
    if (language == REPORT_LUA)
        put_lua(&q, text);
    else
        put_without_paths(&q, text, strlen(text), false);
    if (q.last != '\n') fputc('\n', out);
}
