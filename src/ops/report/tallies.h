/* A profile's flame graph and call targets, added up over the inlined copies of each function. */
#ifndef OPS_REPORT_TALLIES_H
#define OPS_REPORT_TALLIES_H

#include "base/u64_map.h"
#include "ops/report/leaders.h"
#include "ops/weights/weights.h"

/*
 * Both fill empty leaders and sort them. An indirect call is one at a site with several targets.
 * A frame's weight includes all beneath it, and its parent
 * comes before it.
 */
MUST_USE pk_error *tally_frames(const pk_env *env, const struct weights *weights,
                                struct leaders *frames);
MUST_USE pk_error *tally_calls(const pk_env *env, const struct weights *weights,
                               struct leaders *calls, struct leaders *indirect_calls);

/* For those two: the index of a pair's entry, which is new if that is the count before the call. */
static inline MUST_USE pk_error *number_pair(struct u64_map *map, uint32_t first, uint32_t second,
                                             uint32_t *index)
{
    const uint64_t *number =
        u64_map_insert(map, (uint64_t)first << 32 | second, map->entries.count);
    TRY_ALLOC(number);
    *index = (uint32_t)*number;
    return NULL;
}

#endif
