/* Runs the rules on a model's files, and checks the spec that comes back. */
#include "gen/import.h"

#include "gen/gen.h"
#include "gen/import_lua.h"

#include <lua.h>
#include <stdlib.h>
#include <string.h>

typedef struct request {
    const char *path, *format;
    import_files files;
} request;

/* The arguments of gen/lua/models/init.lua. */
static int push_request(lua_State *lua, void *context)
{
    request *asked = context;
    lua_pushstring(lua, asked->path);
    lua_pushstring(lua, asked->format);
    import_push_readers(lua, &asked->files);
    lua_pushcfunction(lua, import_regex);
    return 4;
}

/* The operation's own checks know its limits, so the rules need not repeat them. */
static gen_status check_spec(const char *path, const char *text, gen_error *err)
{
    static const char name[] = "spec.lua";
    gen_spec *spec = NULL;
    gen_error cause;
    const gen_status status = gen_spec_open_text(name, text, strlen(text), &spec, &cause);
    gen_spec_close(spec);
    if (status == GEN_OK) return GEN_OK;
    /* The place is a line of a spec that the user never sees. */
    const char *message = cause.message;
    if (strncmp(message, name, strlen(name)) == 0)
        message += strlen(name) + strspn(message + strlen(name), ":0123456789 ");
    return gen_fail(err, status, "%s: no kernel can serve this model: %s", path, message);
}

gen_status gen_import(const char *path, const char *format, char **spec, gen_error *err)
{
    request asked = {.path = path, .format = format};
    gen_status status = gen_run_module("models", push_request, &asked, spec, err);
    import_release_files(&asked.files);
    if (status == GEN_OK) status = check_spec(path, *spec, err);
    if (status != GEN_OK) {
        free(*spec);
        *spec = NULL;
    }
    return status;
}
