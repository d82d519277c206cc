/* A build's output folder. Inside gen/ only. */
#ifndef GEN_FOLDER_H
#define GEN_FOLDER_H

#include "gen/host.h"
#include "gen/outputs.h"

/* Pushes the table that gen/lua/core/folder.lua describes. */
void gen_push_folder(lua_State *lua, const char *folder);

/* Writes and pops the list of { path, mark, text } on top of the stack: all of them, or none. */
void gen_write_folder(lua_State *lua, const char *folder);

/* `gen_write_outputs`, first making the folders on the way. Each path holds a slash. */
gen_status gen_write_with_folders(const gen_output *outputs, size_t count, gen_error *err);

#endif
