/* The simulator is a library of its own, so that engines need not ship it. */
#include "device.h"
#include "error.h"
#include "library.h"

#ifndef WS_LIBDIR
#define WS_LIBDIR "/usr/local/lib"
#endif

static const ws_library simulator = {.files = {"libwavesmith_sim.so"}};

/* `file` is a library or a program, in a build tree or an installed one. */
static bool lies_near(char *file, char path[WS_OS_PATH_MAX])
{
    static const char *const steps[] = {".", "lib", "../lib"};
    ws_os_cut_name(file);
    for (size_t i = 0; i < sizeof steps / sizeof steps[0]; i++) {
        char folder[WS_OS_PATH_MAX];
        if (ws_os_join(folder, file, steps[i]) && ws_library_in_folder(&simulator, folder, path)) return true;
    }
    return false;
}

static bool locate(char path[WS_OS_PATH_MAX])
{
    char file[WS_OS_PATH_MAX];
    return (ws_os_path_of_code(&simulator, file) && lies_near(file, path)) ||
           (ws_os_path_of_program(file) && lies_near(file, path)) ||
           ws_library_in_folder(&simulator, WS_LIBDIR, path);
}

ws_status ws_find_sim_backend(const ws_backend **out, ws_error *err)
{
    char located[WS_OS_PATH_MAX];
    const char *path = ws_os_variable("WAVESMITH_SIM");
    if (!path) path = locate(located) ? located : simulator.files[0];
    void *handle = ws_os_library_open(path);
    if (!handle)
        return ws_fail(err, WS_UNAVAILABLE, "cannot load the simulator: %s; WAVESMITH_SIM may name its file",
                       ws_os_library_error());
    *out = ws_os_library_symbol(handle, "ws_sim_backend");
    return *out ? WS_OK : ws_fail(err, WS_UNAVAILABLE, "%s is not Wavesmith's simulator", path);
}
