/* Hashes, and the index behind the hash tables in memory. */
#ifndef BASE_HASH_H
#define BASE_HASH_H

#include "base/memory.h"

uint64_t hash_bytes(const void *data, size_t size);

static inline uint64_t hash_pair(uint64_t a, uint64_t b)
{
    uint128 product = (uint128)(a ^ UINT64_C(0x2d358dccaa6c78a5)) * UINT64_C(0x9e3779b97f4a7c15);
    product =
        (uint128)((uint64_t)product ^ (uint64_t)(product >> 64) ^ b) * UINT64_C(0x8bb84b93962eacc9);
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

static inline uint64_t hash_u64(uint64_t value)
{
    return hash_pair(value, 0);
}

#define NO_INDEX UINT32_MAX

/*
 * Finds items in an array of the caller's by a hash whose low 32 bits are well mixed. It holds no
 * keys, so the caller compares each candidate: see HASH_FIND. {0} is empty.
 */
struct hash_index {
    uint64_t *slots; /* hash << 32 | (item + 1), or 0 */
    size_t count, capacity;
};

struct hash_probe {
    const uint64_t *slots;
    size_t mask, slot;
    uint32_t hash;
};

MUST_USE bool hash_index_grow(struct hash_index *index, size_t extra);
void hash_index_clear(struct hash_index *index);
void hash_index_free(struct hash_index *index);

static inline MUST_USE bool hash_index_reserve(struct hash_index *index, size_t extra)
{
    return LIKELY(2 * (index->count + extra) <= index->capacity) || hash_index_grow(index, extra);
}

static inline struct hash_probe hash_index_probe(const struct hash_index *index, uint64_t hash)
{
    size_t mask = index->capacity - 1;
    return (struct hash_probe){index->slots, mask, (uint32_t)hash & mask, (uint32_t)hash};
}

/* GCC drops a call that does nothing but prefetch, unless it is inlined first. */
static ALWAYS_INLINE void hash_index_prefetch(const struct hash_index *index, uint64_t hash)
{
    if (index->slots)
        __builtin_prefetch(index->slots + ((uint32_t)hash & (index->capacity - 1)));
}

static inline uint32_t hash_probe_next(struct hash_probe *probe)
{
    if (UNLIKELY(!probe->slots))
        return NO_INDEX;
    for (uint64_t entry; (entry = probe->slots[probe->slot]) != 0;) {
        probe->slot = (probe->slot + 1) & probe->mask;
        if (entry >> 32 == probe->hash)
            return (uint32_t)entry - 1;
    }
    return NO_INDEX;
}

/* The probe was started after hash_index_reserve() and has run to NO_INDEX. */
static inline void hash_index_insert(struct hash_index *index, const struct hash_probe *probe,
                                     uint32_t item)
{
    index->slots[probe->slot] = (uint64_t)probe->hash << 32 | (item + 1);
    index->count++;
}

/* Inserts without looking for an equal item, after hash_index_reserve(). */
static inline void hash_index_add(struct hash_index *index, uint64_t hash, uint32_t item)
{
    struct hash_probe probe = hash_index_probe(index, hash);
    while (index->slots[probe.slot])
        probe.slot = (probe.slot + 1) & probe.mask;
    hash_index_insert(index, &probe, item);
}

/*
 * Sets the uint32_t `at` to the item for which `matches`, an expression in `at`, is true, or to
 * NO_INDEX. Gives whether there is one.
 *
 *     if (HASH_FIND(&index, hash_u64(key), at, items[at].key == key))
 */
#define HASH_FIND(index, hash, at, matches)                                                        \
    ({                                                                                             \
        struct hash_probe find_probe = hash_index_probe(index, hash);                              \
        HASH_SEARCH(&find_probe, at, matches);                                                     \
    })

/*
 * The same over the items of a VEC. Only if none matches, it evaluates the last argument, pushes
 * that and indexes it, so `at` is the old count. False, with no change, when memory runs out.
 *
 *     TRY_ALLOC(HASH_FIND_OR_PUSH(&index, &vec, hash, at, vec.items[at].key == key, new_item));
 */
#define HASH_FIND_OR_PUSH(index, vec, hash, at, matches, ...)                                      \
    (hash_index_reserve(index, 1) && ({                                                            \
         struct hash_probe push_probe = hash_index_probe(index, hash);                             \
         HASH_SEARCH(&push_probe, at, matches) ||                                                  \
             ((vec)->count < NO_INDEX - 1 && vec_push(vec, __VA_ARGS__) &&                         \
              (hash_index_insert(index, &push_probe, (at) = (uint32_t)(vec)->count - 1), true));   \
     }))

/* The step that both share, for a caller that keeps the probe for hash_index_insert(). */
#define HASH_SEARCH(probe, at, matches)                                                            \
    ({                                                                                             \
        while (((at) = hash_probe_next(probe)) != NO_INDEX && !(matches))                          \
            ;                                                                                      \
        (at) != NO_INDEX;                                                                          \
    })

#endif
