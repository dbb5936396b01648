#include "symbol/mangling/shape.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

enum { CODE_SEED = 1, IDENTIFIER_SEED = 2, MODULE_MARK = 1 };

static struct shape from_hash(XXH128_hash_t hash)
{
    return (struct shape){hash.low64, hash.high64 & ~(uint64_t)MODULE_MARK};
}

struct shape shape_of_code(const char *code, size_t length)
{
    return from_hash(XXH3_128bits_withSeed(code, length, CODE_SEED));
}

struct shape shape_of_identifier(const char *text, size_t length)
{
    return from_hash(XXH3_128bits_withSeed(text, length, IDENTIFIER_SEED));
}

struct shape shape_append(struct shape head, struct shape child)
{
    const uint64_t words[] = {head.low, head.high, child.low, child.high};
    return from_hash(XXH3_128bits(words, sizeof words));
}

struct shape shape_as_module(struct shape shape)
{
    shape.high |= MODULE_MARK;
    return shape;
}

bool shape_is_module(struct shape shape)
{
    return shape.high & MODULE_MARK;
}

uint32_t *shape_map_find(const struct shape_map *map, struct shape key)
{
    uint32_t at;
    bool found = HASH_FIND(&map->index, key.low, at, shape_equal(map->entries.items[at].key, key));
    return found ? &map->entries.items[at].value : NULL;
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
