/* ggml's iq1 formats: each run of 8 values is a row of a grid of -1, 0 and 1, moved up or down by 1/8. */
#include "formats.h"

static void decode_run(double scale, int row, int down, double *values)
{
    const double shift = down ? -0.125 : 0.125;
    for (int i = 0; i < 8; i++) values[i] = scale * (wsr_iq1_grid[row][i] - '1' + shift);
}

static void decode_iq1_s(const uint8_t *block, double *values)
{
    const double d = wsr_half(block);
    const uint8_t *low = block + 2;
    for (const uint8_t *word = block + 34; word < block + 50; word += 2) {
        const uint32_t w = u16(word);
        for (int r = 0; r < 4; r++, values += 8)
            decode_run(d * (2 * bits(w, 12, 3) + 1), *low++ + 256 * bits(w, 3 * r, 3), bits(w, 15, 1),
                       values);
    }
}

/* iq1_m ends in four 16-bit words. Each has four small scales, and above them a nibble of the block's f16. */
enum { IQ1_M_WORDS = 48 };

static void decode_iq1_m(const uint8_t *block, double *values)
{
    const uint8_t *words = block + IQ1_M_WORDS;
    const uint8_t half[2] = {(uint8_t)(words[1] >> 4 | (words[3] & 0xF0)),
                             (uint8_t)(words[5] >> 4 | (words[7] & 0xF0))};
    const double d = wsr_half(half);
    for (int run = 0; run < 32; run++, values += 8) {
        const int scale = bits(u16(words + (ptrdiff_t)(run / 8) * 2), run % 8 / 2 * 3, 3);
        const int high = field(block + 32, run, 4);
        decode_run(d * (2 * scale + 1), block[run] + 256 * (high % 8), high / 8, values);
    }
}

static void tame_iq1_m(const wsr_type *type, uint8_t *block, double rms, uint64_t noise)
{
    uint8_t half[2];
    wsr_tame_halves(type, half, rms, noise);
    for (int i = 0; i < 4; i++) {
        uint8_t *top = &block[IQ1_M_WORDS + 2 * i + 1];
        *top = (uint8_t)(field(half, i, 4) << 4 | (*top & 0x0F));
    }
}

const wsr_type wsr_iq1_types[] = {
    {"iq1_s", 256, 50, .decode = decode_iq1_s, .tame = wsr_tame_halves, .layout = {.rms = 7.2}},
    {"iq1_m", 256, 56, .decode = decode_iq1_m, .tame = tame_iq1_m, .layout = {.rms = 7.2}},
    {0},
};
