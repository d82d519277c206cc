/* Parses one GGUF file's header. Every count and length is checked before it is used. */
#include "gen/gguf.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { U8, I8, U16, I16, U32, I32, F32, BOOL, STRING, ARRAY, U64, I64, F64, VALUE_TYPES };
enum { MAX_NESTING = 8, DEFAULT_ALIGNMENT = 32, MAX_ALIGNMENT = 1 << 30 };

/* For a string and an array, the least that one can take. */
static const uint8_t value_bytes[VALUE_TYPES] = {1, 1, 2, 2, 4, 4, 4, 1, 8, 12, 8, 8, 8};

/* By ggml's type number. */
static const struct block {
    const char *name;
    uint16_t values, bytes;
} blocks[] = {
    [0] = {"f32", 1, 4},         [1] = {"f16", 1, 2},         [2] = {"q4_0", 32, 18},
    [3] = {"q4_1", 32, 20},      [6] = {"q5_0", 32, 22},      [7] = {"q5_1", 32, 24},
    [8] = {"q8_0", 32, 34},      [10] = {"q2_k", 256, 84},    [11] = {"q3_k", 256, 110},
    [12] = {"q4_k", 256, 144},   [13] = {"q5_k", 256, 176},   [14] = {"q6_k", 256, 210},
    [15] = {"q8_k", 256, 292},   [16] = {"iq2_xxs", 256, 66}, [17] = {"iq2_xs", 256, 74},
    [18] = {"iq3_xxs", 256, 98}, [19] = {"iq1_s", 256, 50},   [20] = {"iq4_nl", 32, 18},
    [21] = {"iq3_s", 256, 110},  [22] = {"iq2_s", 256, 82},   [23] = {"iq4_xs", 256, 136},
    [24] = {"i8", 1, 1},         [25] = {"i16", 1, 2},        [26] = {"i32", 1, 4},
    [27] = {"i64", 1, 8},        [28] = {"f64", 1, 8},        [29] = {"iq1_m", 256, 56},
    [30] = {"bf16", 1, 2},       [34] = {"tq1_0", 256, 54},   [35] = {"tq2_0", 256, 66},
    [39] = {"mxfp4", 32, 17},    [40] = {"nvfp4", 64, 36},    [41] = {"q1_0", 128, 18},
    [42] = {"q2_0", 64, 18},     [43] = {"f8_e4m3", 1, 1},
};

typedef struct reader {
    FILE *file;
    uint64_t at, size;
    gguf_error *error;
} reader;

static bool has_room(reader *r, uint64_t count, uint64_t each)
{
    if (count > (r->size - r->at) / each)
        return gguf_fail(
            r->error, "the file is cut or damaged: at byte %" PRIu64 " its header runs past its end", r->at);
    if (count > (GGUF_MAX_HEADER_BYTES - r->at) / each)
        return gguf_fail(r->error, "the header is above the limit of %d MiB", GGUF_MAX_HEADER_BYTES >> 20);
    return true;
}

static bool read_bytes(reader *r, void *to, size_t count)
{
    if (!has_room(r, count, 1)) return false;
    if (fread(to, 1, count, r->file) != count) return gguf_fail(r->error, "cannot read byte %" PRIu64, r->at);
    r->at += count;
    return true;
}

/* Reads and drops, since a seek for each of a vocabulary's strings would be a system call for each. */
static bool skip(reader *r, uint64_t count, uint64_t each)
{
    char dropped[4096];
    if (!has_room(r, count, each)) return false;
    for (uint64_t left = count * each; left > 0;) {
        const size_t step = left < sizeof dropped ? left : sizeof dropped;
        if (!read_bytes(r, dropped, step)) return false;
        left -= step;
    }
    return true;
}

static bool read_unsigned(reader *r, size_t bytes, uint64_t *out)
{
    uint8_t raw[8] = {0};
    *out = 0;
    if (!read_bytes(r, raw, bytes)) return false;
    for (size_t i = 0; i < bytes; i++) *out |= (uint64_t)raw[i] << (8 * i);
    return true;
}

static bool read_type(reader *r, uint64_t *type)
{
    if (!read_unsigned(r, 4, type)) return false;
    if (*type < VALUE_TYPES) return true;
    gguf_fail(r->error, "unknown value type %" PRIu64 " at byte %" PRIu64, *type, r->at - 4);
    return false;
}

