/* NumPy's .npy files, versions 1 to 3, for arrays of plain numbers. */
#ifndef CLI_NPY_H
#define CLI_NPY_H

#include "gen/status.h"

#include <stdint.h>
#include <stdio.h>

enum { NPY_MAX_RANK = 8, NPY_TEXT_SIZE = 200 };

typedef struct npy_array {
    char kind; /* NumPy's letter: 'f', 'i', 'u', 'b' or 'c' */
    size_t item_bytes;
    int rank;
    int64_t shape[NPY_MAX_RANK];
    void *data; /* little-endian and in C order, however the file has it */
    size_t bytes;
} npy_array;

/* `place` names the file in messages. The caller frees `data`, whatever the status. */
gen_status npy_read(FILE *file, const char *place, npy_array *out, gen_error *err);
/* A file's bytes, which the caller frees. */
char *npy_encode(const npy_array *array, size_t *size);
/* How its header ends, where NumPy has one space. A word or a comment there would stop stricter readers. */
#define NPY_MARK "),   }"

/* Sets `bytes` from the shape and gives `data` that many zeros. */
gen_status npy_allocate(npy_array *array, const char *place, gen_error *err);

/* As Python shows them: "float32", and "(5, 3)" with "tokens" for a negative length. Both return `text`. */
const char *npy_type_text(const npy_array *array, char text[NPY_TEXT_SIZE]);
const char *npy_shape_text(const npy_array *array, char text[NPY_TEXT_SIZE]);

#endif
