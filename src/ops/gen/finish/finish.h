/* The last steps, from symbolized samples to the profile that is written. */
#ifndef OPS_GEN_FINISH_FINISH_H
#define OPS_GEN_FINISH_FINISH_H

#include "ops/gen/contexts/contexts.h"

/* Normalizes functions that have the pool's names, unless that is NULL, and trims them. */
MUST_USE pk_error *finish_functions(const pk_env *env, const pk_gen_options *options,
                                    struct name_pool *names, pk_sample_profile *profile);
/* Pre-inlines, merges, trims and nests the contexts, and moves them into their profile. */
MUST_USE pk_error *finish_contexts(struct contexts *contexts);
/* After either: drops what fits no one function, and finds the density. */
MUST_USE pk_error *finish_profile(const pk_env *env, const pk_gen_options *options,
                                  pk_sample_profile *profile, double *density);

#endif
