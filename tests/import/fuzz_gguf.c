/* libFuzzer target: any bytes are refused with a message, or give tensors that lie inside the file. */
#include "gen/gguf.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    FILE *file = fmemopen((void *)data, size, "rb");
    if (!file) return 0;
    gguf_header header;
    gguf_error error = {0};
    const bool ok = gguf_read_header(file, size, &header, &error);
    if (!ok && !error.message[0]) abort();
    for (size_t i = 0; ok && i < header.tensor_count; i++) {
        const gguf_tensor *tensor = &header.tensors[i];
        if (gguf_find_tensor(&header, tensor->name) != tensor) abort();
        if (tensor->bytes > 0 && (tensor->offset < header.bytes || tensor->offset + tensor->bytes > size))
            abort();
    }
    gguf_free_header(&header);
    fclose(file);
    return 0;
}
