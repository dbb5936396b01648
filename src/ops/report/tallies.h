/* A profile's flame graph and call targets, added up over the inlined copies of each function. */
#ifndef OPS_REPORT_TALLIES_H
#define OPS_REPORT_TALLIES_H

#include "ops/weights/weights.h"

/*
 * Both are maps whose keys are pairs of 32-bit numbers and whose values are weights. An entry's
 * index is its identity.
 */
static inline uint32_t pair_first(uint64_t key)
{
    return (uint32_t)(key >> 32);
}

static inline uint32_t pair_second(uint64_t key)
{
    return (uint32_t)key;
}

/*
 * (parent frame or NO_INDEX, name) -> the weight of the frame and of all beneath it. A parent comes
 * before its children.
 */
MUST_USE pk_error *tally_frames(const struct weights *weights, struct u64_map *frames);

/* {0} is empty. */
struct call_tally {
    struct u64_map sites;   /* (caller, line offset or site number) */
    struct u64_map targets; /* (site, callee or NO_NAME) */
};

MUST_USE pk_error *tally_calls(const struct weights *weights, struct call_tally *calls);
void call_tally_free(struct call_tally *calls);

#endif
