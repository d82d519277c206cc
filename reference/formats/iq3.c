/* ggml's iq3 formats: each 4 values are a row of a grid, with a sign for each value. */
#include "formats.h"

static void decode_four(double scale, const int *levels, const char *digits, uint32_t signs, double *values)
{
    for (int i = 0; i < 4; i++) values[i] = scale * levels[digits[i] - '0'] * (1 - 2 * bits(signs, i, 1));
}

static void decode_iq3_xxs(const uint8_t *block, double *values)
{
    static const int levels[8] = {4, 12, 20, 28, 36, 44, 52, 62};
    const double d = wsr_half(block);
    const uint8_t *row = block + 2;
    for (const uint8_t *word = block + 66; word < block + 98; word += 4) {
        const double scale = d * (2 * bits(u32(word), 28, 4) + 1) / 4;
        for (int i = 0; i < 8; i++, values += 4)
            decode_four(scale, levels, wsr_iq3_xxs_grid[*row++],
                        even_signs(u32(word), i / 2 * 7) >> i % 2 * 4, values);
    }
}

static void decode_iq3_s(const uint8_t *block, double *values)
{
    static const int levels[8] = {1, 3, 5, 7, 9, 11, 13, 15};
    const double d = wsr_half(block);
    const uint8_t *low = block + 2, *high = block + 66, *signs = block + 74, *scales = block + 106;
    for (int i = 0; i < 64; i++, values += 4)
        decode_four(d * (2 * field(scales, i / 8, 4) + 1), levels,
                    wsr_iq3_s_grid[low[i] + 256 * field(high, i, 1)], (uint32_t)field(signs, i, 4), values);
}

const wsr_type wsr_iq3_types[] = {
    {"iq3_xxs", 256, 98, .decode = decode_iq3_xxs, .tame = wsr_tame_halves, .layout = {.rms = 150}},
    {"iq3_s", 256, 110, .decode = decode_iq3_s, .tame = wsr_tame_halves, .layout = {.rms = 140}},
    {0},
};
