/* How often runs of instructions ran and branches were taken: what all inputs come down to. */
#ifndef OPS_GEN_COUNTS_H
#define OPS_GEN_COUNTS_H

#include "base/sort.h"
#include "ops/gen/code.h"

/* A range includes the instruction at `to`. A branch may come from NOT_CODE. */
struct count {
    uint32_t owner; /* a call stack or a context */
    code_pos from, to;
    uint64_t count;
};
typedef VEC(struct count) count_list;

/* {0} is empty. */
struct counts {
    count_list ranges, branches;
};

void counts_free(struct counts *counts);

static inline size_t counts_longest(const struct counts *counts)
{
    return MAX(counts->ranges.count, counts->branches.count);
}

enum { COUNTS_GRAIN = 8192 };

/* Counts whose owners are numbered in a way of their own. {0} is empty. */
struct counts_part {
    struct counts counts;
    uint32_t *new_owners; /* NULL if they keep their numbers */
    char cache_line_gap[64];
};

/* One for each task or thread. {0} has none. */
struct counts_parts {
    struct counts_part *items;
    size_t count;
};

MUST_USE pk_error *counts_parts_new(struct counts_parts *parts, size_t count);
void counts_parts_free(struct counts_parts *parts);
/* Moves all counts of the parts to the end of *counts. */
MUST_USE pk_error *counts_gather(const pk_env *env, struct counts *counts,
                                 const struct counts_parts *parts);

/*
 * Renumbers the owners, unless that is NULL. Sorts by owner, `from` and `to`, and adds up repeats.
 */
MUST_USE pk_error *counts_settle_as(const pk_env *env, struct counts *counts,
                                    const uint32_t *new_owners);

static inline MUST_USE pk_error *counts_settle(const pk_env *env, struct counts *counts)
{
    return counts_settle_as(env, counts, NULL);
}

/* A run of a settled list. */
struct count_slice {
    const struct count *items;
    size_t count;
};

/* All from an owner's first count on. */
struct count_slice counts_from_owner(const count_list *list, uint32_t owner);
/* Takes the leading counts that have this owner. */
struct count_slice counts_take_owner(struct count_slice *rest, uint32_t owner);
struct count_slice counts_of_owner(const count_list *list, uint32_t owner);

/* The lesser of their first owners. One of them is not empty. */
static inline uint32_t counts_next_owner(struct count_slice a, struct count_slice b)
{
    return MIN(a.count ? a.items->owner : UINT32_MAX, b.count ? b.items->owner : UINT32_MAX);
}

/* From `start` up to the next step, each instruction ran this often. */
struct coverage_step {
    code_pos start;
    uint64_t count;
};

/* {0} is empty. */
struct coverage {
    VEC(struct coverage_step) steps; /* the last has count 0 */
    VEC(struct keyed) edges;
};

/* Replaces the steps by the sum of the ranges. */
MUST_USE pk_error *coverage_of(struct coverage *coverage, struct count_slice ranges);
void coverage_free(struct coverage *coverage);

#endif
