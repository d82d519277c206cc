/* Shows gen/lua/core/folder.lua a build's output folder, and writes what it returns. */
#include "gen/folder.h"

#include "gen/files.h"
#include "gen/outputs.h"

#include "bundle.h"
#include "os.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_SOURCE_BYTES = 64 << 20 };

/* Upvalue 1 is the folder, and argument 1 a path under it. */
static const char *push_path(lua_State *lua)
{
    return lua_pushfstring(lua, "%s/%s", lua_tostring(lua, lua_upvalueindex(1)), luaL_checkstring(lua, 1));
}

static int read_text(lua_State *lua)
{
    char *text;
    size_t size;
    gen_error ignored;
    if (gen_read_file(push_path(lua), MAX_SOURCE_BYTES, &text, &size, &ignored) != GEN_OK) return 0;
    lua_pushlstring(lua, text, size);
    free(text);
    return 1;
}

static int is_marked(lua_State *lua)
{
    const char *mark = luaL_checkstring(lua, 2);
    lua_pushboolean(lua, gen_is_marked(push_path(lua), mark));
    return 1;
}

static void push_sources(lua_State *lua, const ws_bundle *bundle)
{
    lua_newtable(lua);
    const wsb_span kernels = ws_bundle_header(bundle)->kernels;
    for (size_t i = 0; i < kernels.count; i++) {
        const wsb_kernel *kernel = (const wsb_kernel *)ws_bundle_at(bundle, kernels) + i;
        const wsb_build *builds = ws_bundle_at(bundle, kernel->builds);
        for (size_t j = 0; j < kernel->builds.count; j++) {
            lua_pushfstring(lua, "%s/%s", ws_bundle_text(bundle, builds[j].target),
                            ws_bundle_text(bundle, kernel->name));
            lua_pushstring(lua, ws_bundle_text(bundle, builds[j].source));
            lua_settable(lua, -3);
        }
    }
}

typedef struct listing {
    lua_State *lua;
    const char *folder;
} listing;

/* A bundle under another name than its own is somebody's copy, and has no files here. */
static void add_if_bundle(void *context, const char *file)
{
    const listing *list = context;
    char *path = gen_format("%s/%s", list->folder, file);
    ws_bundle *bundle = NULL;
    if (gen_has_extension(file, ".wsb") && gen_is_marked(path, WSB_MAGIC))
        ws_bundle_open(path, &bundle, NULL);
    const char *name = bundle ? ws_bundle_text(bundle, ws_bundle_header(bundle)->name) : NULL;
    if (name && strlen(name) == strlen(file) - strlen(".wsb") && strncmp(name, file, strlen(name)) == 0) {
        push_sources(list->lua, bundle);
        lua_setfield(list->lua, -2, name);
    }
    ws_bundle_close(bundle);
    free(path);
}

void gen_push_folder(lua_State *lua, const char *folder)
{
    static const luaL_Reg functions[] = {{"read", read_text}, {"marked", is_marked}, {NULL, NULL}};
    lua_newtable(lua);
    lua_pushstring(lua, folder);
    luaL_setfuncs(lua, functions, 1);
    lua_newtable(lua);
    ws_os_list_folder(folder, add_if_bundle, &(listing){lua, folder});
    lua_setfield(lua, -2, "bundles");
}

gen_status gen_write_with_folders(const gen_output *outputs, size_t count, gen_error *err)
{
    gen_status status = GEN_OK;
    for (size_t i = 0; i < count && status == GEN_OK; i++)
        status = gen_check_output(outputs[i].path, outputs[i].mark, err);
    for (size_t i = 0; i < count && status == GEN_OK; i++) {
        const char *path = outputs[i].path;
        char *parent = gen_format("%.*s", (int)(strrchr(path, '/') - path), path);
        status = gen_make_folder(parent, err);
        free(parent);
    }
    return status == GEN_OK ? gen_write_outputs(outputs, count, err) : status;
}

void gen_write_folder(lua_State *lua, const char *folder)
{
    const int files = lua_gettop(lua), paths = files + 1;
    const size_t count = lua_rawlen(lua, files);
    lua_newtable(lua);
    gen_output *outputs = lua_newuserdatauv(lua, count * sizeof *outputs, 0);
    for (size_t i = 0; i < count; i++) {
        lua_rawgeti(lua, files, (lua_Integer)i + 1);
        outputs[i].mark = gen_text_field(lua, -1, "mark", NULL);
        outputs[i].bytes = gen_text_field(lua, -1, "text", &outputs[i].size);
        outputs[i].path = lua_pushfstring(lua, "%s/%s", folder, gen_text_field(lua, -1, "path", NULL));
        luaL_ref(lua, paths);
        lua_pop(lua, 1);
    }
    gen_error err;
    gen_raise_if(lua, gen_write_with_folders(outputs, count, &err), &err);
    lua_settop(lua, files - 1);
}
