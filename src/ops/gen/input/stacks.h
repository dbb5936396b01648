/* Bringing the call stacks of all inputs into one numbering. */
#ifndef OPS_GEN_INPUT_STACKS_H
#define OPS_GEN_INPUT_STACKS_H

#include "ops/gen/input/counting.h"

/* Moves the stacks of each chunk into *all, and sets the chunk's new owners. */
MUST_USE pk_error *stacks_pool(const pk_env *env, struct paths *all, struct paths *stacks,
                               const struct counts_chunks *chunks);

/* Sorts the stacks, shortened if the binary has probes, and sorts and sums their counts. */
MUST_USE pk_error *stacks_normalize(const struct counting *counting);

#endif
