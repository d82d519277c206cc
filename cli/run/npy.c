#include "cli/run/npy.h"

#include <errno.h>
#include <inttypes.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#define MAGIC "\x93NUMPY"
enum { MAGIC_BYTES = 6, MAX_HEADER_BYTES = 65535, MAX_ITEM_BYTES = 32, DATA_ALIGNMENT = 64 };

/* The header is a Python literal: {'descr': '<f4', 'fortran_order': False, 'shape': (5, 3), } */
typedef struct header {
    const char *at;
    char descr[16];
    bool fortran_order;
    npy_array *array;
} header;

static bool accept(header *h, const char *token)
{
    h->at += strspn(h->at, " \t\r\n");
    if (strncmp(h->at, token, strlen(token)) != 0) return false;
    h->at += strlen(token);
    return true;
}

static bool parse_string(header *h, char *text, size_t capacity)
{
    if (!accept(h, "'") && !accept(h, "\"")) return false;
    const char *end = strchr(h->at, h->at[-1]);
    if (!end || (size_t)(end - h->at) >= capacity) return false;
    snprintf(text, capacity, "%.*s", (int)(end - h->at), h->at);
    h->at = end + 1;
    return true;
}

static bool parse_shape(header *h)
{
    npy_array *array = h->array;
    array->rank = 0;
    if (!accept(h, "(")) return false;
    while (!accept(h, ")")) {
        if (array->rank == NPY_MAX_RANK || *h->at < '0' || *h->at > '9') return false;
        char *end;
        errno = 0;
        array->shape[array->rank++] = strtoll(h->at, &end, 10);
        if (errno) return false;
        h->at = end + (*end == 'L'); /* Python 2 marks long integers */
        if (!accept(h, ",")) return accept(h, ")");
    }
    return true;
}

/* A bit for the key that was read, or 0. */
static unsigned parse_item(header *h)
{
    char key[16];
    if (!parse_string(h, key, sizeof key) || !accept(h, ":")) return 0;
    if (strcmp(key, "descr") == 0) return parse_string(h, h->descr, sizeof h->descr) ? 1 : 0;
    if (strcmp(key, "shape") == 0) return parse_shape(h) ? 2 : 0;
    if (strcmp(key, "fortran_order") != 0) return 0;
    h->fortran_order = accept(h, "True");
    return h->fortran_order || accept(h, "False") ? 4 : 0;
}

static bool parse_dictionary(header *h)
{
    unsigned seen = 0;
    if (!accept(h, "{")) return false;
    while (!accept(h, "}")) {
        const unsigned key = parse_item(h);
        if (!key || (!accept(h, ",") && *h->at != '}')) return false;
        seen |= key;
    }
    return seen == 7;
}

static bool parse_descr(const char *descr, npy_array *array)
{
    descr += *descr && strchr("<>|=", *descr);
    if (!*descr || !strchr("fiubc", *descr)) return false;
    char *end;
    array->kind = *descr;
    array->item_bytes = strtoul(descr + 1, &end, 10);
    return !*end && array->item_bytes >= 1 && array->item_bytes <= MAX_ITEM_BYTES;
}

static gen_status read_exactly(FILE *file, const char *place, void *to, size_t bytes, gen_error *err)
{
    if (fread(to, 1, bytes, file) == bytes) return GEN_OK;
    if (ferror(file)) return gen_fail(err, GEN_BAD_INPUT, "%s: cannot read: %s", place, strerror(errno));
    return gen_fail(err, GEN_BAD_INPUT, "%s: the .npy file is cut short", place);
}

static gen_status read_header_size(FILE *file, const char *place, uint32_t *size, gen_error *err)
{
    unsigned char start[MAGIC_BYTES + 2] = {0};
    const gen_status status = read_exactly(file, place, start, sizeof start, err);
    if (!ferror(file) && memcmp(start, MAGIC, MAGIC_BYTES) != 0)
        return gen_fail(err, GEN_BAD_INPUT, "%s: not a .npy file; numpy.save writes one", place);
    if (status != GEN_OK) return status;
    const int version = start[MAGIC_BYTES];
    if (version < 1 || version > 3)
        return gen_fail(err, GEN_BAD_INPUT, "%s: the .npy version is %d, not 1, 2 or 3", place, version);
    *size = 0;
    return read_exactly(file, place, size, version == 1 ? 2 : 4, err);
}

static gen_status read_header(FILE *file, const char *place, header *h, gen_error *err)
{
    uint32_t size = 0;
    gen_status status = read_header_size(file, place, &size, err);
    if (status != GEN_OK) return status;
    if (size > MAX_HEADER_BYTES)
        return gen_fail(err, GEN_BAD_INPUT, "%s: the .npy header passes %d bytes", place, MAX_HEADER_BYTES);

    char *text = gen_allocated(calloc(size + 1, 1));
    h->at = text;
    status = read_exactly(file, place, text, size, err);
    if (status == GEN_OK && !parse_dictionary(h))
        status = gen_fail(err, GEN_BAD_INPUT,
                          "%s: the .npy header does not describe an array of numbers with at most %d axes",
                          place, NPY_MAX_RANK);
    h->at = NULL;
    free(text);
    if (status == GEN_OK && !parse_descr(h->descr, h->array))
        return gen_fail(err, GEN_BAD_INPUT, "%s: the dtype '%s' is not a plain number", place, h->descr);
    return status;
}

