/* Finds and binds the vendors' shared libraries. */
#ifndef WS_LIBRARY_H
#define WS_LIBRARY_H

#include "os.h"
#include "wavesmith.h"

typedef struct ws_toolkit {
    const char *variable; /* names the root */
    const char *root;     /* where the variable is unset */
} ws_toolkit;

extern const ws_toolkit ws_rocm, ws_cuda;

typedef struct ws_library {
    const char *title;
    const ws_toolkit *toolkit; /* NULL for a library that only the loader's path holds */
    const char *files[8];      /* newest first, then NULL */
    /* May be NULL. Once that library is loaded, its folder has the matching release of this one. */
    const struct ws_library *beside;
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
/* Looks beside `beside`, in the user's library folders and then in the toolkit, without loading anything. */
bool ws_library_locate(const ws_library *library, char path[WS_OS_PATH_MAX]);
/* Takes the loaded copy, else the located one, else the system's. */
ws_status ws_library_open(const ws_library *library, void **handle, ws_error *err);
/* Fills `table` from `symbols`, which end with a NULL name. */
ws_status ws_library_bind(const ws_library *library, void *handle, const ws_symbol *symbols, void *table,
                          ws_error *err);

#endif
