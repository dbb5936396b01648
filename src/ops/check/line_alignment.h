/*
 * Finding the lines of a line-based sample profile that an edit has moved.
 *
 * The problem. Such a profile has no checksum. A compiler gives the samples at offset N of a
 * function to whatever now stands N lines below the function's start. After one line is added at
 * the top, most offsets still have code, so every count is applied, each to the wrong statement.
 *
 * The idea. The profile and the binary both tell some facts about each line, here called anchors:
 * that it has code, that it has a certain discriminator, that it calls or inlines a certain
 * function. An edit moves all later lines by one distance. So each line of the profile is given the
 * distance that best explains its anchors, at a price for each change of distance from one line to
 * the next. A line is stale if its distance is not 0.
 *
 * Two builds of one source must not look edited. An optimizer drops a line here and there, which
 * the compiler still has when it applies the profile. The price keeps that from passing for a move,
 * and a line without code is stale only if most lines of its function lack code. An edit that keeps
 * every anchor in place cannot be seen.
 */
#ifndef OPS_CHECK_LINE_ALIGNMENT_H
#define OPS_CHECK_LINE_ALIGNMENT_H

#include "base/per_worker.h"
#include "base/u64_map.h"

/* What is true of a line: FEATURE_CODE, a base discriminator, or a hash of a callee's name. */
typedef uint16_t anchor_feature;
enum { FEATURE_CODE = 0, FIRST_CALLEE_FEATURE = 32 };

/* FEATURE_CODE for a discriminator that tells nothing. Flow-sensitive ones add bits above 8. */
static inline anchor_feature discriminator_feature(uint32_t discriminator)
{
    uint8_t base = (uint8_t)discriminator;
    return base < FIRST_CALLEE_FEATURE ? base : FEATURE_CODE;
}

static inline anchor_feature callee_feature(uint64_t name_key)
{
    return (anchor_feature)(FIRST_CALLEE_FEATURE +
                            (name_key % (UINT16_MAX - FIRST_CALLEE_FEATURE)));
}

/* {0} is empty. Reserve `found` for the workers that will add to it. */
struct anchors {
    PER_WORKER(struct u64_map) found;
    VEC(struct keyed) sorted; /* in a profile's, after aligning: the value marks a stale line */
};

/* Offsets that lie before the function's start, as those of line 0 do, are left out. */
MUST_USE pk_error *anchors_add(struct anchors *anchors, unsigned worker, uint32_t function,
                               uint32_t line_offset, anchor_feature feature);
void anchors_free(struct anchors *anchors);

/* Sets has_stale_lines[function] for each function that has any. */
MUST_USE pk_error *align_lines(const pk_env *env, struct anchors *profile, struct anchors *binary,
                               size_t function_count, bool *has_stale_lines);
bool line_is_stale(const struct anchors *profile, uint32_t function, uint32_t line_offset);

#endif
