/* As much of a GGUF reader as gguf_layer.c needs: it maps a model's files, and finds one layer's tensors. An
 * engine has a reader of its own. */
#ifndef GGUF_FILE_H
#define GGUF_FILE_H

#include <fcntl.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum { GGUF_MAX_RANK = 4, GGUF_NAME_SIZE = 256, GGUF_LAYER_TENSORS = 256, GGUF_STRING = 8, GGUF_ARRAY = 9 };

typedef struct gguf_tensor {
    char name[GGUF_NAME_SIZE];   /* without "blk.N." */
    const char *type;            /* as Wavesmith spells it, or NULL */
    int64_t dims[GGUF_MAX_RANK]; /* fastest first, filled up with ones */
    const char *data;
    uint64_t offset, room; /* from the start of the file's data, and from there to its end */
} gguf_tensor;

typedef struct gguf_layer {
    gguf_tensor tensors[GGUF_LAYER_TENSORS];
    size_t count;
} gguf_layer;

typedef struct gguf_cursor {
    const char *path, *at, *end;
} gguf_cursor;

static _Noreturn void stop(const char *what, const char *why)
{
    fprintf(stderr, "gguf_layer: %s: %s\n", what, why);
    exit(1);
}

static const char *gguf_type_name(uint64_t number)
{
    static const char *const names[] = {
        [0] = "f32",      [1] = "f16",     [2] = "q4_0",     [3] = "q4_1",   [6] = "q5_0",    [7] = "q5_1",
        [8] = "q8_0",     [10] = "q2_k",   [11] = "q3_k",    [12] = "q4_k",  [13] = "q5_k",   [14] = "q6_k",
        [16] = "iq2_xxs", [17] = "iq2_xs", [18] = "iq3_xxs", [19] = "iq1_s", [20] = "iq4_nl", [21] = "iq3_s",
        [22] = "iq2_s",   [23] = "iq4_xs", [26] = "i32",     [29] = "iq1_m", [30] = "bf16",   [34] = "tq1_0",
        [35] = "tq2_0",   [39] = "mxfp4",  [40] = "nvfp4",   [41] = "q1_0",  [42] = "q2_0"};
    return number < sizeof names / sizeof names[0] ? names[number] : NULL;
}

static const char *gguf_take(gguf_cursor *c, uint64_t bytes)
{
    if (bytes > (uint64_t)(c->end - c->at)) stop(c->path, "the file is cut short");
    c->at += bytes;
    return c->at - bytes;
}

static uint64_t gguf_number(gguf_cursor *c, size_t bytes)
{
    uint64_t value = 0;
    memcpy(&value, gguf_take(c, bytes), bytes);
    return value;
}

/* Keeps the start of a longer text. */
static void gguf_text(gguf_cursor *c, char text[GGUF_NAME_SIZE])
{
    const uint64_t length = gguf_number(c, 8), kept = length < GGUF_NAME_SIZE ? length : GGUF_NAME_SIZE - 1;
    memcpy(text, gguf_take(c, length), kept);
    text[kept] = '\0';
}

/* Passes over a key's value, and gives it if it is a whole number. */
static uint64_t gguf_value(gguf_cursor *c, uint64_t type, int depth)
{
    static const size_t bytes[] = {1, 1, 2, 2, 4, 4, 4, 1, [10] = 8, 8, 8};
    if (type >= sizeof bytes / sizeof bytes[0] || depth > 8) stop(c->path, "a key is damaged");
    if (type == GGUF_STRING) gguf_take(c, gguf_number(c, 8));
    if (type != GGUF_ARRAY) return gguf_number(c, bytes[type]);
    const uint64_t item_type = gguf_number(c, 4);
    for (uint64_t left = gguf_number(c, 8); left > 0; left--) gguf_value(c, item_type, depth + 1);
    return 0;
}

