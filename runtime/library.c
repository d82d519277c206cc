#include "library.h"

#include "error.h"

#include <string.h>

bool ws_library_in_folder(const ws_library *library, const char *folder, char path[WS_OS_PATH_MAX])
{
    for (const char *const *file = library->files; *file; file++)
        if (ws_find_newest(folder, *file, path)) return true;
    return false;
}

void *ws_library_loaded(const ws_library *library)
{
    void *handle = NULL;
    for (const char *const *file = library->files; *file && !handle; file++)
        handle = ws_os_library_if_loaded(*file);
    return handle;
}

static bool lies_beside(const ws_library *library, void *neighbour, char path[WS_OS_PATH_MAX])
{
    char folder[WS_OS_PATH_MAX];
    if (!neighbour || !ws_os_path_of_library(neighbour, folder)) return false;
    ws_os_cut_name(folder);
    return ws_library_in_folder(library, folder, path);
}

static bool lies_in_folders(const ws_library *library, char path[WS_OS_PATH_MAX])
{
    char root[WS_OS_PATH_MAX], pattern[WS_OS_PATH_MAX];
    for (size_t i = 0; ws_os_library_folder(i, root); i++)
        if (ws_library_in_folder(library, root, path)) return true;
    ws_toolkit_root(library->toolkit, root);
    for (const char *const *folder = library->toolkit->library_folders; *folder; folder++)
        for (const char *const *file = library->files; *file; file++)
            if (ws_os_join(pattern, *folder, *file) && ws_find_newest(root, pattern, path)) return true;
    return false;
}

/* Gives the copy that the process has, since the caller's pointers and streams mean nothing to a second one.
 * Or else leaves the file to load in `path`, which is empty if there is none. */
static void *find(const ws_library *library, void *neighbour, char path[WS_OS_PATH_MAX])
{
    if (lies_beside(library, neighbour, path)) return ws_os_library_if_loaded(strrchr(path, '/') + 1);
    void *loaded = ws_library_loaded(library);
    if (loaded || !library->toolkit || !lies_in_folders(library, path)) path[0] = '\0';
    return loaded;
}

bool ws_library_locate(const ws_library *library, void *neighbour, char path[WS_OS_PATH_MAX])
{
    void *loaded = find(library, neighbour, path);
    return loaded ? ws_os_path_of_library(loaded, path) : path[0] != '\0';
}

ws_status ws_library_open(const ws_library *library, void *neighbour, void **handle, ws_error *err)
{
    char path[WS_OS_PATH_MAX], reason[WS_OS_REASON_SIZE] = "";
    if ((*handle = find(library, neighbour, path))) return WS_OK;
    if (path[0]) {
        if ((*handle = ws_os_library_open(path, reason))) return WS_OK;
        return ws_fail(err, WS_UNAVAILABLE, "cannot load %s: %s", library->title, reason);
    }
    for (const char *const *file = library->files; *file; file++)
        if ((*handle = ws_os_library_open(*file, reason))) return WS_OK;
    if (!library->toolkit) return ws_fail(err, WS_UNAVAILABLE, "%s is missing: %s", library->title, reason);
    ws_toolkit_root(library->toolkit, path);
    return ws_fail(err, WS_UNAVAILABLE,
                   "%s is missing: it is neither under %s (set %s) nor on the loader's path", library->title,
                   path, library->toolkit->variable);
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
