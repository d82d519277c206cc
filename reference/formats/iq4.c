/* ggml's two formats whose nibbles pick one of 16 unevenly spaced levels. */
#include "formats.h"

static void decode_run(double scale, const uint8_t *q, double *values)
{
    static const double levels[16] = {-127, -104, -83, -65, -49, -35, -22, -10,
                                      1,    13,   25,  38,  53,  69,  89,  113};
    for (int i = 0; i < 32; i++) values[i] = scale * levels[nibble(q, i)];
}

static void decode_iq4_nl(const uint8_t *block, double *values)
{
    decode_run(wsr_half(block), block + 2, values);
}

static void decode_iq4_xs(const uint8_t *block, double *values)
{
    const double d = wsr_half(block);
    const uint8_t *s = block + 4, *q = block + 8;
    for (int j = 0; j < 8; j++, q += 16, values += 32) {
        const int a = bits(s[j / 2], 4 * (j % 2), 4) + 16 * bits(u16(block + 2), 2 * j, 2);
        decode_run(d * (a - 32), q, values);
    }
}

const wsr_type wsr_iq4_types[] = {
    {"iq4_nl", 32, 18, .decode = decode_iq4_nl, .tame = wsr_tame_halves, .layout = {.rms = 67}},
    {"iq4_xs", 256, 136, .decode = decode_iq4_xs, .tame = wsr_tame_halves, .layout = {.rms = 1240}},
    {0},
};
