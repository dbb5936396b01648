/* Finding the ends of many short strings or lines at once, without a mispredicted branch for each.
 */
#ifndef BASE_FIND_BYTES_H
#define BASE_FIND_BYTES_H

#include "base/str.h"

#ifdef __SSE2__
#include <emmintrin.h>
#endif

enum { MASK_BLOCK = 64, FIND_BYTES_STEP = 2 << 10 };

typedef uint32_t found_offsets[FIND_BYTES_STEP + 2];

/* Bit i says whether byte i of the block is `byte`. */
static inline uint64_t byte_mask_portable(const char *block, char byte)
{
    const uint64_t low_bits = UINT64_C(0x7f7f7f7f7f7f7f7f);
    uint64_t mask = 0;
    for (unsigned i = 0; i < MASK_BLOCK; i += 8) {
        uint64_t word = load_u64(block + i) ^ ((uint8_t)byte * UINT64_C(0x0101010101010101));
        uint64_t top_bits = ~(((word & low_bits) + low_bits) | word | low_bits);
        mask |= (top_bits * UINT64_C(0x0002040810204081) >> 56) << i;
    }
    return mask;
}

/* SSE2 is part of every x86-64, so there is nothing to choose at run time. */
static inline uint64_t byte_mask(const char *block, char byte)
{
#ifdef __SSE2__
    uint64_t mask = 0;
#pragma GCC unroll 4
    for (unsigned i = 0; i < MASK_BLOCK; i += 16) {
        __m128i bytes = _mm_loadu_si128((const void *)(block + i));
        mask |= (uint64_t)_mm_movemask_epi8(_mm_cmpeq_epi8(bytes, _mm_set1_epi8(byte))) << i;
    }
    return mask;
#else
    return byte_mask_portable(block, byte);
#endif
}

/* Stores where the byte occurs in the first FIND_BYTES_STEP bytes, and returns how often. */
static inline size_t find_bytes(struct str text, char byte, found_offsets offsets)
{
    text.size = MIN(text.size, FIND_BYTES_STEP);
    const uint64_t never_empty = UINT64_C(1) << 63;
    size_t count = 0;
    uint32_t at = 0;
    for (; at + MASK_BLOCK <= text.size; at += MASK_BLOCK) {
        uint64_t mask = byte_mask(text.data + at, byte);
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
        if (text.data[at] == byte)
            offsets[count++] = at;
    return count;
}

#endif
