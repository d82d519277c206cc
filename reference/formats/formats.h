/* What the formats' references share. Each list of types ends with an entry that has no name. */
#ifndef WSR_FORMATS_H
#define WSR_FORMATS_H

#include "reference/types.h"

extern const wsr_type wsr_plain_types[], wsr_small_blocks[], wsr_k_quants[], wsr_iq4_types[], wsr_iq2_types[],
    wsr_mx_types[];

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

/* Of 16 bytes, byte i holds values i and i + 16. */
static inline int nibble(const uint8_t *q, int i)
{
    return bits(q[i % 16], 4 * (i / 16), 4);
}

#endif
