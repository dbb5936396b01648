/* Sorting by number and by text. */
#ifndef BASE_SORT_H
#define BASE_SORT_H

#include "base/error.h"
#include "base/str.h"

struct keyed {
    uint64_t key, value;
};

/* Stable, by rising key; use ~key for falling. False when memory runs out. */
MUST_USE bool sort_keyed(struct keyed *items, size_t count);
/* The same, with room for `count` items to work in. */
void sort_with_scratch(struct keyed *items, size_t count, struct keyed *scratch);

/* For sorting fractions: the larger the number, the smaller the key. */
static inline uint64_t falling_key(double number)
{
    uint64_t bits = load_u64(&number);
    return bits >> 63 ? bits : bits ^ (UINT64_MAX >> 1);
}

/* Puts indices into `texts` in bytewise order of their texts. Stable. */
MUST_USE pk_error *sort_by_text(const pk_env *env, uint32_t *indices, size_t count,
                                const struct str *texts);

#endif
