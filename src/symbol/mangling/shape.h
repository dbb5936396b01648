/*
 * A shape is a 128-bit fingerprint of one node of a mangled name's syntax tree, made from the
 * shapes of its children. It stands in for the node itself, so a name is canonicalised without
 * building a tree, without allocating and without touching shared state.
 */
#ifndef SYMBOL_MANGLING_SHAPE_H
#define SYMBOL_MANGLING_SHAPE_H

#include "base/hash.h"
#include "base/memory.h"

struct shape {
    uint64_t low, high;
};

/* The shape of nothing: an absent scope, say. */
#define NO_SHAPE ((struct shape){0, 0})

static inline bool shape_equal(struct shape a, struct shape b)
{
    return a.low == b.low && a.high == b.high;
}

static inline bool shape_exists(struct shape shape)
{
    return (shape.low | shape.high) != 0;
}

/* A substitution that names a C++20 module is parsed differently, so modules set a bit of `high`.
 */
enum { CODE_SEED = 1, IDENTIFIER_SEED = 2, MODULE_BIT = 1 };

struct shape shape_of_text(const char *text, size_t length, uint64_t seed);

/* The two halves are independent hashes. */
static inline struct shape shape_append(struct shape head, struct shape child)
{
    return (struct shape){hash_pair(head.low, child.low),
                          hash_pair(head.high, child.high) & ~(uint64_t)MODULE_BIT};
}

/* A token of the grammar, such as "P" or "cl". Never equal to an identifier spelled the same. */
static inline struct shape shape_of_code(const char *code, size_t length)
{
    if (UNLIKELY(length >= sizeof(uint64_t)))
        return shape_of_text(code, length, CODE_SEED);
    uint64_t bytes = 1;
    for (size_t i = 0; i < length; i++)
        bytes = bytes << 8 | (uint8_t)code[i];
    return shape_append((struct shape){bytes, ~bytes}, NO_SHAPE);
}

static inline struct shape shape_of_identifier(const char *text, size_t length)
{
    return shape_of_text(text, length, IDENTIFIER_SEED);
}

static inline struct shape shape_as_module(struct shape shape)
{
    return (struct shape){shape.low, shape.high | MODULE_BIT};
}

static inline bool shape_is_module(struct shape shape)
{
    return shape.high & MODULE_BIT;
}

struct shape_entry {
    struct shape key;
    uint32_t value;
};

/* {0} is empty. */
struct shape_map {
    VEC(struct shape_entry) entries;
    struct hash_index index;
};

/* The key's value, valid until the next insertion, or NULL. */
static inline uint32_t *shape_map_find(const struct shape_map *map, struct shape key)
{
    uint32_t at;
    bool found = HASH_FIND(&map->index, key.low, at, shape_equal(map->entries.items[at].key, key));
    return found ? &map->entries.items[at].value : NULL;
}

/* The same, but a new key gets the value `initial`. NULL when memory runs out. */
uint32_t *shape_map_insert(struct shape_map *map, struct shape key, uint32_t initial);
void shape_map_free(struct shape_map *map);

#endif
