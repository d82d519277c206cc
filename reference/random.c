#include "random.h"

#include <math.h>
#include <string.h>

#include "support.h"

/* SplitMix64, by Steele, Lea and Flood. */
uint64_t wsr_random(uint64_t *state)
{
    uint64_t z = *state += 0x9E3779B97F4A7C15U;
    z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9U;
    z = (z ^ z >> 27) * 0x94D049BB133111EBU;
    return z ^ z >> 31;
}

double wsr_uniform(uint64_t *state, double low, double high)
{
    return low + (high - low) * (double)(wsr_random(state) >> 11) * 0x1p-53;
}

/* A sum of four uniform numbers, which is many times faster than a logarithm. */
double wsr_normal(uint64_t *state)
{
    const uint64_t z = wsr_random(state);
    const int sum = (int)((z & 0xFFFF) + (z >> 16 & 0xFFFF) + (z >> 32 & 0xFFFF) + (z >> 48));
    return (sum - 2 * 0xFFFF) * (1.7320508075688772 / 0x10000);
}

static uint64_t stream(uint64_t seed, int64_t index)
{
    uint64_t state = wsr_random(&seed) + (uint64_t)index;
    return wsr_random(&state);
}

enum { CHUNK_BLOCKS = 1 << 14 };

typedef struct fill {
    const wsr_type *type;
    uint8_t *data;
    int64_t blocks;
    uint64_t seed;
    double rms;       /* 0 asks for uniform values */
    double low, high; /* of those */
} fill;

static void fill_bits(uint8_t *data, int64_t bytes, uint64_t *state)
{
    for (; bytes >= 8; bytes -= 8, data += 8) {
        const uint64_t word = wsr_random(state);
        memcpy(data, &word, 8);
    }
    while (bytes-- > 0) *data++ = (uint8_t)wsr_random(state);
}

static void fill_chunk(const void *context, int64_t chunk)
{
    const fill *f = context;
    const wsr_type *type = f->type;
    const int64_t first = chunk * CHUNK_BLOCKS, left = f->blocks - first;
    const int64_t bytes = (left < CHUNK_BLOCKS ? left : CHUNK_BLOCKS) * type->bytes;
    uint8_t *start = f->data + first * type->bytes;
    uint64_t state = stream(f->seed, chunk);
    if (type->tame || !type->encode) fill_bits(start, bytes, &state);
    for (uint8_t *block = start; block < start + bytes; block += type->bytes) {
        if (type->tame)
            type->tame(type, block, f->rms, wsr_random(&state));
        else if (type->encode)
            type->encode(block,
                         f->rms != 0 ? f->rms * wsr_normal(&state) : wsr_uniform(&state, f->low, f->high));
    }
}

static void fill_chunks(const fill *f)
{
    wsr_parallel((f->blocks + CHUNK_BLOCKS - 1) / CHUNK_BLOCKS, fill_chunk, f);
}

void wsr_fill(const wsr_type *type, void *data, int64_t count, double rms, uint64_t seed)
{
    fill_chunks(&(fill){type, data, count / type->values, seed, .rms = rms});
}

void wsr_fill_uniform(const wsr_type *type, void *data, int64_t count, double low, double high, uint64_t seed)
{
    fill_chunks(&(fill){type, data, count, seed, .low = low, .high = high});
}

enum row_kind { TIMES_40, QUARTERS, SIXTY_FOURTHS, EQUAL, ONE_NAN, SPECIALS, MOSTLY_NAN, ROW_KINDS = 12 };

static double logit(uint64_t kind, uint64_t *state)
{
    static const double specials[] = {NAN, INFINITY, -INFINITY, 0.0, -0.0, 1e-40, -3e38, -104};
    const double normal = 2 * wsr_normal(state);
    switch (kind) {
    case TIMES_40:
        return 40 * normal;
    case QUARTERS:
        return rint(4 * normal) / 4;
    case SIXTY_FOURTHS:
        return rint(64 * normal) / 64;
    case SPECIALS:
        return fabs(normal) > 2 ? specials[wsr_random(state) % (sizeof specials / sizeof specials[0])]
                                : normal;
    case MOSTLY_NAN:
        return normal > 5 ? normal : NAN;
    default:
        return normal;
    }
}

void wsr_fill_logits(const wsr_type *type, void *data, int64_t rows, int64_t experts, uint64_t seed)
{
    uint8_t *element = data;
    for (int64_t row = 0; row < rows; row++) {
        uint64_t state = stream(seed, row);
        const uint64_t kind = (uint64_t)row % ROW_KINDS;
        const int64_t nan_at = kind == ONE_NAN ? (int64_t)(wsr_random(&state) % (uint64_t)experts) : -1;
        const double common = logit(kind, &state);
        for (int64_t i = 0; i < experts; i++, element += type->bytes) {
            const double value = kind == EQUAL ? common : logit(kind, &state);
            type->encode(element, i == nan_at ? NAN : value);
        }
    }
}
