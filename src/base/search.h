/* Binary search in an array of structs that is sorted by one unsigned field. */
#ifndef BASE_SEARCH_H
#define BASE_SEARCH_H

#include "base/common.h"

static ALWAYS_INLINE size_t count_up_to(const void *items, size_t count, size_t item_size,
                                        size_t key_offset, size_t key_size, uint64_t limit)
{
    size_t low = 0;
    while (count) {
        size_t half = count / 2;
        uint64_t key = 0;
        memcpy(&key, (const char *)items + ((low + half) * item_size) + key_offset, key_size);
        low += key <= limit ? count - half : 0;
        count = half;
    }
    return low;
}

/* How many items have a field of at most `limit`: the index of the first one above it. */
#define COUNT_UP_TO(items, count, field, limit)                                                    \
    count_up_to(items, count, sizeof *(items), offsetof(__typeof__(*(items)), field),              \
                sizeof((items)->field), limit)

#endif