static bool read_number(reader *r, uint64_t type, double *out)
{
    union {
        uint64_t bits;
        double value;
    } wide;
    if (!read_unsigned(r, value_bytes[type], &wide.bits)) return false;
    const union {
        uint32_t bits;
        float value;
    } narrow = {(uint32_t)wide.bits};
    const uint64_t sign = UINT64_C(1) << (8 * value_bytes[type] - 1);
    if (type == F32 || type == F64)
        *out = type == F32 ? narrow.value : wide.value;
    else if (type == I8 || type == I16 || type == I32 || type == I64)
        *out = (double)(int64_t)((wide.bits ^ sign) - sign);
    else
        *out = (double)wide.bits;
    return true;
}

static void *allocate(reader *r, size_t count, size_t each)
{
    void *memory = calloc(count + 1, each);
    if (!memory) gguf_fail(r->error, "out of memory");
    return memory;
}

/* Names reach messages and strcmp, so control characters and other odd bytes become question marks. */
static bool read_text(reader *r, size_t length, char **out)
{
    char *text = *out = allocate(r, length, 1);
    if (!text || !read_bytes(r, text, length)) return false;
    for (size_t i = 0; i < length; i++)
        if (text[i] < ' ' || text[i] > '~') text[i] = '?';
    return true;
}

static bool read_name(reader *r, unsigned limit, char **out)
{
    uint64_t length;
    if (!read_unsigned(r, 8, &length) || !has_room(r, length, 1)) return false;
    if (length > limit)
        return gguf_fail(r->error, "the name at byte %" PRIu64 " is above the limit of %u bytes", r->at,
                         limit);
    return read_text(r, length, out);
}

// NOLINTNEXTLINE(misc-no-recursion): MAX_NESTING bounds it
static bool skip_values(reader *r, uint64_t type, uint64_t count, int depth)
{
    if (type != STRING && type != ARRAY) return skip(r, count, value_bytes[type]);
    if (depth > MAX_NESTING) return gguf_fail(r->error, "lists nest above the limit of %d", MAX_NESTING);
    if (!has_room(r, count, value_bytes[type])) return false;
    for (uint64_t i = 0; i < count; i++) {
        uint64_t inner = U8, length;
        if (type == ARRAY && !read_type(r, &inner)) return false;
        if (!read_unsigned(r, 8, &length) || !skip_values(r, inner, length, depth + 1)) return false;
    }
    return true;
}

static bool read_list(reader *r, gguf_key *key)
{
    uint64_t type, length;
    if (!read_type(r, &type) || !read_unsigned(r, 8, &length)) return false;
    if (type == STRING || type == ARRAY || length > GGUF_MAX_LIST) return skip_values(r, type, length, 1);
    key->kind = GGUF_LIST;
    key->length = length;
    key->list = allocate(r, length, sizeof(double));
    if (!key->list) return false;
    for (size_t i = 0; i < length; i++)
        if (!read_number(r, type, &key->list[i])) return false;
    return true;
}

static bool read_key(reader *r, gguf_key *key)
{
    uint64_t type, length;
    if (!read_name(r, GGUF_MAX_KEY_NAME, &key->name) || !read_type(r, &type)) return false;
    if (type == ARRAY) return read_list(r, key);
    if (type != STRING) {
        key->kind = type == BOOL ? GGUF_BOOLEAN : GGUF_NUMBER;
        return read_number(r, type, &key->number);
    }
    if (!read_unsigned(r, 8, &length)) return false;
    if (length > GGUF_MAX_NAME) return skip(r, length, 1);
    key->kind = GGUF_TEXT;
    key->length = length;
    return read_text(r, length, &key->text);
}

static bool size_tensor(reader *r, gguf_tensor *tensor, uint64_t values)
{
    if (tensor->type_number >= sizeof blocks / sizeof *blocks) return true;
    const struct block *block = &blocks[tensor->type_number];
    if (!block->name) return true;
    if (tensor->dims[0] % block->values != 0)
        return gguf_fail(r->error, "%s has rows of %" PRId64 ", which %s's block of %d does not divide",
                         tensor->name, tensor->dims[0], block->name, block->values);
    tensor->type = block->name;
    tensor->bytes = values / block->values * block->bytes;
    return true;
}

