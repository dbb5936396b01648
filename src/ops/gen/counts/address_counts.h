/* What all inputs come to for one binary, before anything is known of lines or probes. */
#ifndef OPS_GEN_COUNTS_ADDRESS_COUNTS_H
#define OPS_GEN_COUNTS_ADDRESS_COUNTS_H

#include "base/names.h"
#include "model/sample/context_tree.h"
#include "ops/gen/binary/binary.h"
#include "ops/gen/counts/counts.h"
#include "ops/gen/counts/paths.h"

/* A stack's items are call instructions, outermost first, and these two. */
#define OUTSIDE_FRAME NOT_CODE
#define UNKNOWN_CALL UINT32_MAX

struct vtable_use {
    code_pos load;
    name_id vtable;
    uint64_t count;
};

/* Without contexts, everything belongs to the empty stack. */
struct address_counts {
    struct paths stacks; /* in depth-first order, once all inputs are read */
    struct counts by_stack;
    /* At first only what an unsymbolized profile has under contexts of its own. */
    struct context_tree tree;
    struct counts by_context;
    VEC(context_id) given_contexts;
    VEC(struct vtable_use) vtable_uses; /* by instruction */
};

static inline void address_counts_free(struct address_counts *counts)
{
    paths_free(&counts->stacks);
    counts_free(&counts->by_stack);
    context_tree_free(&counts->tree);
    counts_free(&counts->by_context);
    free(counts->given_contexts.items);
    free(counts->vtable_uses.items);
}

#endif
