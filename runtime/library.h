/* Finds and binds the vendors' shared libraries. */
#ifndef WS_LIBRARY_H
#define WS_LIBRARY_H

#include "toolkit.h"
#include "wavesmith.h"

typedef struct ws_library {
    const char *title;
    const ws_toolkit *toolkit; /* NULL for a library that only the loader's path holds */
    const char *files[8];      /* newest first, then NULL */
} ws_library;

/* A symbol, and the offset of the function pointer that receives it. */
typedef struct ws_symbol {
    const char *name;
    size_t offset;
} ws_symbol;

/* The first of the library's files that `folder` holds. */
bool ws_library_in_folder(const ws_library *library, const char *folder, char path[WS_OS_PATH_MAX]);
/* The copy that the process has already, or NULL. */
void *ws_library_loaded(const ws_library *library);

/* `neighbour` is NULL or an open library, whose folder has the matching release of this one. The order is:
 * that folder, the copy that the process has, the user's library folders, the toolkit, and the loader's path.
 * The first call loads nothing, and so leaves out the last. */
bool ws_library_locate(const ws_library *library, void *neighbour, char path[WS_OS_PATH_MAX]);
ws_status ws_library_open(const ws_library *library, void *neighbour, void **handle, ws_error *err);

/* Fills `table` from `symbols`, which end with a NULL name. */
ws_status ws_library_bind(const ws_library *library, void *handle, const ws_symbol *symbols, void *table,
                          ws_error *err);

#endif
