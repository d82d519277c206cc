#define _GNU_SOURCE
#include "cli/cli.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

char *cli_installed_path(const char *relative)
{
    char *folder = realpath("/proc/self/exe", NULL);
    char *found = NULL;
    /* The build folder holds the program beside lib/; an installation holds it in bin/. */
    for (int level = 0; folder && level < 2 && !found; level++) {
        char *slash = strrchr(folder, '/');
        if (!slash) break;
        *slash = '\0';
        found = gen_format("%s/%s", folder, relative);
        if (access(found, R_OK) == 0) break;
        free(found);
        found = NULL;
    }
    free(folder);
    return found;
}
