#include "library.h"

#include "error.h"

#include <string.h>

const ws_toolkit ws_rocm = {"ROCM_PATH", "/opt/rocm"};
const ws_toolkit ws_cuda = {"CUDA_PATH", "/usr/local/cuda"};

bool ws_library_in_folder(const ws_library *library, const char *folder, char path[WS_OS_PATH_MAX])
{
    ws_os_file_info info;
    for (const char *const *file = library->files; *file; file++)
        if (ws_os_join(path, folder, *file) && ws_os_file_describe(path, &info) == 0) return true;
    return false;
}

static void *first_of(const ws_library *library, void *(*open)(const char *name))
{
    void *handle = NULL;
    for (const char *const *file = library->files; *file && !handle; file++) handle = open(*file);
    return handle;
}

void *ws_library_loaded(const ws_library *library)
{
    return first_of(library, ws_os_library_if_loaded);
}

static const char *toolkit_root(const ws_toolkit *toolkit)
{
    const char *root = ws_os_variable(toolkit->variable);
    return root ? root : toolkit->root;
}

static bool lies_beside(const ws_library *library, char path[WS_OS_PATH_MAX])
{
    char folder[WS_OS_PATH_MAX];
    void *neighbour = library->beside ? ws_library_loaded(library->beside) : NULL;
    if (!neighbour || !ws_os_path_of_library(neighbour, folder)) return false;
    ws_os_cut_name(folder);
    return ws_library_in_folder(library, folder, path);
}

bool ws_library_locate(const ws_library *library, char path[WS_OS_PATH_MAX])
{
    if (!library->toolkit) return false;
    if (lies_beside(library, path)) return true;
    char folder[WS_OS_PATH_MAX];
    for (size_t i = 0; ws_os_library_folder(i, folder); i++)
        if (ws_library_in_folder(library, folder, path)) return true;
    const char *root = toolkit_root(library->toolkit);
    return (ws_os_join(folder, root, "lib64") && ws_library_in_folder(library, folder, path)) ||
           (ws_os_join(folder, root, "lib") && ws_library_in_folder(library, folder, path));
}

ws_status ws_library_open(const ws_library *library, void **handle, ws_error *err)
{
    /* The caller's pointers and streams mean nothing to a second copy of a driver. */
    if ((*handle = ws_library_loaded(library))) return WS_OK;

    char path[WS_OS_PATH_MAX];
    if (ws_library_locate(library, path)) {
        if ((*handle = ws_os_library_open(path))) return WS_OK;
        return ws_fail(err, WS_UNAVAILABLE, "cannot load %s: %s", library->title, ws_os_library_error());
    }
    if ((*handle = first_of(library, ws_os_library_open))) return WS_OK;
    if (!library->toolkit)
        return ws_fail(err, WS_UNAVAILABLE, "%s is missing: %s", library->title, ws_os_library_error());
    return ws_fail(err, WS_UNAVAILABLE,
                   "%s is missing: it is neither under %s (set %s) nor on the loader's path", library->title,
                   toolkit_root(library->toolkit), library->toolkit->variable);
}

ws_status ws_library_bind(const ws_library *library, void *handle, const ws_symbol *symbols, void *table,
                          ws_error *err)
{
    for (; symbols->name; symbols++) {
        void *address = ws_os_library_symbol(handle, symbols->name);
        if (!address) return ws_fail(err, WS_UNAVAILABLE, "%s lacks %s", library->title, symbols->name);
        memcpy((char *)table + symbols->offset, (const void *)&address, sizeof address);
    }
    return WS_OK;
}
