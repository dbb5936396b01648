#include "base/hash.h"

#include "base/memory.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

uint64_t hash_bytes(const void *data, size_t size)
{
    return XXH3_64bits(data, size);
}

bool hash_index_grow(struct hash_index *index, size_t extra)
{
    if (saturating_add(index->count, extra) > INT32_MAX)
        return false;
    size_t capacity = power_of_two_at_least(MAX(2 * (index->count + extra), 16));
    struct hash_index grown = {.slots = NEW_ZEROED(uint64_t, capacity), .capacity = capacity};
    if (!grown.slots)
        return false;
    for (size_t i = 0; i < index->capacity; i++)
        if (index->slots[i])
            hash_index_add(&grown, index->slots[i] >> 32, (uint32_t)index->slots[i] - 1);
    free(index->slots);
    *index = grown;
    return true;
}

void hash_index_clear(struct hash_index *index)
{
    if (index->count)
        memset(index->slots, 0, index->capacity * sizeof *index->slots);
    index->count = 0;
}

void hash_index_free(struct hash_index *index)
{
    free(index->slots);
    *index = (struct hash_index){0};
}
