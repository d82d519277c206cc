/* ggml's iq2 formats: each run of 8 values is a row of a grid, with a sign for each value. */
#include "formats.h"

static void decode_run(double scale, const char *digits, uint32_t signs, double *values)
{
    const double levels[2][3] = {{8 * scale, 25 * scale, 43 * scale}, {-8 * scale, -25 * scale, -43 * scale}};
    for (int i = 0; i < 8; i++) values[i] = levels[bits(signs, i, 1)][digits[i] - '0'];
}

static void decode_iq2_xxs(const uint8_t *block, double *values)
{
    const double d = wsr_half(block);
    for (const uint8_t *group = block + 2; group < block + 66; group += 8) {
        const uint32_t w = u32(group + 4);
        const double scale = d * (2 * bits(w, 28, 4) + 1) / 8;
        for (int r = 0; r < 4; r++, values += 8)
            decode_run(scale, wsr_iq2_xxs_grid[group[r]], even_signs(w, 7 * r), values);
    }
}

/* In iq2_xs and iq2_s, each two runs have a nibble of the eight bytes at `scales`. */
static double run_scale(const uint8_t *block, const uint8_t *scales, int run)
{
    return wsr_half(block) * (2 * field(scales, run / 2, 4) + 1) / 8;
}

static void decode_iq2_xs(const uint8_t *block, double *values)
{
    const uint8_t *code = block + 2;
    for (int run = 0; run < 32; run++, code += 2, values += 8)
        decode_run(run_scale(block, block + 66, run), wsr_iq2_xs_grid[bits(u16(code), 0, 9)],
                   even_signs(u16(code), 9), values);
}

static void decode_iq2_s(const uint8_t *block, double *values)
{
    const uint8_t *low = block + 2, *signs = block + 34, *high = block + 66;
    for (int run = 0; run < 32; run++, values += 8)
        decode_run(run_scale(block, block + 74, run), wsr_iq2_s_grid[low[run] + 256 * field(high, run, 2)],
                   signs[run], values);
}

const wsr_type wsr_iq2_types[] = {
    {"iq2_xxs", 256, 66, .decode = decode_iq2_xxs, .tame = wsr_tame_halves, .layout = {.rms = 53}},
    {"iq2_xs", 256, 74, .decode = decode_iq2_xs, .tame = wsr_tame_halves, .layout = {.rms = 55}},
    {"iq2_s", 256, 82, .decode = decode_iq2_s, .tame = wsr_tame_halves, .layout = {.rms = 57}},
    {0},
};
