/* Where ROCm and CUDA keep their files. */
#ifndef WS_TOOLKIT_H
#define WS_TOOLKIT_H

#include "os.h"

typedef struct ws_toolkit {
    const char *variable;           /* names the root */
    const char *root;               /* where the variable is unset */
    const char *library_folders[5]; /* under the root, and then NULL */
} ws_toolkit;

extern const ws_toolkit ws_rocm, ws_cuda;

void ws_toolkit_root(const ws_toolkit *toolkit, char root[WS_OS_PATH_MAX]);

/* Finds the path `pattern` under `folder`. A `*` in it stands for a version, of digits and dots, and the
 * highest one that leads to a file is taken. */
bool ws_find_newest(const char *folder, const char *pattern, char path[WS_OS_PATH_MAX]);

#endif
