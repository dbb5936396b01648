/* From a raw profile's stacks of addresses to the sites of each function. */
#ifndef FORMATS_MEMPROF_SYMBOLIZE_H
#define FORMATS_MEMPROF_SYMBOLIZE_H

#include "formats/memprof/profiled_binary.h"
#include "model/memprof/profile.h"

/* What a listing shows beyond the profile. {0} is empty. */
struct raw_details {
    VEC(struct str) frame_names;
    VEC(const uint64_t *) histograms; /* by context */
    size_t stack_count;
};

static inline void raw_details_free(struct raw_details *details)
{
    vec_free(&details->frame_names);
    vec_free(&details->histograms);
}

/* Fills a profile that is empty. `details` may be NULL. */
MUST_USE pk_error *memprof_symbolize(const pk_env *env, const struct raw_memprof *raw,
                                     struct profiled_binary *binary, struct memprof *profile,
                                     struct raw_details *details);

#endif
