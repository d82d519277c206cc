/* ggml's k-quants: 256 values to a block, in runs of 16 or 32 that each have a small integer scale. */
#include "formats.h"

/* Value i of run j of 16, where 64 bytes hold two bits for each of 256 values. */
static inline int two_bits(const uint8_t *q, int j, int i)
{
    return bits(q[32 * (j / 8) + 16 * (j % 2) + i], 2 * (j / 2 % 4), 2);
}

static void decode_q2_k(const uint8_t *restrict block, double *restrict values)
{
    const uint8_t *s = block, *q = block + 16;
    const double d = wsr_half(block + 80), m = wsr_half(block + 82);
    for (int j = 0; j < 16; j++) {
        const double scale = d * bits(s[j], 0, 4), min = m * bits(s[j], 4, 4);
        for (int i = 0; i < 16; i++) values[16 * j + i] = scale * two_bits(q, j, i) - min;
    }
}

static void decode_q3_k(const uint8_t *restrict block, double *restrict values)
{
    const uint8_t *h = block, *q = block + 32, *s = block + 96;
    const double d = wsr_half(block + 108);
    for (int j = 0; j < 16; j++) {
        const double scale =
            d * (bits(s[j % 8], 4 * (j / 8), 4) + 16 * bits(s[8 + j % 4], 2 * (j / 4), 2) - 32);
        for (int i = 0; i < 16; i++)
            values[16 * j + i] = scale * (two_bits(q, j, i) + 4 * bits(h[16 * (j % 2) + i], j / 2, 1) - 4);
    }
}

/* q4_k and q5_k, which differ by the fifth bits `h`. */
static void decode_with_minimum(const uint8_t *block, const uint8_t *h, const uint8_t *q,
                                double *restrict values)
{
    const uint8_t *s = block + 4;
    const double d = wsr_half(block), m = wsr_half(block + 2);
    for (int j = 0; j < 8; j++) {
        const int a = j < 4 ? bits(s[j], 0, 6) : bits(s[j + 4], 0, 4) + 16 * bits(s[j - 4], 6, 2);
        const int b = j < 4 ? bits(s[j + 4], 0, 6) : bits(s[j + 4], 4, 4) + 16 * bits(s[j], 6, 2);
        for (int i = 0; i < 32; i++) {
            const int n = bits(q[32 * (j / 2) + i], 4 * (j % 2), 4) + 16 * bits(h[i], j, 1);
            values[32 * j + i] = d * a * n - m * b;
        }
    }
}

static void decode_q4_k(const uint8_t *block, double *values)
{
    static const uint8_t no_fifth_bits[32];
    decode_with_minimum(block, no_fifth_bits, block + 16, values);
}

static void decode_q5_k(const uint8_t *block, double *values)
{
    decode_with_minimum(block, block + 16, block + 48, values);
}

static void decode_q6_k(const uint8_t *restrict block, double *restrict values)
{
    const uint8_t *q = block, *h = block + 128, *s = block + 192;
    const double d = wsr_half(block + 208);
    for (int j = 0; j < 16; j++) {
        const double scale = d * (int8_t)s[j];
        for (int i = 0; i < 16; i++) {
            const int low = bits(q[64 * (j / 8) + 16 * (j % 4) + i], 4 * (j / 4 % 2), 4);
            values[16 * j + i] = scale * (low + 16 * two_bits(h, j, i) - 32);
        }
    }
}

const wsr_type wsr_k_quants[] = {
    {"q2_k", 256, 84, .decode = decode_q2_k, .tame = wsr_tame_halves, .layout = {80, 82, 1.5, 14}},
    {"q3_k", 256, 110, .decode = decode_q3_k, .tame = wsr_tame_halves, .layout = {108, .rms = 43}},
    {"q4_k", 256, 144, .decode = decode_q4_k, .tame = wsr_tame_halves, .layout = {0, 2, 7.5, 258}},
    {"q5_k", 256, 176, .decode = decode_q5_k, .tame = wsr_tame_halves, .layout = {0, 2, 15.5, 527}},
    {"q6_k", 256, 210, .decode = decode_q6_k, .tame = wsr_tame_halves, .layout = {208, .rms = 1366}},
    {0},
};
