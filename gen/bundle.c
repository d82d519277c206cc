/* Writes the records of bundle_format.h from Lua tables with the same field names. Every reader below takes
 * its table from the top of the stack. Padding is zero, so the same tables always give the same bytes. */
#include "gen/host.h"

#include "bundle_format.h"
#include "hash.h"

#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "records are written as they lie in memory");

typedef struct writer {
    lua_State *lua;
    int slot; /* of the userdata that holds `bytes` */
    char *bytes;
    size_t size, capacity;
} writer;

/* Appends the bytes, and zeros up to a multiple of 8. */
static uint64_t append(writer *out, const void *bytes, size_t size)
{
    const size_t offset = out->size, padded = (size + 7) / 8 * 8;
    if (offset + padded > out->capacity) {
        out->capacity = 2 * (offset + padded);
        out->bytes = memcpy(lua_newuserdatauv(out->lua, out->capacity, 0), out->bytes, offset);
        lua_replace(out->lua, out->slot);
    }
    memcpy(out->bytes + offset, bytes, size);
    memset(out->bytes + offset + size, 0, padded - size);
    out->size += padded;
    return offset;
}

static wsb_span text(writer *out, const char *key)
{
    size_t size;
    const char *bytes = gen_text_field(out->lua, -1, key, &size);
    return (wsb_span){append(out, bytes ? bytes : "", size + 1), size};
}

static uint64_t number(const writer *out, const char *key)
{
    return (uint64_t)gen_integer_field(out->lua, -1, key);
}

static uint32_t small_number(const writer *out, const char *key)
{
    return (uint32_t)number(out, key);
}

/* Item `index`, from 0, of the list `key`; 0 past its end. */
static int64_t item(const writer *out, const char *key, size_t index)
{
    lua_getfield(out->lua, -1, key);
    lua_rawgeti(out->lua, -1, (lua_Integer)index + 1);
    const int64_t value = lua_tointeger(out->lua, -1);
    lua_pop(out->lua, 2);
    return value;
}

static wsb_rule rule(const writer *out, const char *key)
{
    lua_getfield(out->lua, -1, key);
    const wsb_rule value = {number(out, "per_token"),   number(out, "base"), number(out, "divisor"),
                            number(out, "times"),       number(out, "plus"), number(out, "cap"),
                            number(out, "cap_per_unit")};
    lua_pop(out->lua, 1);
    return value;
}

static wsb_span list(writer *out, const char *key, size_t record_size,
                     void (*fill)(writer *out, void *record))
{
    lua_State *lua = out->lua;
    lua_getfield(lua, -1, key);
    const size_t count = lua_rawlen(lua, -1);
    char *records = memset(lua_newuserdatauv(lua, count * record_size, 0), 0, count * record_size);
    for (size_t i = 0; i < count; i++) {
        lua_rawgeti(lua, -2, (lua_Integer)i + 1);
        fill(out, records + i * record_size);
        lua_pop(lua, 1);
    }
    const wsb_span span = {append(out, records, count * record_size), count};
    lua_pop(lua, 2);
    return span;
}

static void fill_arg(writer *out, void *record)
{
    *(wsb_arg *)record = (wsb_arg){small_number(out, "kind"), small_number(out, "index"), rule(out, "rule")};
}

static void fill_step(writer *out, void *record)
{
    *(wsb_step *)record = (wsb_step){number(out, "entry"),
                                     {rule(out, "x"), rule(out, "y"), rule(out, "z")},
                                     list(out, "args", sizeof(wsb_arg), fill_arg)};
}

static void fill_alignment(writer *out, void *record)
{
    *(uint8_t *)record = (uint8_t)lua_tointeger(out->lua, -1);
}

static void fill_variant(writer *out, void *record)
{
    wsb_variant *variant = record;
    variant->name = text(out, "name");
    variant->min_tokens = number(out, "min_tokens");
    variant->max_tokens = number(out, "max_tokens");
    variant->alignments.bytes = list(out, "alignment", sizeof(uint8_t), fill_alignment);
    variant->alignments.ends = list(out, "ends", sizeof(uint8_t), fill_alignment);
    variant->scratch = rule(out, "scratch");
    variant->steps = list(out, "steps", sizeof(wsb_step), fill_step);
}