static bool read_tensor(reader *r, gguf_tensor *tensor)
{
    const uint64_t max_values = UINT64_C(1) << 56; /* so that no size in bytes overflows */
    uint64_t rank, type, values = 1;
    if (!read_name(r, GGUF_MAX_NAME, &tensor->name) || !read_unsigned(r, 4, &rank)) return false;
    if (rank > GGUF_MAX_RANK)
        return gguf_fail(r->error, "%s has %" PRIu64 " dimensions, above the limit of %d", tensor->name, rank,
                         GGUF_MAX_RANK);
    for (uint64_t i = 0; i < GGUF_MAX_RANK; i++) {
        uint64_t length = 1;
        if (i < rank && !read_unsigned(r, 8, &length)) return false;
        if (length > max_values / (values ? values : 1))
            return gguf_fail(r->error, "%s is larger than any file", tensor->name);
        values *= length;
        tensor->dims[i] = (int64_t)length;
    }
    if (!read_unsigned(r, 4, &type) || !read_unsigned(r, 8, &tensor->offset)) return false;
    tensor->type_number = (uint32_t)type;
    return size_tensor(r, tensor, values);
}

static bool read_preamble(reader *r, uint64_t *tensors, uint64_t *keys)
{
    char magic[4] = {0};
    uint64_t version;
    if (!read_bytes(r, magic, sizeof magic) || memcmp(magic, "GGUF", sizeof magic) != 0)
        return gguf_fail(r->error, "not a GGUF file: it does not start with \"GGUF\"");
    if (!read_unsigned(r, 4, &version)) return false;
    if (version == 2 << 24 || version == 3 << 24)
        return gguf_fail(r->error, "the file is big-endian, and kernels read little-endian weights");
    if (version != 2 && version != 3)
        return gguf_fail(r->error, "GGUF version %" PRIu64 " is unknown: 2 and 3 are read", version);
    if (!read_unsigned(r, 8, tensors) || !read_unsigned(r, 8, keys)) return false;
    if (*tensors > GGUF_MAX_TENSORS)
        return gguf_fail(r->error, "%" PRIu64 " tensors are above the limit of %d", *tensors,
                         GGUF_MAX_TENSORS);
    if (*keys > GGUF_MAX_KEYS)
        return gguf_fail(r->error, "%" PRIu64 " keys are above the limit of %d", *keys, GGUF_MAX_KEYS);
    return true;
}

/* Makes the offsets count from the start of the file, and finds a download that stopped early. */
static bool place_tensors(reader *r, gguf_header *header)
{
    const gguf_key *key = gguf_find_key(header, "general.alignment");
    const double asked = key ? key->number : DEFAULT_ALIGNMENT;
    uint64_t alignment = 1;
    while (alignment < MAX_ALIGNMENT && (double)alignment < asked) alignment *= 2;
    if ((double)alignment != asked) return gguf_fail(r->error, "general.alignment must be a power of two");

    const uint64_t start = (r->at + alignment - 1) / alignment * alignment;
    const uint64_t room = r->size > start ? r->size - start : 0;
    for (size_t i = 0; i < header->tensor_count; i++) {
        gguf_tensor *tensor = &header->tensors[i];
        if (tensor->offset > room || tensor->bytes > room - tensor->offset)
            return gguf_fail(r->error, "the file is cut or damaged: %s runs past its end at byte %" PRIu64,
                             tensor->name, r->size);
        if (tensor->offset % alignment != 0)
            return gguf_fail(r->error, "%s is not aligned to %" PRIu64 " bytes", tensor->name, alignment);
        tensor->offset += start;
    }
    return true;
}

bool gguf_read_header(FILE *file, uint64_t size, gguf_header *header, gguf_error *error)
{
    reader r = {.file = file, .size = size, .error = error};
    uint64_t tensors = 0, keys = 0;
    *header = (gguf_header){0};
    if (!read_preamble(&r, &tensors, &keys)) return false;
    header->keys = allocate(&r, keys, sizeof(gguf_key));
    header->tensors = allocate(&r, tensors, sizeof(gguf_tensor));
    if (!header->keys || !header->tensors) return false;
    while (header->key_count < keys)
        if (!read_key(&r, &header->keys[header->key_count++])) return false;
    while (header->tensor_count < tensors)
        if (!read_tensor(&r, &header->tensors[header->tensor_count++])) return false;
    header->bytes = r.at;
    return gguf_sort_header(header, error) && place_tensors(&r, header);
}
