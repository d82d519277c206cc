/* Floats of four bits (E2M1) in ggml's blocks, and the formats whose codes of four bits have their scales in
 * another tensor. */
#include <math.h>

#include "formats.h"

static const double e2m1[16] = {0, 0.5, 1, 1.5, 2, 3, 4, 6, 0, -0.5, -1, -1.5, -2, -3, -4, -6};

/* As in ggml, 255 is a power like the others, and no NaN. */
static double e8m0(uint8_t byte)
{
    return ldexp(1, byte - 127);
}

static uint8_t draw_e8m0(double size, uint64_t noise)
{
    return (uint8_t)(127 + ilogb(size) + (int)(noise % 3) - 1);
}

static double e4m3(uint8_t byte)
{
    double value;
    wsr_decode(wsr_type_named("fp8"), &byte, 1, &value);
    return value;
}

/* Of either sign, within a factor of two of `size` where E4M3 reaches that, and never 0. */
static uint8_t draw_e4m3(double size, uint64_t noise)
{
    const double spread = size * exp2(bits((uint32_t)noise, 0, 8) / 128.0 - 1.25);
    uint8_t byte;
    wsr_encode(wsr_type_named("fp8"), &byte, 1, &(double){fmin(fmax(spread, 0x1p-9), 448)});
    return (uint8_t)(byte | bits((uint32_t)noise, 8, 1) << 7);
}

static void decode_mxfp4(const uint8_t *block, double *values)
{
    const double scale = e8m0(block[0]);
    for (int i = 0; i < 32; i++) values[i] = scale * e2m1[nibble(block + 1, i)];
}

static void tame_mxfp4(const wsr_type *type, uint8_t *block, double rms, uint64_t noise)
{
    block[0] = draw_e8m0(rms / type->layout.rms, noise);
}

/* ggml ignores the sign of nvfp4's scales, and reads E4M3's two NaNs as numbers. */
static double unsigned_e4m3(uint8_t byte)
{
    if (byte == 0x7F) return 0;
    return byte == 0xFF ? 480 : fabs(e4m3(byte));
}

static void decode_nvfp4(const uint8_t *block, double *values)
{
    const uint8_t *codes = block + 4;
    for (int run = 0; run < 4; run++, codes += 8, values += 16) {
        const double scale = unsigned_e4m3(block[run]);
        for (int i = 0; i < 16; i++) values[i] = scale * e2m1[bits(codes[i % 8], i / 8 * 4, 4)];
    }
}

static void tame_nvfp4(const wsr_type *type, uint8_t *block, double rms, uint64_t noise)
{
    for (int run = 0; run < 4; run++) block[run] = draw_e4m3(rms / type->layout.rms, noise >> 16 * run);
}

static void decode_16_floats(const uint8_t *block, double *values)
{
    for (int i = 0; i < 16; i++) values[i] = e2m1[field(block, i, 4)];
}

static void decode_32_floats(const uint8_t *block, double *values)
{
    decode_16_floats(block, values);
    decode_16_floats(block + 8, values + 16);
}

static void decode_32_integers(const uint8_t *block, double *values)
{
    for (int i = 0; i < 32; i++) values[i] = field(block, i, 4);
}

const wsr_type wsr_four_bit_types[] = {
    {"mxfp4", 32, 17, .decode = decode_mxfp4, .tame = tame_mxfp4, .layout = {.rms = 2.9}},
    {"nvfp4", 64, 36, .decode = decode_nvfp4, .tame = tame_nvfp4, .layout = {.rms = 2.9},
     .planes = {.rms_before_global = 100}},
    {"int4_packed", 32, 16, .decode = decode_32_integers, .layout = {.rms = 4.6}, .planes = {.zero = 8}},
    {"mxfp4_planar", 32, 16, .decode = decode_32_floats, .layout = {.rms = 2.9},
     .planes = {.read_scale = e8m0, .draw_scale = draw_e8m0}},
    {"nvfp4_planar", 16, 8, .decode = decode_16_floats, .layout = {.rms = 2.9},
     .planes = {.read_scale = e4m3, .draw_scale = draw_e4m3, .rms_before_global = 100}},
    {0},
};
