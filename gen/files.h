/* The runtime's files and folders with the commands' messages, and temporary folders. outputs.h writes. */
#ifndef GEN_FILES_H
#define GEN_FILES_H

#include "gen/status.h"

#include <stdbool.h>
#include <stddef.h>

/* `extension` starts with its dot, and matches in any case. */
bool gen_has_extension(const char *path, const char *extension);

/* The caller frees `bytes`, which a NUL follows. A file above `limit` bytes is refused. */
gen_status gen_read_file(const char *path, size_t limit, char **bytes, size_t *size, gen_error *err);

/* Makes the folder and its parents. */
gen_status gen_make_folder(const char *path, gen_error *err);

/* Waits until no other command holds the folder. Closing the result, unless it is negative, lets it go. */
int gen_lock_folder(const char *path);

/* Makes a private folder in TMPDIR. The caller removes it, and frees `path`. */
gen_status gen_temporary_folder(char **path, gen_error *err);

/* Removes a folder and all that it holds, following no link. Accepts NULL. */
void gen_remove_folder(const char *path);

#endif
