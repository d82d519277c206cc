#include "find_sim.h"

#include "error.h"
#include "toolkit.h"

#define SIMULATOR "libwavesmith_sim.so"

/* This code is in PREFIX/lib as a library, or in a folder such as PREFIX/bin as part of a program. */
static bool lies_in_prefix(char path[WS_OS_PATH_MAX])
{
    char prefix[WS_OS_PATH_MAX];
    if (!ws_os_path_of_code(&ws_rocm, prefix)) return false;
    ws_os_cut_name(prefix);
    ws_os_cut_name(prefix);
    return ws_find_newest(prefix, "lib/" SIMULATOR, path);
}

ws_status ws_find_sim_backend(const ws_backend **out, ws_error *err)
{
#ifdef _WIN32
    return ws_fail(err, WS_UNAVAILABLE, "the simulator needs Linux");
#endif
    char found[WS_OS_PATH_MAX], reason[WS_OS_REASON_SIZE];
    const char *path =
        ws_os_path_variable("WAVESMITH_SIM", found) || lies_in_prefix(found) ? found : SIMULATOR;
    void *handle = ws_os_library_open(path, reason);
    if (!handle)
        return ws_fail(err, WS_UNAVAILABLE, "cannot load the simulator: %s; WAVESMITH_SIM may name its file",
                       reason);
    *out = ws_os_library_symbol(handle, "ws_sim_backend");
    return *out ? WS_OK : ws_fail(err, WS_UNAVAILABLE, "%s is not Wavesmith's simulator", path);
}
