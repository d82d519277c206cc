/* Linked into a generated test with --wrap=ws_launch, it spoils the last tensor of each simulated call in the
 * way that SABOTAGE names. That tensor holds COLUMNS floats a row. */
#include "wavesmith.h"

#include <stdlib.h>
#include <string.h>

enum { COLUMNS = 32 };

ws_status __real_ws_launch(const ws_kernel *kernel, const ws_launch_args *args, ws_error *err);

static int asked(const char *kind)
{
    const char *name = getenv("SABOTAGE");
    return name && strcmp(name, kind) == 0;
}

static float *row_of(const ws_launch_args *args, int64_t row)
{
    const ws_tensor *output = &args->tensors[args->tensor_count - 1];
    return (float *)((char *)output->data + row * (output->row_stride ? output->row_stride : COLUMNS * 4));
}

static void scale_row(float *row, float factor)
{
    for (int i = 0; i < COLUMNS; i++) row[i] *= factor;
}

ws_status __wrap_ws_launch(const ws_kernel *kernel, const ws_launch_args *args, ws_error *err)
{
    static int calls;
    const ws_status status = __real_ws_launch(kernel, args, err);
    if (args->tokens == 0) return status;
    float *last = row_of(args, args->tokens - 1);
    if (asked("element")) last[COLUMNS - 1] += 0.01F;
    if (asked("unwritten")) memset(last, 0xFF, sizeof *last);
    if (asked("row")) scale_row(last, 1.0004F);
    for (int64_t row = 0; asked("drift") && row < args->tokens; row++) scale_row(row_of(args, row), 1.00012F);
    if (asked("bit")) *(char *)last ^= 1;
    for (int64_t row = 0; asked("batch") && args->tokens > 8 && row < args->tokens; row++)
        *(char *)row_of(args, row) ^= 1;
    if (asked("place") && args->tokens > 1) *(char *)row_of(args, 1) ^= 1;
    if (asked("repeat") && ++calls % 2) *(char *)last ^= 1;
    if (asked("before")) row_of(args, 0)[-1] = 0;
    if (asked("after")) last[COLUMNS] = 0;
    if (asked("scratch")) ((char *)args->scratch)[args->scratch_size] = 0;
    return status;
}
