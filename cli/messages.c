/* Errors and the progress bar, which share standard error. */
#include "cli/cli.h"

#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

enum { BAR_WIDTH = 24, LABEL_WIDTH = 36 };

static int drawn_columns;

void cli_progress_clear(void)
{
    if (drawn_columns > 0) fprintf(stderr, "\r%*s\r", drawn_columns, "");
    drawn_columns = 0;
}

void cli_progress(const char *what, size_t done, size_t total)
{
    cli_progress_clear();
    if (done >= total || !isatty(STDERR_FILENO)) return;
    char bar[BAR_WIDTH + 1] = "";
    for (size_t i = 0; i < BAR_WIDTH; i++) bar[i] = i < done * BAR_WIDTH / total ? '#' : '.';
    fflush(stdout);
    drawn_columns = fprintf(stderr, "[%s] %zu/%zu %.*s", bar, done, total, LABEL_WIDTH, what);
}

int cli_fail(gen_status status, const char *format, ...)
{
    cli_progress_clear();
    fflush(stdout);
    va_list args;
    va_start(args, format);
    vfprintf(stderr, format, args);
    va_end(args);
    fputc('\n', stderr);
    return (int)status;
}

int cli_check(gen_status status, const gen_error *err)
{
    return status == GEN_OK ? GEN_OK : cli_fail(status, "%s", err->message);
}

int cli_check_runtime(ws_status status, const ws_error *err)
{
    if (status == WS_OK) return GEN_OK;
    if (status == WS_BAD_ARGUMENT || status == WS_BAD_BUNDLE)
        return cli_fail(GEN_BAD_INPUT, "%s", err->message);
    return cli_fail(status == WS_UNAVAILABLE ? GEN_MISSING : GEN_FAILED, "%s", err->message);
}
