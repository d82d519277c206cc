#include "toolkit.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef _WIN32
const ws_toolkit ws_rocm = {"HIP_PATH", "C:/Program Files/AMD/ROCm", {"bin", "*/bin"}};
const ws_toolkit ws_cuda = {"CUDA_PATH",
                            "C:/Program Files/NVIDIA GPU Computing Toolkit/CUDA",
                            {"bin/x64", "bin", "v*/bin/x64", "v*/bin"}};
#else
/* TheRock's runtime packages fill core-X.Y alone. Its full installation adds the links `core` and `lib`. */
const ws_toolkit ws_rocm = {"ROCM_PATH", "/opt/rocm", {"lib64", "lib", "core/lib", "core-*/lib"}};
const ws_toolkit ws_cuda = {"CUDA_PATH", "/usr/local/cuda", {"lib64", "lib"}};
#endif

void ws_toolkit_root(const ws_toolkit *toolkit, char root[WS_OS_PATH_MAX])
{
    if (!ws_os_path_variable(toolkit->variable, root)) snprintf(root, WS_OS_PATH_MAX, "%s", toolkit->root);
}

/* A search of one folder for PREFIX*SUFFIX, which `rest` may follow as "/bin/file" does. */
typedef struct search {
    const char *folder, *prefix, *suffix, *rest;
    size_t prefix_length, suffix_length;
    uint64_t best; /* one more than the version in `path` */
    char *path;
} search;

/* Orders 7.9 before 7.10. Parts past the third do not count. */
static uint64_t version_number(const char *text)
{
    uint64_t number = 0;
    for (int part = 0; part < 3; part++) {
        char *end;
        number = number << 20 | (strtoul(text, &end, 10) & 0xfffff);
        text = end + (*end == '.');
    }
    return number;
}

static void consider(void *context, const char *name)
{
    search *s = context;
    const size_t length = strlen(name);
    if (length <= s->prefix_length + s->suffix_length) return;
    const char *version = name + s->prefix_length, *end = name + length - s->suffix_length;
    if (strncmp(name, s->prefix, s->prefix_length) != 0 || strncmp(end, s->suffix, s->suffix_length) != 0 ||
        *version == '.' || version + strspn(version, "0123456789.") < end ||
        version_number(version) < s->best)
        return;

    char entry[WS_OS_PATH_MAX], path[WS_OS_PATH_MAX];
    if (!ws_os_join(entry, s->folder, name) || (*s->rest && !ws_find_newest(entry, s->rest + 1, path)))
        return;
    snprintf(s->path, WS_OS_PATH_MAX, "%s", *s->rest ? path : entry);
    s->best = version_number(version) + 1;
}

bool ws_find_newest(const char *folder, const char *pattern, char path[WS_OS_PATH_MAX])
{
    ws_os_file_info info;
    const char *star = strchr(pattern, '*');
    if (!star) return ws_os_join(path, folder, pattern) && ws_os_file_describe(path, &info) == 0;

    const char *prefix = star, *rest = star + strcspn(star, "/");
    while (prefix > pattern && prefix[-1] != '/') prefix--;
    char parent[WS_OS_PATH_MAX];
    if (snprintf(parent, sizeof parent, "%s/%.*s", folder, (int)(prefix - pattern), pattern) >=
        WS_OS_PATH_MAX)
        return false;
    ws_os_cut_name(parent);
    search s = {parent, prefix, star + 1, rest, (size_t)(star - prefix), (size_t)(rest - star - 1), 0, path};
    ws_os_list_folder(parent, consider, &s);
    return s.best > 0;
}
