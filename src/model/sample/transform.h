/*
 * Changes of shape. Each takes a normalized profile and leaves it normalized, with
 * overflows and conflicts in the functions' flags. After an error it can only be freed.
 */
#ifndef MODEL_SAMPLE_TRANSFORM_H
#define MODEL_SAMPLE_TRANSFORM_H

#include "model/sample/normalize.h"
#include "model/sample/usage.h"

struct sample_trimming {
    uint64_t threshold; /* a context with a smaller total is cold */
    bool merge;         /* cold contexts add up under their last `frames` frames, at least 1 */
    bool trim;          /* they go if they are still cold; without `merge` they always go */
    bool base_only;     /* without `merge`: only contexts of one frame can be cold */
    uint32_t frames;
};

/* In a profile without contexts, trimming drops the cold functions. */
MUST_USE pk_error *sample_trim_cold_contexts(const pk_env *env, pk_sample_profile *profile,
                                             struct sample_trimming trimming);

/* Contexts become inlinees of their callers; those whose caller has no samples become functions. */
MUST_USE pk_error *sample_nest(const pk_env *env, pk_sample_profile *profile, bool copy_to_base);

/* Adds up each function's contexts or, if there are none, turns inlinees into calls. */
MUST_USE pk_error *sample_flatten(const pk_env *env, pk_sample_profile *profile);

/* Keeps the functions whose name or context passes the two filters of name_filter.h. */
MUST_USE pk_error *sample_filter(const pk_env *env, pk_sample_profile *profile, const char *keep,
                                 const char *drop);

#endif