static void fill_entry(writer *out, void *record)
{
    *(wsb_entry *)record = (wsb_entry){.symbol = text(out, "symbol"),
                                       .block = small_number(out, "block"),
                                       .dynamic_lds = small_number(out, "dynamic_lds"),
                                       .vgprs = small_number(out, "vgprs"),
                                       .agprs = small_number(out, "agprs"),
                                       .sgprs = small_number(out, "sgprs"),
                                       .static_lds = small_number(out, "static_lds"),
                                       .spills = small_number(out, "spills"),
                                       .private_bytes = small_number(out, "private_bytes"),
                                       .occupancy = small_number(out, "occupancy"),
                                       .code_bytes = small_number(out, "code_bytes")};
}

static void fill_build(writer *out, void *record)
{
    wsb_build *build = record;
    build->target = text(out, "target");
    build->chips = text(out, "chips");
    build->wave = number(out, "wave");
    build->amd_flags = text(out, "amd_flags");
    build->nvidia_flags = text(out, "nvidia_flags");
    build->source = text(out, "source");
    build->object = text(out, "object");
    build->entries = list(out, "entries", sizeof(wsb_entry), fill_entry);
    build->variants = list(out, "variants", sizeof(wsb_variant), fill_variant);
}

static void fill_scalar(writer *out, void *record)
{
    *(wsb_scalar *)record = (wsb_scalar){text(out, "name"), number(out, "type")};
}

static void fill_tensor(writer *out, void *record)
{
    wsb_tensor *tensor = record;
    tensor->name = text(out, "name");
    tensor->type = text(out, "type");
    tensor->role = small_number(out, "role");
    tensor->rank = (uint16_t)number(out, "rank");
    tensor->table = (uint16_t)number(out, "table");
    for (size_t i = 0; i < 3; i++) tensor->shape[i] = item(out, "shape", i);
    tensor->row_bytes = number(out, "row_bytes");
    tensor->alignment = number(out, "alignment");
}

static void fill_kernel(writer *out, void *record)
{
    wsb_kernel *kernel = record;
    kernel->name = text(out, "name");
    kernel->operation = text(out, "operation");
    kernel->tensors = list(out, "tensors", sizeof(wsb_tensor), fill_tensor);
    kernel->scalars = list(out, "scalars", sizeof(wsb_scalar), fill_scalar);
    kernel->builds = list(out, "builds", sizeof(wsb_build), fill_build);
}

static void fill_layer(writer *out, void *record)
{
    *(uint32_t *)record = (uint32_t)lua_tointeger(out->lua, -1);
}

static void fill_layers(writer *out, void *record)
{
    *(wsb_layers *)record = (wsb_layers){list(out, "layers", sizeof(uint32_t), fill_layer)};
}

void gen_push_bundle(lua_State *lua, int index)
{
    index = lua_absindex(lua, index);
    luaL_checkstack(lua, 32, NULL);
    wsb_header header = {.version = WSB_VERSION};
    writer out = {.lua = lua, .bytes = lua_newuserdatauv(lua, sizeof header, 0), .capacity = sizeof header};
    out.slot = lua_gettop(lua);
    append(&out, &header, sizeof header);

    lua_pushvalue(lua, index);
    memcpy(header.magic, WSB_MAGIC, sizeof header.magic);
    header.name = text(&out, "name");
    header.kernels = list(&out, "kernels", sizeof(wsb_kernel), fill_kernel);
    header.layers = list(&out, "kernels", sizeof(wsb_layers), fill_layers);
    header.size = out.size;
    lua_pop(lua, 1);

    const size_t checked = offsetof(wsb_header, checksum) + sizeof header.checksum;
    memcpy(out.bytes, &header, sizeof header);
    header.checksum = ws_checksum(out.bytes + checked, out.size - checked);
    memcpy(out.bytes, &header, sizeof header);
    lua_pushlstring(lua, out.bytes, out.size);
    lua_replace(lua, out.slot);
}
