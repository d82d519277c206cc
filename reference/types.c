#include "types.h"

#include <string.h>

#include "formats/formats.h"

const wsr_type *wsr_type_named(const char *name)
{
    const wsr_type *const families[] = {wsr_plain_types, wsr_small_blocks,  wsr_k_quants,
                                        wsr_iq4_types,   wsr_iq3_types,     wsr_iq2_types,
                                        wsr_iq1_types,   wsr_low_bit_types, wsr_four_bit_types};
    for (size_t i = 0; i < sizeof families / sizeof families[0]; i++)
        for (const wsr_type *type = families[i]; type->name; type++)
            if (strcmp(type->name, name) == 0) return type;
    return NULL;
}

size_t wsr_bytes(const wsr_type *type, int64_t count)
{
    return (size_t)(count / type->values * type->bytes);
}

void wsr_decode(const wsr_type *type, const void *data, int64_t count, double *values)
{
    const uint8_t *block = data;
    for (int64_t i = 0; i < count; i += type->values, block += type->bytes) type->decode(block, values + i);
}

void wsr_encode(const wsr_type *type, void *data, int64_t count, const double *values)
{
    for (int64_t i = 0; i < count; i++) type->encode((uint8_t *)data + i * type->bytes, values[i]);
}

double wsr_round(const wsr_type *type, double value)
{
    uint8_t element[sizeof(int64_t)];
    type->encode(element, value);
    type->decode(element, &value);
    return value;
}
