/*
 * Reading binary data with a sticky failure. After a short read, pos stays at the fault and all
 * reads give 0: read a whole header, then test `failed` before a value sizes a loop or an array.
 */
#ifndef BASE_CURSOR_H
#define BASE_CURSOR_H

#include "base/str.h"

struct cursor {
    const uint8_t *data;
    size_t size, pos;
    bool big_endian, failed;
};

static inline struct cursor cursor_over(const void *data, size_t size)
{
    return (struct cursor){.data = data, .size = size};
}

static inline size_t cursor_left(const struct cursor *cursor)
{
    return cursor->size - cursor->pos;
}

/* Fails the cursor unless `count` items of at least this size can follow. */
static ALWAYS_INLINE bool cursor_has(struct cursor *cursor, uint64_t count, size_t item_size)
{
    if (UNLIKELY(saturating_mul(count, item_size) > cursor_left(cursor)))
        cursor->failed = true;
    return !cursor->failed;
}

/* Steps over an array and gives its start, or NULL on failure. */
static ALWAYS_INLINE const uint8_t *cursor_take(struct cursor *cursor, uint64_t count,
                                                size_t item_size)
{
    if (!cursor_has(cursor, count, item_size) || !cursor->data)
        return NULL;
    const uint8_t *start = cursor->data + cursor->pos;
    cursor->pos += count * item_size;
    return start;
}

static ALWAYS_INLINE struct str cursor_str(struct cursor *cursor, uint64_t size)
{
    const uint8_t *start = cursor_take(cursor, size, 1);
    return start ? (struct str){(const char *)start, size} : STR("");
}

static inline void cursor_seek(struct cursor *cursor, uint64_t pos)
{
    if (pos > cursor->size)
        cursor->failed = true;
    else if (!cursor->failed)
        cursor->pos = pos;
}

static inline uint8_t cursor_u8(struct cursor *cursor)
{
    const uint8_t *at = cursor_take(cursor, 1, 1);
    return at ? *at : 0;
}

#define DEFINE_CURSOR_READ(bits)                                                                   \
    static ALWAYS_INLINE uint##bits##_t cursor_u##bits(struct cursor *cursor)                      \
    {                                                                                              \
        const uint8_t *at = cursor_take(cursor, 1, (bits) / 8);                                    \
        uint##bits##_t value = at ? load_u##bits(at) : 0;                                          \
        return cursor->big_endian ? __builtin_bswap##bits(value) : value;                          \
    }
DEFINE_CURSOR_READ(16)
DEFINE_CURSOR_READ(32)
DEFINE_CURSOR_READ(64)

/* Also fails on a number of more than 64 bits. */
static ALWAYS_INLINE uint64_t cursor_uleb(struct cursor *cursor)
{
    uint64_t value = 0;
    size_t pos = cursor->pos;
    for (unsigned shift = 0; LIKELY(pos < cursor->size && !cursor->failed); shift += 7) {
        uint8_t byte = cursor->data[pos++];
        if (UNLIKELY(shift == 63 && byte > 1))
            break;
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (LIKELY(byte < 0x80)) {
            cursor->pos = pos;
            return value;
        }
    }
    cursor->failed = true;
    return 0;
}

static inline int64_t cursor_sleb(struct cursor *cursor)
{
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        uint8_t byte = cursor_u8(cursor);
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return (int64_t)(byte & 0x40 && shift < 57 ? value | UINT64_MAX << (shift + 7) : value);
    }
    cursor->failed = true;
    return 0;
}

/* A NUL-terminated string, without the NUL. */
static inline struct str cursor_c_string(struct cursor *cursor)
{
    size_t left = cursor_left(cursor);
    size_t size = left ? strnlen((const char *)cursor->data + cursor->pos, left) : 0;
    struct str text = cursor_str(cursor, size + 1);
    return str_before(text, text.size ? size : 0);
}

#endif
