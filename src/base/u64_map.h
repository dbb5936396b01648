/* A map from 64-bit keys to 64-bit values that keeps the order of insertion. */
#ifndef BASE_U64_MAP_H
#define BASE_U64_MAP_H

#include "base/hash.h"
#include "base/memory.h"
#include "base/sort.h"

/* {0} is empty. */
struct u64_map {
    VEC(struct keyed) entries;
    struct hash_index index;
};

/* The key's value, valid until the next insertion, or NULL. */
static inline uint64_t *u64_map_find(const struct u64_map *map, uint64_t key)
{
    uint32_t at;
    return HASH_FIND(&map->index, hash_u64(key), at, map->entries.items[at].key == key)
               ? &map->entries.items[at].value
               : NULL;
}

/* Makes room for so many more keys. False when memory runs out. */
static inline MUST_USE bool u64_map_reserve(struct u64_map *map, size_t extra)
{
    return hash_index_reserve(&map->index, extra) && vec_reserve(&map->entries, extra);
}

/* Like u64_map_find(), but a new key gets the value `initial`. NULL when memory runs out. */
static inline uint64_t *u64_map_insert(struct u64_map *map, uint64_t key, uint64_t initial)
{
    uint32_t at;
    return HASH_FIND_OR_PUSH(&map->index, &map->entries, hash_u64(key), at,
                             map->entries.items[at].key == key, (struct keyed){key, initial})
               ? &map->entries.items[at].value
               : NULL;
}

static inline void u64_map_free(struct u64_map *map)
{
    vec_free(&map->entries);
    hash_index_free(&map->index);
}

#endif
