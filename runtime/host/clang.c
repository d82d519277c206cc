#include "host.h"
#include "toolkit.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

enum { MAX_WORDS = 96, MAX_FLAG_BYTES = 4096 };

static bool locate(char path[WS_OS_PATH_MAX])
{
    static const char *const in_rocm[] = {"llvm/bin/clang", "lib/llvm/bin/clang", "core/lib/llvm/bin/clang",
                                          "core-*/lib/llvm/bin/clang"};
    char name[WS_OS_PATH_MAX], root[WS_OS_PATH_MAX];
    if (ws_os_path_variable("WAVESMITH_CLANG", name)) return ws_host_find_program(name, path);
    if (ws_host_find_program("clang-22", path)) return true;
    ws_toolkit_root(&ws_rocm, root);
    for (size_t i = 0; i < sizeof in_rocm / sizeof in_rocm[0]; i++)
        if (ws_find_newest(root, in_rocm[i], name) && ws_host_find_program(name, path)) return true;
    return false;
}

bool ws_host_find_clang(char path[WS_OS_PATH_MAX], ws_digest *id)
{
    ws_os_file_info info;
    if (!locate(path) || ws_os_file_describe(path, &info) != 0) return false;
    if (!id) return true;
    *id = (ws_digest){0};
    ws_digest_add_text(id, path);
    ws_digest_add(id, &info, sizeof info);
    return true;
}

int ws_host_run_clang(const char *clang, const char *flags, const ws_os_chunk *input, size_t count,
                      ws_host_outcome *out)
{
    *out = (ws_host_outcome){0};
    char words[MAX_FLAG_BYTES], *rest = NULL;
    const char *argv[MAX_WORDS + 1] = {clang};
    size_t used = 1;
    if (snprintf(words, sizeof words, "%s", flags) >= MAX_FLAG_BYTES) return E2BIG;
    for (const char *word = strtok_r(words, " ", &rest); word; word = strtok_r(NULL, " ", &rest)) {
        if (used == MAX_WORDS) return E2BIG;
        argv[used++] = word;
    }
    return ws_host_run(argv, input, count, out);
}
