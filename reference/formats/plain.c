/* Types with one value to an element: floats of 8 to 32 bits, and integers. */
#include <math.h>
#include <string.h>

#include "formats.h"

typedef struct minifloat {
    int width, mantissa, bias;
    uint32_t overflow; /* the code after the largest finite one */
    uint32_t nan;
} minifloat;

static const minifloat F16 = {16, 10, 15, 0x7C00, 0x7E00};
static const minifloat BF16 = {16, 7, 127, 0x7F80, 0x7FC0};
static const minifloat E4M3 = {8, 3, 7, 0x7F, 0x7F};
static const minifloat E4M3_FNUZ = {8, 3, 8, 0x80, 0x80};

static inline double power_of_two(int exponent)
{
    const uint64_t pattern = (uint64_t)(exponent + 1023) << 52;
    double value;
    memcpy(&value, &pattern, sizeof value);
    return value;
}

static inline double widen(minifloat f, uint32_t code)
{
    const uint32_t size = (uint32_t)bits(code, 0, f.width - 1);
    if (code == f.nan || size == f.nan || size > f.overflow) return NAN;
    const double sign = 1 - 2 * bits(code, f.width - 1, 1);
    if (size == f.overflow) return sign * INFINITY;
    const int exponent = (int)(size >> f.mantissa), fraction = bits(size, 0, f.mantissa);
    if (exponent == 0) return sign * fraction * power_of_two(1 - f.bias - f.mantissa);
    return sign * (fraction + (1 << f.mantissa)) * power_of_two(exponent - f.bias - f.mantissa);
}

static inline uint32_t narrow(minifloat f, double value)
{
    if (isnan(value)) return f.nan;
    uint64_t pattern;
    memcpy(&pattern, &value, sizeof pattern);
    const uint32_t sign = (uint32_t)(pattern >> 63) << (f.width - 1);
    int exponent = (int)(pattern >> 52 & 0x7FF) - 1023;
    if (exponent > f.bias + 1) return sign | f.overflow;
    if (exponent < 1 - f.bias) exponent = 1 - f.bias;
    /* Adding 2^52 rounds to a whole number of steps, and a carry moves on to the next exponent. */
    const double steps = fabs(value) * power_of_two(f.mantissa - exponent) + 0x1p52 - 0x1p52;
    const uint32_t size = ((uint32_t)(exponent + f.bias - 1) << f.mantissa) + (uint32_t)steps;
    if (size == 0 && sign == f.nan) return 0;
    return sign | (size < f.overflow ? size : f.overflow);
}

#define MINIFLOAT(name, storage, format)                                                                     \
    static void decode_##name(const uint8_t *at, double *value)                                              \
    {                                                                                                        \
        storage code;                                                                                        \
        memcpy(&code, at, sizeof code);                                                                      \
        *value = widen(format, code);                                                                        \
    }                                                                                                        \
    static void encode_##name(uint8_t *at, double value)                                                     \
    {                                                                                                        \
        const storage code = (storage)narrow(format, value);                                                 \
        memcpy(at, &code, sizeof code);                                                                      \
    }

#define NATIVE(name, storage, nearest)                                                                       \
    static void decode_##name(const uint8_t *at, double *value)                                              \
    {                                                                                                        \
        storage element;                                                                                     \
        memcpy(&element, at, sizeof element);                                                                \
        *value = (double)element;                                                                            \
    }                                                                                                        \
    static void encode_##name(uint8_t *at, double value)                                                     \
    {                                                                                                        \
        const storage element = (storage)(nearest);                                                          \
        memcpy(at, &element, sizeof element);                                                                \
    }

static double whole(double value, double low, double high)
{
    return rint(fmin(fmax(value, low), high));
}

MINIFLOAT(f16, uint16_t, F16)
MINIFLOAT(bf16, uint16_t, BF16)
MINIFLOAT(fp8, uint8_t, E4M3)
MINIFLOAT(fp8_fnuz, uint8_t, E4M3_FNUZ)
NATIVE(f32, float, value)
NATIVE(i8, int8_t, whole(value, INT8_MIN, INT8_MAX))
NATIVE(u8, uint8_t, whole(value, 0, UINT8_MAX))
NATIVE(i32, int32_t, whole(value, INT32_MIN, INT32_MAX))
NATIVE(i64, int64_t, whole(value, -0x1p63, 0x1p63 - 1024))

double wsr_half(const uint8_t *at)
{
    return widen(F16, u16(at));
}

void wsr_tame_halves(const wsr_type *type, uint8_t *block, double rms, uint64_t noise)
{
    const double sign = 1 - 2 * bits((uint32_t)noise, 16, 1);
    const double scale = sign * rms / type->layout.rms * (0.5 + bits((uint32_t)noise, 0, 16) * 0x1p-16);
    const double off_centre = 0.875 + bits((uint32_t)noise, 17, 8) * 0x1p-10;
    encode_f16(block + type->layout.scale_at, scale);
    if (type->layout.min_per_scale != 0)
        encode_f16(block + type->layout.min_at, scale * type->layout.min_per_scale * off_centre);
}

/* The size of these weights is in a tensor of scales, so only the NaNs have to go. */
static void tame_scaled_fp8(const wsr_type *type, uint8_t *code, double rms, uint64_t noise)
{
    (void)type, (void)rms;
    if (bits(*code, 0, 7) == 0x7F) *code ^= (uint8_t)(1 + noise % 0x7F);
}

#define PLAIN(type, size)                                                                                    \
    .name = #type, .values = 1, .bytes = (size), .decode = decode_##type, .encode = encode_##type
#define SCALED_FP8                                                                                           \
    1, 1, .decode = decode_fp8, .encode = encode_fp8, .tame = tame_scaled_fp8, .layout = {.rms = 100}

const wsr_type wsr_plain_types[] = {
    {PLAIN(f32, 4), .rounding = 0x1p-24},
    {PLAIN(f16, 2), .rounding = 0x1p-11},
    {PLAIN(bf16, 2), .rounding = 0x1p-8},
    {PLAIN(fp8, 1), .rounding = 0x1p-4},
    {PLAIN(fp8_fnuz, 1), .rounding = 0x1p-4},
    {PLAIN(i8, 1)},
    {PLAIN(u8, 1)},
    {PLAIN(i32, 4)},
    {PLAIN(i64, 8)},
    {"fp8_block", SCALED_FP8, .planes = {.square = 128}},
    {"fp8_channel", SCALED_FP8, .planes = {.per_row = true}},
    {0},
};
