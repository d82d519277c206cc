/* The C functions that the import rules call. Inside gen/import*.c only. */
#ifndef GEN_IMPORT_LUA_H
#define GEN_IMPORT_LUA_H

#include "gen/gguf.h"

#include <dirent.h>

struct json_object;
struct lua_State;

/* What the readers hold while Lua may raise an error. It starts zeroed. */
typedef struct import_files {
    struct json_object *json;
    gguf_model gguf;
    DIR *folder;
} import_files;

/* Pushes the table of readers that gen/lua/models/files.lua describes. */
void import_push_readers(struct lua_State *lua, import_files *files);
void import_release_files(import_files *files);

/* Lua's `regex(text)`: a function that says whether a name holds a match of that POSIX extended expression,
 * or nil if it is not one. */
int import_regex(struct lua_State *lua);

#endif
