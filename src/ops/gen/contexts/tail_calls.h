/*
 * Finding the frames that tail calls left out of a stack. The sampled calls and jumps between
 * functions form a graph. If exactly one route in it leads from a stack's call to the function of
 * the next frame, its jumps are the missing frames. It follows llvm-profgen's MissingFrameInferrer.
 */
#ifndef OPS_GEN_CONTEXTS_TAIL_CALLS_H
#define OPS_GEN_CONTEXTS_TAIL_CALLS_H

#include "base/u64_map.h"
#include "ops/gen/counts/address_counts.h"

/* An instruction that led to a function. */
struct transfer {
    uint32_t key; /* of a call, the instruction; of a jump, the function that it leaves */
    code_pos instruction;
    uint32_t callee;
};
typedef VEC(struct transfer) transfers; /* sorted, without repeats */

/* {0} is empty. */
struct tail_call_graph {
    transfers calls, jumps;
    bool *is_target; /* for each function: some jump leads to it */
    uint32_t max_depth;
};

MUST_USE pk_error *tail_call_graph_build(const pk_env *env, const struct binary *binary,
                                         const pk_gen_options *options, const count_list *branches,
                                         struct tail_call_graph *graph);
void tail_call_graph_free(struct tail_call_graph *graph);

/* One thread's searches. {0} is empty. */
struct tail_calls {
    path_items found;

    const struct tail_call_graph *graph;
    struct u64_map routes;  /* function -> its routes to the present goal, and the first jump */
    struct u64_map answers; /* (call, function) -> a path of jumps */
    struct paths jumps;
};

/* Leaves in `found` the jumps that lead from a call to a function, if exactly one route does. */
MUST_USE pk_error *tail_calls_between(const struct tail_call_graph *graph, struct tail_calls *calls,
                                      code_pos call, uint32_t function);
void tail_calls_free(struct tail_calls *calls);

#endif
