/* Finding the ends of many short strings at once, without a mispredicted branch for each. */
#ifndef BASE_FIND_NULS_H
#define BASE_FIND_NULS_H

#include "base/str.h"

#ifdef __SSE2__
#include <emmintrin.h>
#endif

enum { NUL_BLOCK = 64 };

/* Bit i says whether byte i of the block is zero. */
static inline uint64_t nul_mask_portable(const char *block)
{
    const uint64_t low_bits = UINT64_C(0x7f7f7f7f7f7f7f7f);
    uint64_t mask = 0;
    for (unsigned i = 0; i < NUL_BLOCK; i += 8) {
        uint64_t word = load_u64(block + i);
        uint64_t top_bits = ~(((word & low_bits) + low_bits) | word | low_bits);
        mask |= (top_bits * UINT64_C(0x0002040810204081) >> 56) << i;
    }
    return mask;
}

/* SSE2 is part of every x86-64, so there is nothing to choose at run time. */
static inline uint64_t nul_mask(const char *block)
{
#ifdef __SSE2__
    uint64_t mask = 0;
#pragma GCC unroll 4
    for (unsigned i = 0; i < NUL_BLOCK; i += 16) {
        __m128i bytes = _mm_loadu_si128((const void *)(block + i));
        mask |= (uint64_t)_mm_movemask_epi8(_mm_cmpeq_epi8(bytes, _mm_setzero_si128())) << i;
    }
    return mask;
#else
    return nul_mask_portable(block);
#endif
}

/* Stores each NUL's offset and returns their number. `offsets` needs room for text.size + 2. */
static inline size_t find_nuls(struct str text, uint32_t *offsets)
{
    const uint64_t never_empty = UINT64_C(1) << 63;
    size_t count = 0;
    uint32_t at = 0;
    for (; at + NUL_BLOCK <= text.size; at += NUL_BLOCK) {
        uint64_t mask = nul_mask(text.data + at);
        do {
            /* Most blocks have at most two, which are stored whether they exist or not. */
            for (int i = 0; i < 2; i++) {
                offsets[count] = at + (uint32_t)__builtin_ctzll(mask | never_empty);
                count += mask != 0;
                mask &= mask - 1;
            }
        } while (UNLIKELY(mask));
    }
    for (; at < text.size; at++)
        if (!text.data[at])
            offsets[count++] = at;
    return count;
}

#endif
