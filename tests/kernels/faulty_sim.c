/* The simulator at REAL_SIM, but that it prints each launch, and that the entry points in FAULTY, each
 * between spaces, do nothing. Those in FATAL end the process. */
#include "backend.h"

#include <dlfcn.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct entry {
    void *function;
    char word[256];
} entry;

static const ws_backend *real;
WS_API ws_backend faulty_backend __asm__("ws_sim_backend");

static bool listed(const char *variable, const entry *e)
{
    const char *list = getenv(variable);
    return list && strstr(list, e->word);
}

static ws_status find(void *device, void *module, const char *symbol, uint32_t lds, void **function,
                      ws_error *err)
{
    entry *e = calloc(1, sizeof *e);
    if (!e) return WS_NO_MEMORY;
    snprintf(e->word, sizeof e->word, " %s ", symbol);
    *function = e;
    return real->function(device, module, symbol, lds, &e->function, err);
}

static ws_status launch(void *device, const ws_dispatch *dispatch, ws_error *err)
{
    const entry *e = dispatch->function;
    printf("launch%s\n", e->word);
    if (listed("FATAL", e)) raise(SIGKILL);
    ws_dispatch passed_on = *dispatch;
    passed_on.function = e->function;
    return listed("FAULTY", e) ? WS_OK : real->launch(device, &passed_on, err);
}

__attribute__((constructor)) static void wrap(void)
{
    real = dlsym(dlopen(getenv("REAL_SIM"), RTLD_NOW | RTLD_LOCAL), "ws_sim_backend");
    faulty_backend = *real;
    faulty_backend.function = find;
    faulty_backend.launch = launch;
}