static bool count_bytes(npy_array *array)
{
    bool overflow = false;
    array->bytes = array->item_bytes;
    for (int axis = 0; axis < array->rank; axis++)
        overflow |= __builtin_mul_overflow(array->bytes, array->shape[axis], &array->bytes);
    return !overflow && array->bytes <= INT64_MAX;
}

gen_status npy_allocate(npy_array *array, const char *place, gen_error *err)
{
    char shape[NPY_TEXT_SIZE];
    array->data = count_bytes(array) ? calloc(array->bytes + 1, 1) : NULL;
    if (array->data) return GEN_OK;
    return gen_fail(err, GEN_FAILED, "%s: out of memory for the shape %s", place,
                    npy_shape_text(array, shape));
}

/* A pipe cannot tell, and counts as endless. */
static uint64_t bytes_left(FILE *file)
{
    const off_t here = ftello(file);
    if (here < 0 || fseeko(file, 0, SEEK_END) != 0) return UINT64_MAX;
    const off_t end = ftello(file);
    return fseeko(file, here, SEEK_SET) == 0 && end >= here ? (uint64_t)(end - here) : 0;
}

static void swap_bytes(npy_array *array)
{
    unsigned char *data = array->data;
    for (size_t item = 0; item < array->bytes; item += array->item_bytes)
        for (size_t low = item, high = item + array->item_bytes - 1; low < high; low++, high--) {
            const unsigned char kept = data[low];
            data[low] = data[high];
            data[high] = kept;
        }
}

static gen_status to_c_order(npy_array *array, const char *place, gen_error *err)
{
    char *from = array->data;
    const gen_status status = npy_allocate(array, place, err);
    for (size_t i = 0; status == GEN_OK && i < array->bytes / array->item_bytes; i++) {
        size_t rest = i;
        size_t index = 0;
        for (int axis = 0; axis < array->rank; axis++) {
            index = index * (size_t)array->shape[axis] + rest % (size_t)array->shape[axis];
            rest /= (size_t)array->shape[axis];
        }
        memcpy((char *)array->data + index * array->item_bytes, from + i * array->item_bytes,
               array->item_bytes);
    }
    free(from);
    return status;
}

gen_status npy_read(FILE *file, const char *place, npy_array *out, gen_error *err)
{
    *out = (npy_array){0};
    header h = {.array = out};
    gen_status status = read_header(file, place, &h, err);
    if (status != GEN_OK) return status;
    char shape[NPY_TEXT_SIZE];
    if (!count_bytes(out) || out->bytes > bytes_left(file))
        return gen_fail(err, GEN_BAD_INPUT,
                        "%s: the .npy file is cut short: it is too small for the shape %s", place,
                        npy_shape_text(out, shape));

    status = npy_allocate(out, place, err);
    if (status == GEN_OK) status = read_exactly(file, place, out->data, out->bytes, err);
    if (status == GEN_OK && h.descr[0] == '>') swap_bytes(out);
    if (status == GEN_OK && h.fortran_order) status = to_c_order(out, place, err);
    return status;
}

char *npy_encode(const npy_array *array, size_t *size)
{
    char shape[NPY_TEXT_SIZE];
    char *text = gen_format("{'descr': '%c%c%zu', 'fortran_order': False, 'shape': %s,   }",
                            array->item_bytes == 1 ? '|' : '<', array->kind, array->item_bytes,
                            npy_shape_text(array, shape));
    const size_t prefix = MAGIC_BYTES + 4;
    const size_t start = (prefix + strlen(text) + DATA_ALIGNMENT) / DATA_ALIGNMENT * DATA_ALIGNMENT;
    const int length = (int)(start - prefix);
    char *bytes = gen_allocated(malloc(start + array->bytes + 1));
    snprintf(bytes, start + 1, "%s%c%c%c%c%-*s\n", MAGIC, 1, 0, length & 0xff, length >> 8, length - 1, text);
    memcpy(bytes + start, array->data, array->bytes);
    free(text);
    *size = start + array->bytes;
    return bytes;
}

const char *npy_type_text(const npy_array *array, char text[NPY_TEXT_SIZE])
{
    static const char *const families[] = {"float", "int", "uint", "complex"};
    const char *family = "bool";
    for (size_t i = 0; i < sizeof families / sizeof families[0]; i++)
        if (families[i][0] == array->kind) family = families[i];
    snprintf(text, NPY_TEXT_SIZE, "%s%.0zu", family, array->kind == 'b' ? 0 : 8 * array->item_bytes);
    return text;
}

const char *npy_shape_text(const npy_array *array, char text[NPY_TEXT_SIZE])
{
    size_t used = 0;
    text[used++] = '(';
    for (int axis = 0; axis < array->rank; axis++) {
        char length[24] = "tokens";
        if (array->shape[axis] >= 0) snprintf(length, sizeof length, "%" PRId64, array->shape[axis]);
        used += (size_t)snprintf(text + used, NPY_TEXT_SIZE - used, "%s%s", axis ? ", " : "", length);
    }
    snprintf(text + used, NPY_TEXT_SIZE - used, "%s)", array->rank == 1 ? "," : "");
    return text;
}
