#include <string.h>

#include "reference.h"
#include "support.h"

const wsr_tensor *wsr_find(const wsr_call *call, const char *name, const char *suffix)
{
    const size_t length = strlen(name);
    for (int i = 0; i < call->tensor_count; i++) {
        const char *found = call->tensors[i].name;
        if (strncmp(found, name, length) == 0 && strcmp(found + length, suffix) == 0)
            return &call->tensors[i];
    }
    return NULL;
}

void *wsr_row(const wsr_tensor *tensor, int64_t expert, int64_t row)
{
    return (uint8_t *)tensor->data + expert * tensor->expert_stride + row * tensor->row_stride;
}

double *wsr_values(const wsr_tensor *tensor)
{
    if (!tensor) return NULL;
    double *values = wsr_allocate(tensor->experts * tensor->rows * tensor->columns, sizeof *values),
           *next = values;
    for (int64_t expert = 0; expert < tensor->experts; expert++)
        for (int64_t row = 0; row < tensor->rows; row++, next += tensor->columns)
            wsr_decode(tensor->type, wsr_row(tensor, expert, row), tensor->columns, next);
    return values;
}
