/* What the formats' references share. Each list of types ends with an entry that has no name. */
#ifndef WSR_FORMATS_H
#define WSR_FORMATS_H

#include "reference/types.h"

extern const wsr_type wsr_plain_types[], wsr_small_blocks[], wsr_k_quants[], wsr_iq4_types[], wsr_iq3_types[],
    wsr_iq2_types[], wsr_iq1_types[], wsr_low_bit_types[], wsr_four_bit_types[];

extern const char wsr_iq1_grid[2048][9], wsr_iq2_xxs_grid[256][9], wsr_iq2_xs_grid[512][9],
    wsr_iq2_s_grid[1024][9], wsr_iq3_xxs_grid[256][5], wsr_iq3_s_grid[512][5];

double wsr_half(const uint8_t *at);
/* The `tame` of every format whose scale and minimum are f16. */
void wsr_tame_halves(const wsr_type *type, uint8_t *block, double rms, uint64_t noise);

/* `count` bits of `word`, from bit `first`. */
static inline int bits(uint32_t word, int first, int count)
{
    return (int)(word >> first & ((1U << count) - 1));
}

static inline uint32_t u16(const uint8_t *at)
{
    return at[0] | (uint32_t)at[1] << 8;
}

static inline uint32_t u32(const uint8_t *at)
{
    return u16(at) | u16(at + 2) << 16;
}

/* Of an array of fields of 1, 2 or 4 bits, which fill each byte from its lowest bit. */
static inline int field(const uint8_t *fields, int index, int width)
{
    return bits(fields[index * width / 8], index * width % 8, width);
}

/* Seven signs from bit `first` of `word`, and an eighth that makes the count of minus signs even. */
static inline uint32_t even_signs(uint32_t word, int first)
{
    const uint32_t seven = (uint32_t)bits(word, first, 7);
    return seven | (uint32_t)__builtin_parity(seven) << 7;
}

/* Of 16 bytes, byte i holds values i and i + 16. */
static inline int nibble(const uint8_t *q, int i)
{
    return bits(q[i % 16], 4 * (i / 16), 4);
}

#endif
