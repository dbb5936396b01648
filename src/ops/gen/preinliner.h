/*
 * Guessing the compiler's inlining for the whole program, callers first. A context that would be
 * inlined stays; any other is merged, with all beneath it, into its function's own profile.
 */
#ifndef OPS_GEN_PREINLINER_H
#define OPS_GEN_PREINLINER_H

#include "ops/gen/contexts.h"

/* gen->profile has its names and keys. This changes the order within the groups. */
MUST_USE pk_error *preinline(struct gen *gen, const struct contexts_by_name *groups,
                             const struct thresholds *thresholds);

#endif
