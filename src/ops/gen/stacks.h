/* Bringing the call stacks of all inputs into one numbering. */
#ifndef OPS_GEN_STACKS_H
#define OPS_GEN_STACKS_H

#include "ops/gen/gen.h"

/* Moves the stacks of each part into *all, and sets the part's new owners. */
MUST_USE pk_error *stacks_pool(const pk_env *env, struct paths *all, struct paths *stacks,
                               const struct counts_parts *parts);

/* Sorts gen->stacks, shortened if the binary has probes, and settles gen->by_stack. */
MUST_USE pk_error *stacks_settle(struct gen *gen);

#endif
