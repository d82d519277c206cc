/* ggml's formats of one or two bits, or a digit in base 3, under one f16 scale. */
#include "formats.h"

static void decode_q1_0(const uint8_t *block, double *values)
{
    const double d = wsr_half(block);
    for (int i = 0; i < 128; i++) values[i] = field(block + 2, i, 1) ? d : -d;
}

static void decode_q2_0(const uint8_t *block, double *values)
{
    const double d = wsr_half(block);
    for (int i = 0; i < 64; i++) values[i] = d * (field(block + 2, i, 2) - 1);
}

static void decode_tq2_0(const uint8_t *block, double *values)
{
    const double d = wsr_half(block + 64);
    for (int i = 0; i < 256; i++)
        values[i] = d * (bits(block[i / 128 * 32 + i % 32], i % 128 / 32 * 2, 2) - 1);
}

/* A byte over 256 is a fraction, whose digits in base 3 are the codes. `count` bytes hold their first digits'
 * values, then their second digits', and so on. */
static void decode_digits(double d, const uint8_t *bytes, int count, int digits, double *values)
{
    for (int i = 0; i < count; i++)
        for (int digit = 0, rest = bytes[i]; digit < digits; digit++, rest = rest * 3 % 256) {
            const int code = rest * 3 / 256;
            values[digit * count + i] = d * (code - 1);
        }
}

static void decode_tq1_0(const uint8_t *block, double *values)
{
    const double d = wsr_half(block + 52);
    decode_digits(d, block, 32, 5, values);
    decode_digits(d, block + 32, 16, 5, values + 160);
    decode_digits(d, block + 48, 4, 4, values + 240);
}

const wsr_type wsr_low_bit_types[] = {
    {"q1_0", 128, 18, .decode = decode_q1_0, .tame = wsr_tame_halves, .layout = {.rms = 1}},
    {"q2_0", 64, 18, .decode = decode_q2_0, .tame = wsr_tame_halves, .layout = {.rms = 1.2}},
    {"tq1_0", 256, 54, .decode = decode_tq1_0, .tame = wsr_tame_halves,
     .layout = {.scale_at = 52, .rms = 0.82}},
    {"tq2_0", 256, 66, .decode = decode_tq2_0, .tame = wsr_tame_halves,
     .layout = {.scale_at = 64, .rms = 1.2}},
    {0},
};
