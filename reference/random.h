/* Seeded random tensors of any type. A seed gives the same bytes on any number of cores. */
#ifndef WAVESMITH_RANDOM_H
#define WAVESMITH_RANDOM_H

#include "types.h"

/* Streams of numbers, from any `state`. */
uint64_t wsr_random(uint64_t *state);
double wsr_uniform(uint64_t *state, double low, double high);
/* Close to the standard normal, and within 3.5 of 0. */
double wsr_normal(uint64_t *state);

/* `count` packed, finite values about 0, with roughly that root mean square. Plain types are normal. In a
 * block format every quant and small scale takes every bit pattern, and every block has its own scale.
 * Codes whose scales are in planes ignore `rms`: see wsr_fill_matrix. */
void wsr_fill(const wsr_type *type, void *data, int64_t count, double rms, uint64_t seed);
/* For plain types. */
void wsr_fill_uniform(const wsr_type *type, void *data, int64_t count, double low, double high,
                      uint64_t seed);
/* Rows of logits that are hard on a router. They are normal with a deviation of 2. Some are multiplied by 40,
 * rounded for ties or all equal, and some hold NaNs, infinities or zeros of both signs. */
void wsr_fill_logits(const wsr_type *type, void *data, int64_t rows, int64_t experts, uint64_t seed);

#endif
