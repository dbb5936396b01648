/* Counting by keys of three numbers. */
#ifndef OPS_GEN_COUNTS_TALLY_H
#define OPS_GEN_COUNTS_TALLY_H

#include "base/error.h"
#include "base/hash.h"
#include "ops/gen/counts/counts.h"

struct tally_entry {
    uint32_t a, b, c;
    uint64_t count;
};

/* {0} is empty. Entries are in order of arrival. */
struct tally {
    VEC(struct tally_entry) entries;
    struct hash_index index;
};

/* The entry, valid until the next call; a new one has count 0. NULL when memory runs out. */
static ALWAYS_INLINE struct tally_entry *tally_entry(struct tally *tally, uint32_t a, uint32_t b,
                                                     uint32_t c)
{
    uint32_t at;
    return HASH_FIND_OR_PUSH(&tally->index, &tally->entries, hash_pair((uint64_t)a << 32 | b, c),
                             at,
                             tally->entries.items[at].a == a && tally->entries.items[at].b == b &&
                                 tally->entries.items[at].c == c,
                             (struct tally_entry){a, b, c, 0})
               ? &tally->entries.items[at]
               : NULL;
}

static ALWAYS_INLINE MUST_USE pk_error *tally_add(struct tally *tally, uint32_t a, uint32_t b,
                                                  uint32_t c, uint64_t count)
{
    struct tally_entry *entry = tally_entry(tally, a, b, c);
    TRY_ALLOC(entry);
    entry->count = saturating_add(entry->count, count);
    return NULL;
}

static inline void tally_free(struct tally *tally)
{
    vec_free(&tally->entries);
    hash_index_free(&tally->index);
}

/* Appends the entries as (owner, from, to), and frees them. */
static inline MUST_USE pk_error *tally_move(struct tally *from, count_list *to)
{
    TRY_ALLOC(vec_reserve(to, from->entries.count));
    for (size_t i = 0; i < from->entries.count; i++) {
        struct tally_entry entry = from->entries.items[i];
        to->items[to->count++] = (struct count){entry.a, entry.b, entry.c, entry.count};
    }
    tally_free(from);
    return NULL;
}

#endif
