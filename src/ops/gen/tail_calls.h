/* Finding the frames that tail calls left out of a stack, from the jumps that were sampled. */
#ifndef OPS_GEN_TAIL_CALLS_H
#define OPS_GEN_TAIL_CALLS_H

#include "ops/gen/gen.h"

/* Start with `gen` set. In both lists of edges, `to` is a function. */
struct tail_call_graph {
    const struct gen *gen;
    struct counts edges; /* ranges: calls, owned by themselves; branches: jumps, by function */
    bool *is_target;
};

MUST_USE pk_error *tail_call_graph_build(struct tail_call_graph *graph);
void tail_call_graph_free(struct tail_call_graph *graph);

/* One thread's searches. {0} is empty. */
struct tail_calls {
    path_items found;

    const struct tail_call_graph *graph;
    struct u64_map routes;  /* function -> its routes to the present goal, and the first jump */
    struct u64_map answers; /* (call, function) -> a path of jumps */
    struct paths jumps;
    char cache_line_gap[64];
};

/* Leaves in `found` the jumps that lead from a call to a function, if exactly one route does. */
MUST_USE pk_error *tail_calls_between(const struct tail_call_graph *graph, struct tail_calls *calls,
                                      code_pos call, uint32_t function);
void tail_calls_free(struct tail_calls *calls);

#endif
