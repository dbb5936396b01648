/* Finding the frames that tail calls left out of a stack, from the jumps that were sampled. */
#ifndef OPS_GEN_TAIL_CALLS_H
#define OPS_GEN_TAIL_CALLS_H

#include "ops/gen/gen.h"

/* Start with `gen` set. In both lists, `to` is a function. */
struct tail_calls {
    const struct gen *gen;
    struct counts
        edges; /* ranges: calls, owned by themselves; branches: jumps, by their function */
    struct u64_map routes;  /* function -> its routes to the present goal, and the first jump */
    struct u64_map answers; /* (call, function) -> a path of jumps */
    struct paths jumps;
    bool *is_visiting, *is_target;
};

MUST_USE pk_error *tail_calls_start(struct tail_calls *calls);
/* Gives the jumps that lead from a call to a function, if exactly one route does. */
MUST_USE pk_error *tail_calls_between(struct tail_calls *calls, code_pos call, uint32_t function,
                                      path_items *jumps);
void tail_calls_free(struct tail_calls *calls);

#endif
