#include "symbol/mangling/shape.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

struct shape shape_of_text(const char *text, size_t length, uint64_t seed)
{
    XXH128_hash_t hash = XXH3_128bits_withSeed(text, length, seed);
    return (struct shape){hash.low64, hash.high64 & ~(uint64_t)MODULE_BIT};
}

uint32_t *shape_map_insert(struct shape_map *map, struct shape key, uint32_t initial)
{
    uint32_t at;
    if (!HASH_FIND_OR_PUSH(&map->index, &map->entries, key.low, at,
                           shape_equal(map->entries.items[at].key, key),
                           (struct shape_entry){key, initial}))
        return NULL;
    return &map->entries.items[at].value;
}

void shape_map_free(struct shape_map *map)
{
    vec_free(&map->entries);
    hash_index_free(&map->index);
}