static void gguf_read_tensor(gguf_cursor *c, const char *prefix, gguf_layer *layer)
{
    char name[GGUF_NAME_SIZE];
    gguf_tensor tensor = {.dims = {1, 1, 1, 1}};
    gguf_text(c, name);
    const uint64_t rank = gguf_number(c, 4);
    if (rank > GGUF_MAX_RANK) stop(name, "the tensor has more than 4 axes");
    for (uint64_t axis = 0; axis < rank; axis++) tensor.dims[axis] = (int64_t)gguf_number(c, 8);
    tensor.type = gguf_type_name(gguf_number(c, 4));
    tensor.offset = gguf_number(c, 8);
    if (strncmp(name, prefix, strlen(prefix)) != 0) return;
    if (layer->count == GGUF_LAYER_TENSORS) stop(c->path, "the layer has more than 256 tensors");
    snprintf(tensor.name, sizeof tensor.name, "%s", name + strlen(prefix));
    layer->tensors[layer->count++] = tensor;
}

/* The mapping stays until the program ends. */
static void gguf_read_file(const char *path, const char *prefix, gguf_layer *layer)
{
    struct stat status;
    const int file = open(path, O_RDONLY);
    if (file < 0 || fstat(file, &status) != 0) stop(path, "cannot open it");
    const uint64_t size = (uint64_t)status.st_size;
    const char *start = mmap(NULL, size, PROT_READ, MAP_PRIVATE, file, 0);
    if (start == MAP_FAILED) stop(path, "cannot map it");
    close(file);

    gguf_cursor c = {path, start, start + size};
    const bool is_gguf = memcmp(gguf_take(&c, 4), "GGUF", 4) == 0;
    const uint64_t version = gguf_number(&c, 4);
    if (!is_gguf || version < 2 || version > 3) stop(path, "not a little-endian GGUF file of version 2 or 3");
    uint64_t tensors = gguf_number(&c, 8), alignment = 32;
    for (uint64_t keys = gguf_number(&c, 8); keys > 0; keys--) {
        char key[GGUF_NAME_SIZE];
        gguf_text(&c, key);
        const uint64_t value = gguf_value(&c, gguf_number(&c, 4), 0);
        if (strcmp(key, "general.alignment") == 0) alignment = value;
    }
    if (alignment == 0) stop(path, "general.alignment is 0");

    const size_t first = layer->count;
    for (; tensors > 0; tensors--) gguf_read_tensor(&c, prefix, layer);
    for (gguf_tensor *tensor = layer->tensors + first; tensor < layer->tensors + layer->count; tensor++) {
        gguf_cursor data = c;
        gguf_take(&data, (alignment - (uint64_t)(c.at - start) % alignment) % alignment);
        gguf_take(&data, tensor->offset);
        tensor->data = data.at;
        tensor->room = (uint64_t)(data.end - data.at);
    }
}

/* `path` is a whole model, or any part of a split one, such as model-00002-of-00005.gguf. */
static void gguf_read_layer(const char *path, uint32_t number, gguf_layer *layer)
{
    char prefix[32], part[4096];
    snprintf(prefix, sizeof prefix, "blk.%u.", number);
    const int stem = (int)strlen(path) - (int)strlen("-00002-of-00005.gguf");
    const bool is_split = stem > 0 && path[stem] == '-' && strncmp(path + stem + 6, "-of-", 4) == 0;
    const long parts = is_split ? strtol(path + stem + 10, NULL, 10) : 0;
    if (parts < 1) gguf_read_file(path, prefix, layer);
    for (long i = 1; i <= parts; i++) {
        snprintf(part, sizeof part, "%.*s-%05ld%s", stem, path, i, path + stem + 6);
        gguf_read_file(part, prefix, layer);
    }
}

/* NULL where the layer has none. */
static const gguf_tensor *gguf_find(const gguf_layer *layer, const char *name)
{
    for (size_t i = 0; i < layer->count; i++)
        if (strcmp(layer->tensors[i].name, name) == 0) return &layer->tensors[i];
    return NULL;
}

#endif
