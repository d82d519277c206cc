/* Reads the header of a GGUF model: its keys, and where each tensor lies. It needs only the C library. */
#ifndef GEN_GGUF_H
#define GEN_GGUF_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

/* These bound the time and memory that any file can take. The first two hold for all parts together. */
enum {
    GGUF_MAX_HEADER_BYTES = 128 << 20,
    GGUF_MAX_TENSORS = 65536,
    GGUF_MAX_KEYS = 4096,
    GGUF_MAX_PARTS = 4096,
    GGUF_MAX_KEY_NAME = 65535,
    GGUF_MAX_NAME = 255, /* of a tensor */
    GGUF_MAX_LIST = 1024,
    GGUF_MAX_RANK = 4
};

typedef enum gguf_kind {
    GGUF_SKIPPED, /* a text over GGUF_MAX_NAME, or a list that is over GGUF_MAX_LIST or not of numbers */
    GGUF_NUMBER,
    GGUF_BOOLEAN,
    GGUF_TEXT,
    GGUF_LIST
} gguf_kind;

typedef struct gguf_key {
    char *name;
    gguf_kind kind;
    double number; /* also a boolean's 0 or 1 */
    char *text;
    double *list;
    size_t length; /* of the text or the list */
} gguf_key;

typedef struct gguf_tensor {
    char *name;
    const char *type;            /* "f32", "q4_k", ..., or NULL for a type that is newer than this reader */
    uint32_t type_number;        /* ggml's */
    uint32_t part;               /* the index of its file in `paths` */
    int64_t dims[GGUF_MAX_RANK]; /* fastest first, filled up with ones */
    uint64_t offset;             /* from the start of its file */
    uint64_t bytes;              /* 0 where `type` is NULL */
} gguf_tensor;

typedef struct gguf_header {
    gguf_key *keys; /* sorted by name, as the tensors are */
    size_t key_count;
    gguf_tensor *tensors;
    size_t tensor_count;
    uint64_t bytes;
} gguf_header;

typedef struct gguf_model {
    gguf_header header; /* the first part's keys, and every part's tensors */
    char **paths;
    size_t part_count;
} gguf_model;

typedef struct gguf_error {
    char message[1024];
} gguf_error;

/* `path` is a whole model, or any part of a split one. Close the model whether or not this succeeds. */
bool gguf_open(const char *path, gguf_model *model, gguf_error *error);
void gguf_close(gguf_model *model);

/* One file of `size` bytes. Free the header whether or not this succeeds. */
bool gguf_read_header(FILE *file, uint64_t size, gguf_header *header, gguf_error *error);
void gguf_free_header(gguf_header *header);
/* Fails where two keys or two tensors have one name. */
bool gguf_sort_header(gguf_header *header, gguf_error *error);

/* NULL where there is none. */
const gguf_key *gguf_find_key(const gguf_header *header, const char *name);
const gguf_tensor *gguf_find_tensor(const gguf_header *header, const char *name);

/* Leaves the message, and returns false. */
__attribute__((format(printf, 2, 3))) bool gguf_fail(gguf_error *error, const char *format, ...);

#endif
