/* Vector loops over arrays of 64-bit words. Each takes the level to run at: pass cpu_level(). */
#ifndef BASE_WORDWISE_H
#define BASE_WORDWISE_H

#include "base/common.h"
#include "base/cpu.h"

/* Each sum saturates at UINT64_MAX. */
void words_add(enum cpu_level level, uint64_t *sums, const uint64_t *words, size_t count);
/* The bitwise or of all. */
uint64_t words_or(enum cpu_level level, const uint64_t *words, size_t count);
/*
 * Whether the arrays agree in the bits of a repeating mask. count is a multiple of period, and that
 * of 8.
 */
bool words_match(enum cpu_level level, const uint64_t *a, const uint64_t *b, size_t count,
                 const uint64_t *mask, size_t period);

#endif
