/* Runs one kernel of faults.hip in a process of its own, which can have sanitizers as Python's cannot.
 * Usage: sim_run LIBRARY SOURCE KERNEL THREADS LDS NUMBER...   It launches once for each number. */
#include "backend.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

enum { CELLS = 128 };

static ws_error err;

static void check(ws_status status)
{
    if (status == WS_OK) return;
    fprintf(stderr, "%s\n", err.message);
    exit(2);
}

static int number(const char *text)
{
    return (int)strtol(text, NULL, 10);
}

static void launch(const ws_backend *sim, void *device, ws_dispatch dispatch, int argument)
{
    void *cells;
    check(sim->alloc(device, CELLS * sizeof(int), &cells, &err));
    dispatch.params = (void *[]){&cells, &argument};
    if (sim->launch(device, &dispatch, &err) == WS_OK)
        printf("%d\n", ((int *)cells)[1]);
    else
        puts(err.message);
    fflush(stdout);
    sim->free(device, cells);
}

int main(int argc, char **argv)
{
    void *library = argc > 6 ? dlopen(argv[1], RTLD_NOW) : NULL;
    if (!library) return 2;
    const ws_backend *sim = dlsym(library, "ws_sim_backend");
    const char *const kernel = argv[3];
    const ws_compile_job job = {argv[2], "", "gfx1100", &kernel, 1};
    ws_dispatch dispatch = {.grid = {1, 1, 1}, .block = number(argv[4]), .dynamic_lds = number(argv[5])};

    ws_device_info info;
    void *device, *image, *module;
    size_t size;
    check(sim->open(job.chip, &device, &info, &err));
    check(sim->compile(device, &job, &image, &size, &err));
    check(sim->load(device, image, size, info.wave, &module, &err));
    check(sim->function(device, module, kernel, dispatch.dynamic_lds, &dispatch.function, &err));
    for (int i = 6; i < argc; i++) launch(sim, device, dispatch, number(argv[i]));
    sim->unload(device, module);
    free(image);
    sim->close(device);
    return 0;
}
