/*
 * One thread's share of a merge. Records add up only with records of exactly their shape, and no
 * site is cut, so the order of additions does not matter. Conflicts are settled at the end.
 */
#ifndef OPS_INSTR_TOTALS_H
#define OPS_INSTR_TOTALS_H

#include "model/instr/profile.h"

/* Which inputs a sum came from. */
struct origin {
    uint64_t first; /* the first input's number, then the record's position in it */
    uint32_t last_input;
    uint32_t records; /* saturating */
};

#define NO_ORIGIN ((struct origin){.first = UINT64_MAX})

static inline struct origin origin_of(uint32_t input, uint32_t position)
{
    return (struct origin){(uint64_t)input << 32 | position, input, 1};
}

static inline uint32_t origin_first_input(struct origin origin)
{
    return (uint32_t)(origin.first >> 32);
}

static inline void origin_combine(struct origin *origin, struct origin other)
{
    origin->first = MIN(origin->first, other.first);
    origin->last_input = MAX(origin->last_input, other.last_input);
    origin->records = (uint32_t)MIN((uint64_t)origin->records + other.records, UINT32_MAX);
}

struct total {
    struct instr_record record; /* without values */
    struct origin origin;
    uint32_t next_of_name, first_value;
    bool overflowed;
    bool repeats_a_size; /* one record listed a memory-operation size twice at a site */
};

struct total_value {
    pk_value value;
    uint32_t total, next;
    uint32_t rank;     /* tells the unknown targets of one site apart */
    uint32_t position; /* in the record that brought it */
    uint32_t last_record;
};

/* {0} is empty. */
struct totals {
    VEC(uint32_t) first_of_name;
    VEC(struct total) entries;
    struct hash_index later_of_name;
    VEC(struct total_value) values;
    struct hash_index value_index;
    uint32_t records_with_values;
    struct arena arena;
};

static inline bool is_unknown_target(const pk_value *value)
{
    return !value->value && instr_value_is_name(value->kind);
}

/* Whether two records of one name and hash can be added without a conflict. */
static inline bool shapes_equal(const struct instr_record *a, const struct instr_record *b)
{
    return a->counter_count == b->counter_count && a->bitmap_size == b->bitmap_size &&
           memcmp(a->site_counts, b->site_counts, sizeof a->site_counts) == 0 &&
           instr_is_pseudo(a) == instr_is_pseudo(b);
}

/* Adds counters of the same number, and tells whether one saturated. Pseudo counts keep the hotter.
 */
static inline bool counters_add(uint64_t *sums, const struct instr_record *record, uint64_t weight)
{
    const uint64_t *counters = record->counters;
    size_t count = record->counter_count;
    bool overflowed = false;
    if (UNLIKELY(instr_is_pseudo(record))) {
        for (size_t i = 0; i < count; i++)
            sums[i] = MAX(sums[i], counters[i]);
        return false;
    }
    for (size_t i = 0; i < count; i++) {
        uint64_t sum = saturating_add(sums[i], saturating_mul(counters[i], weight));
        overflowed |= sum > PK_INSTR_MAX_COUNT;
        sums[i] = MIN(sum, PK_INSTR_MAX_COUNT);
    }
    return overflowed;
}

/* Adds counters and bitmap, but no values. */
MUST_USE pk_error *totals_add_counts(struct totals *totals, const struct instr_record *record,
                                     uint64_t weight, struct origin origin);
MUST_USE pk_error *totals_mark_overflow(struct totals *totals, const struct instr_record *record);
/* Adds the values other than unknown targets. */
MUST_USE pk_error *totals_add_values(struct totals *totals, const struct instr_record *record,
                                     uint64_t weight);
/*
 * Adds the unknown targets. LLVM keeps those of one site apart, and adds an input's n-th to the
 * n-th largest so far. That does depend on order, so these go to one `totals` in input order.
 */
MUST_USE pk_error *totals_add_unknown_targets(struct totals *totals,
                                              const struct instr_record *record, uint64_t weight);
/* Makes room for so many more functions at once, which saves copying. */
MUST_USE pk_error *totals_expect(struct totals *totals, size_t count);
void totals_free(struct totals *totals);

#endif
