/* ULEB128 numbers of unpredictable length, read without a branch for each byte. */
#ifndef FORMATS_SAMPLE_NUMBERS_H
#define FORMATS_SAMPLE_NUMBERS_H

#include "base/cursor.h"

/* Takes a number of up to five bytes from eight readable ones. Gives its size, or 0 if longer. */
static ALWAYS_INLINE size_t load_short_number(const uint8_t *at, uint64_t *value)
{
    uint64_t word = load_u64(at);
    uint64_t stops = ~word & UINT64_C(0x8080808080);
    if (UNLIKELY(!stops))
        return 0;
    word &= stops ^ (stops - 1);
    *value = (word & 0x7f) | (word >> 1 & 0x3f80) | (word >> 2 & 0x1fc000) |
             (word >> 3 & 0xfe00000) | (word >> 4 & UINT64_C(0x7f0000000));
    return ((size_t)__builtin_ctzll(stops) / 8) + 1;
}

static ALWAYS_INLINE bool cursor_has_word(const struct cursor *cursor)
{
    return cursor_left(cursor) >= sizeof(uint64_t) && !cursor->failed;
}

/* The same as cursor_uleb(). */
static ALWAYS_INLINE uint64_t cursor_number(struct cursor *cursor)
{
    uint64_t value = 0;
    size_t size =
        LIKELY(cursor_has_word(cursor)) ? load_short_number(cursor->data + cursor->pos, &value) : 0;
    cursor->pos += size;
    return LIKELY(size) ? value : cursor_uleb(cursor);
}

/* `count` is a small constant. */
static ALWAYS_INLINE void cursor_skip_numbers(struct cursor *cursor, unsigned count)
{
    uint64_t stops = LIKELY(cursor_has_word(cursor))
                         ? ~load_u64(cursor->data + cursor->pos) & UINT64_C(0x8080808080808080)
                         : 0;
#pragma GCC unroll 4
    for (unsigned i = 1; i < count; i++)
        stops &= stops - 1;
    if (LIKELY(stops))
        cursor->pos += ((size_t)__builtin_ctzll(stops) / 8) + 1;
    for (unsigned i = 0; UNLIKELY(!stops) && i < count; i++)
        cursor_uleb(cursor);
}

#endif
