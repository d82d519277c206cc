/* Shows Lua what a code object holds. */
#include "gen/host.h"

#include <gelf.h>
#include <string.h>

static const char handle_type[] = "ELF handle";

static void add_functions(lua_State *lua, Elf *elf, const GElf_Shdr *section, Elf_Data *data)
{
    GElf_Sym symbol;
    for (int i = 0; gelf_getsym(data, i, &symbol); i++) {
        const char *name = elf_strptr(elf, section->sh_link, symbol.st_name);
        if (!name || GELF_ST_TYPE(symbol.st_info) != STT_FUNC) continue;
        lua_pushinteger(lua, (lua_Integer)symbol.st_size);
        lua_setfield(lua, -2, name);
    }
}

static void add_notes(lua_State *lua, Elf_Data *data)
{
    const char *bytes = data->d_buf;
    GElf_Nhdr note;
    size_t owner, contents;
    for (size_t at = 0; (at = gelf_getnote(data, at, &note, &owner, &contents)) != 0;) {
        lua_pushlstring(lua, bytes + owner, strnlen(bytes + owner, note.n_namesz));
        lua_pushlstring(lua, bytes + contents, note.n_descsz);
        lua_settable(lua, -3);
    }
}

static void add_sections(lua_State *lua, Elf *elf, GElf_Word type, const char *key)
{
    lua_newtable(lua);
    for (Elf_Scn *next = elf_nextscn(elf, NULL); next; next = elf_nextscn(elf, next)) {
        GElf_Shdr section;
        Elf_Data *data =
            gelf_getshdr(next, &section) && section.sh_type == type ? elf_getdata(next, NULL) : NULL;
        if (data && type == SHT_SYMTAB) add_functions(lua, elf, &section, data);
        if (data && type == SHT_NOTE) add_notes(lua, data);
    }
    lua_setfield(lua, -2, key);
}

static int close_handle(lua_State *lua)
{
    elf_end(*(Elf **)lua_touserdata(lua, 1));
    return 0;
}

void gen_push_elf(lua_State *lua, const char *object, size_t size)
{
    /* Lua owns the handle, since any call below may raise an error. */
    Elf **elf = (Elf **)lua_newuserdatauv(lua, sizeof *elf, 0);
    elf_version(EV_CURRENT);
    *elf = elf_memory((char *)object, size);
    luaL_newmetatable(lua, handle_type);
    lua_pushcfunction(lua, close_handle);
    lua_setfield(lua, -2, "__gc");
    lua_setmetatable(lua, -2);

    if (elf_kind(*elf) == ELF_K_ELF) {
        lua_newtable(lua);
        add_sections(lua, *elf, SHT_SYMTAB, "functions");
        add_sections(lua, *elf, SHT_NOTE, "notes");
    } else {
        lua_pushnil(lua);
    }
    lua_remove(lua, -2);
}
