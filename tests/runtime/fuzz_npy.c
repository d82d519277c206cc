#include "cli/run/npy.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    FILE *file = fmemopen((void *)data, size, "rb");
    if (!file) return 0;
    npy_array array;
    gen_error err;
    char text[NPY_TEXT_SIZE];
    if (npy_read(file, "input", &array, &err) == GEN_OK) {
        if (array.bytes > size) abort();
        npy_type_text(&array, text);
        npy_shape_text(&array, text);
    }
    free(array.data);
    fclose(file);
    return 0;
}
