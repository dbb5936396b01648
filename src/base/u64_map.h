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

static inline uint64_t *u64_map_search(const struct u64_map *map, struct hash_probe *probe,
                                       uint64_t key)
{
    for (uint32_t i; (i = hash_probe_next(probe)) != NO_INDEX;)
        if (map->entries.items[i].key == key)
            return &map->entries.items[i].value;
    return NULL;
}

/* The key's value, valid until the next insertion, or NULL. */
static inline uint64_t *u64_map_find(const struct u64_map *map, uint64_t key)
{
    struct hash_probe probe = hash_index_probe(&map->index, hash_u64(key));
    return u64_map_search(map, &probe, key);
}

/* Makes room for so many more keys. False when memory runs out. */
static inline MUST_USE bool u64_map_reserve(struct u64_map *map, size_t extra)
{
    return hash_index_reserve(&map->index, extra) && vec_reserve(&map->entries, extra);
}

/* Like u64_map_find(), but a new key gets the value `initial`. NULL when memory runs out. */
static inline uint64_t *u64_map_insert(struct u64_map *map, uint64_t key, uint64_t initial)
{
    if (!hash_index_reserve(&map->index, 1))
        return NULL;
    struct hash_probe probe = hash_index_probe(&map->index, hash_u64(key));
    uint64_t *value = u64_map_search(map, &probe, key);
    if (value || !vec_push(&map->entries, (struct keyed){key, initial}))
        return value;
    hash_index_insert(&map->index, &probe, (uint32_t)map->entries.count - 1);
    return &map->entries.items[map->entries.count - 1].value;
}

static inline void u64_map_free(struct u64_map *map)
{
    vec_free(&map->entries);
    hash_index_free(&map->index);
}

#endif
