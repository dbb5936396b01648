/*
 * Running a sample's branches backwards from its call stack, to learn the stack at each of them:
 * undoing a call pops a frame, and undoing a return pushes one. It follows llvm-profgen's
 * VirtualUnwinder.
 */
#ifndef OPS_GEN_INPUT_UNWIND_H
#define OPS_GEN_INPUT_UNWIND_H

#include "base/u64_map.h"
#include "ops/gen/counts/address_counts.h"
#include "ops/gen/counts/tally.h"

struct code_branch {
    code_pos from, to;
};

/* {0} is empty. */
struct stack_tallies {
    struct tally ranges, branches; /* (stack, from, to) */
    struct paths stacks;
};

/* One thread's current sample, and what it has seen of others. {0} is empty. */
struct unwinder {
    VEC(struct code_branch) trace; /* newest first */
    path_items frames;             /* innermost first */
    uint64_t inside_leaves, truncated_stacks, impossible_ranges;
    struct u64_map bad_returns;
};

/* Turns return addresses in `frames` into calls. *is_usable tells whether they can be trusted. */
MUST_USE pk_error *unwind_check_stack(const struct binary *binary, struct unwinder *unwinder,
                                      bool *is_usable);
/* Counts the trace under the stack that each of its branches had. */
MUST_USE pk_error *unwind_trace(const struct code *code, struct unwinder *unwinder,
                                uint64_t samples, uint64_t count, struct stack_tallies *to);

#endif
