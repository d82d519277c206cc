/* MXFP4 in ggml's layout: a power of two, and 32 floats of four bits. */
#include <math.h>

#include "formats.h"

static void decode_mxfp4(const uint8_t *block, double *values)
{
    static const double levels[16] = {0, 0.5, 1, 1.5, 2, 3, 4, 6, 0, -0.5, -1, -1.5, -2, -3, -4, -6};
    const double scale = ldexp(1, block[0] - 127);
    for (int i = 0; i < 32; i++) values[i] = scale * levels[nibble(block + 1, i)];
}

static void tame_mxfp4(const wsr_type *type, uint8_t *block, double rms, uint64_t noise)
{
    block[0] = (uint8_t)(127 + ilogb(rms / type->layout.rms) + (int)(noise % 3) - 1);
}

const wsr_type wsr_mx_types[] = {
    {"mxfp4", 32, 17, .decode = decode_mxfp4, .tame = tame_mxfp4, .layout = {.rms = 2.9}},
    {0},
};
