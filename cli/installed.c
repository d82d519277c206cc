#include "cli/cli.h"

#include "os.h"

char *cli_installed_path(const char *relative)
{
    char folder[WS_OS_PATH_MAX], path[WS_OS_PATH_MAX];
    ws_os_file_info info;
    if (!ws_os_path_of_program(folder)) return NULL;
    /* The build folder holds the program beside lib/; an installation holds it in bin/. */
    for (int level = 0; level < 2; level++) {
        ws_os_cut_name(folder);
        if (ws_os_join(path, folder, relative) && ws_os_file_describe(path, &info) == 0)
            return gen_format("%s", path);
    }
    return NULL;
}
