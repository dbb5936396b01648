/* How often runs of instructions ran and branches were taken: what all inputs come down to. */
#ifndef OPS_GEN_COUNTS_COUNTS_H
#define OPS_GEN_COUNTS_COUNTS_H

#include "base/sort.h"
#include "ops/gen/binary/code.h"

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
struct counts_chunk {
    struct counts counts;
    uint32_t *new_owners; /* NULL if they keep their numbers */
};

/* One for each task or thread. {0} has none. */
struct counts_chunks {
    struct counts_chunk *items;
    size_t count;
};

MUST_USE pk_error *counts_chunks_new(struct counts_chunks *chunks, size_t count);
void counts_chunks_free(struct counts_chunks *chunks);
/* Moves all counts of the chunks to the end of *counts. */
MUST_USE pk_error *counts_gather(const pk_env *env, struct counts *counts,
                                 const struct counts_chunks *chunks);
/* The same for one set of counts that keep their owners. */
MUST_USE pk_error *counts_append(const pk_env *env, struct counts *counts, struct counts *added);

/*
 * Renumbers the owners, unless that is NULL. Sorts by owner, `from` and `to`, and adds up repeats.
 */
MUST_USE pk_error *counts_sort_and_sum_as(const pk_env *env, struct counts *counts,
                                          const uint32_t *new_owners);

static inline MUST_USE pk_error *counts_sort_and_sum(const pk_env *env, struct counts *counts)
{
    return counts_sort_and_sum_as(env, counts, NULL);
}

/* Appends what it finds among the items from `begin` to `end`. */
typedef pk_error *counts_finder(void *context, size_t begin, size_t end, struct counts *found);
/* Runs a finder over so many items on all cores, adds all to *counts, and sorts and sums that. */
MUST_USE pk_error *counts_find(const pk_env *env, size_t count, size_t grain, counts_finder *find,
                               void *context, struct counts *counts);

/* A stretch of a sorted list. */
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
struct run_step {
    code_pos start;
    uint64_t count;
};

/* How often each instruction ran. {0} is empty. */
struct run_counts {
    VEC(struct run_step) steps; /* the last has count 0 */
    VEC(struct keyed) edges;
};

/* Replaces the steps by the sum of the ranges. */
MUST_USE pk_error *run_counts_of(struct run_counts *runs, struct count_slice ranges);
void run_counts_free(struct run_counts *runs);

#endif
