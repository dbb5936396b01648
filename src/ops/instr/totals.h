/*
 * The sums of a merge, which all threads add to at once.
 *
 * LLVM adds each input to one running record for each function: the first record wins a conflict,
 * and a site is cut to 255 values after each input. The result depends on the order of additions,
 * which threads cannot keep. So here a record adds up only with records of exactly its shape, and
 * no site is cut. Every addition then commutes. Each sum remembers the earliest input that it came
 * from, and combine.c resolves the conflicts by that at the end.
 *
 * A name's first sum lies in an array, at the name's id. Other sums of that name, and all values,
 * are in hash tables. One lock guards all of these for a stripe of names.
 */
#ifndef OPS_INSTR_TOTALS_H
#define OPS_INSTR_TOTALS_H

#include "model/instr/profile.h"
#include "ops/instr/origin.h"

/* The sum of one shape of one function. It fills a cache line. */
struct total {
    uint64_t hash;
    uint64_t *counters; /* and after them the bitmap */
    struct origin origin;
    uint32_t counter_count, bitmap_size, site_counts[PK_VALUE_KINDS];
    uint32_t next_of_name, first_value; /* or NO_INDEX */
    bool overflowed;
    bool repeats_a_size; /* one record listed a memory-operation size twice at a site */
};

struct total_value {
    pk_value value;
    uint64_t total; /* the name, and which of its totals */
    uint32_t next;
    uint32_t rank;     /* tells the unknown targets of one site apart */
    uint32_t position; /* in the record that brought it */
    uint32_t last_record;
};

/* Without values. It points into the total. */
static inline struct instr_record total_record(const struct total *total, name_id name)
{
    return (struct instr_record){
        .hash = total->hash,
        .counters = total->counters,
        .bitmap = total->bitmap_size ? (uint8_t *)(total->counters + total->counter_count) : NULL,
        .name = name,
        .counter_count = total->counter_count,
        .bitmap_size = total->bitmap_size,
        .site_counts = {total->site_counts[0], total->site_counts[1], total->site_counts[2]},
    };
}

static inline bool is_unknown_target(const pk_value *value)
{
    return !value->value && instr_value_is_name(value->kind);
}

/* Whether two records of one name and hash can be added without a conflict. */
static inline bool shapes_equal(const struct instr_record *a, const struct instr_record *b)
{
    /* A wider comparison would stall on fields that were just stored one by one. */
    uint32_t differing = (a->counter_count ^ b->counter_count) | (a->bitmap_size ^ b->bitmap_size);
    for (size_t kind = 0; kind < PK_VALUE_KINDS; kind++)
        differing |= a->site_counts[kind] ^ b->site_counts[kind];
    return !differing && instr_is_pseudo(a) == instr_is_pseudo(b);
}

/*
 * Adds counters of the same number, and tells whether one saturated. Pseudo counts keep the hotter.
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

struct totals;

/* For the names of this dictionary. NULL when memory runs out. */
MUST_USE struct totals *totals_new(struct dictionary *dictionary);
/* Accepts NULL. */
void totals_free(struct totals *totals);

/* ---- Adding ---- */

/* One thread's access, which holds locks: it must wait for nothing else until it is closed. */
struct adder {
    struct totals *totals;
    struct stripe *locked;
    struct arena arena;
};

/* For the names that the dictionary has now. adder_close() is needed even if this fails. */
MUST_USE pk_error *adder_open(struct adder *adder, struct totals *totals);
/* Accepts {0}. */
void adder_close(struct adder *adder);

/* Adds counters and bitmap, but no values. */
MUST_USE pk_error *adder_add_counts(struct adder *adder, const struct instr_record *record,
                                    uint64_t weight, struct origin origin);
MUST_USE pk_error *adder_mark_overflow(struct adder *adder, const struct instr_record *record);
/* Adds the values other than unknown targets. */
MUST_USE pk_error *adder_add_values(struct adder *adder, const struct instr_record *record,
                                    uint64_t weight);
/*
 * Adds the unknown targets. LLVM keeps those of one site apart, and adds an input's n-th to the
 * n-th largest so far. That does depend on order, so these must come in input order.
 */
MUST_USE pk_error *adder_add_unknown_targets(struct adder *adder, const struct instr_record *record,
                                             uint64_t weight);

/* ---- Reading, while no adder is open ---- */

/* Each name's first total, whose counters are NULL if it has none. Later names have none. */
const struct total *totals_by_name(const struct totals *totals, size_t *count);
/* The name's total after this one, or NULL. */
const struct total *totals_next(const struct totals *totals, name_id name,
                                const struct total *total);
/* What `first_value` and `next` are indices into, for this name. */
const struct total_value *totals_values(const struct totals *totals, name_id name);

#endif
