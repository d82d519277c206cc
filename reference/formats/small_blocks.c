/* ggml's formats with 32 values to a block: an f16 scale, in two of them an f16 minimum, and the quants. */
#include "formats.h"

static void decode_q8_0(const uint8_t *block, double *values)
{
    const double d = wsr_half(block);
    for (int i = 0; i < 32; i++) values[i] = d * (int8_t)block[2 + i];
}

static void decode_q4_0(const uint8_t *block, double *values)
{
    const double d = wsr_half(block);
    for (int i = 0; i < 32; i++) values[i] = d * (nibble(block + 2, i) - 8);
}

static void decode_q4_1(const uint8_t *block, double *values)
{
    const double d = wsr_half(block), m = wsr_half(block + 2);
    for (int i = 0; i < 32; i++) values[i] = d * nibble(block + 4, i) + m;
}

/* A word of fifth bits, and then the nibbles. */
static int five_bits(const uint8_t *quants, int i)
{
    return nibble(quants + 4, i) + 16 * bits(u32(quants), i, 1);
}

static void decode_q5_0(const uint8_t *block, double *values)
{
    const double d = wsr_half(block);
    for (int i = 0; i < 32; i++) values[i] = d * (five_bits(block + 2, i) - 16);
}

static void decode_q5_1(const uint8_t *block, double *values)
{
    const double d = wsr_half(block), m = wsr_half(block + 2);
    for (int i = 0; i < 32; i++) values[i] = d * five_bits(block + 4, i) + m;
}

const wsr_type wsr_small_blocks[] = {
    {"q8_0", 32, 34, .decode = decode_q8_0, .tame = wsr_tame_halves, .layout = {.rms = 74}},
    {"q4_0", 32, 18, .decode = decode_q4_0, .tame = wsr_tame_halves, .layout = {.rms = 4.6}},
    {"q4_1", 32, 20, .decode = decode_q4_1, .tame = wsr_tame_halves, .layout = {0, 2, -7.5, 4.6}},
    {"q5_0", 32, 22, .decode = decode_q5_0, .tame = wsr_tame_halves, .layout = {.rms = 9.2}},
    {"q5_1", 32, 24, .decode = decode_q5_1, .tame = wsr_tame_halves, .layout = {0, 2, -15.5, 9.2}},
    {0},
};
