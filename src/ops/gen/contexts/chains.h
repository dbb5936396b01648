/* From call stacks to calling contexts. Each task has chains and a tree of its own. */
#ifndef OPS_GEN_CONTEXTS_CHAINS_H
#define OPS_GEN_CONTEXTS_CHAINS_H

#include "ops/gen/contexts/contexts.h"
#include "ops/gen/counts/tally.h"

/* What was last worked out for a chain and a scope beneath it. */
struct recent_scope {
    const struct inline_scope *scope;
    path_id outer, inner;
    context_id context; /* or ROOT_CONTEXT if it was not asked for */
};

enum { RECENT_SCOPES = 1024 };

/*
 * A chain is a path of frames, each a function and the place where it calls the next. It is longer
 * than its stack by the inlined calls. Start with the first three fields set and the tree started.
 */
struct chains {
    struct contexts *contexts;
    void *context;
    unsigned worker;
    struct context_tree tree;
    struct paths paths;
    struct tally frames; /* (name, line, discriminator) */
    VEC(struct chain_memo) memos;
    VEC(uint32_t) pending;
    VEC(struct stack_chain) ancestry; /* the last stack that was asked for, and its prefixes */
    struct recent_scope recent[RECENT_SCOPES];
};

/* Appends the calls from a function down to a scope that is inlined into it. */
MUST_USE pk_error *chain_enter(struct chains *chains, path_id *chain,
                               const struct inline_scope *scopes, uint32_t scope);
MUST_USE pk_error *chain_call(struct chains *chains, path_id *chain, name_id caller,
                              sample_loc site);
/* The context of a scope whose function a chain calls, within the limits on recursion and depth. */
MUST_USE pk_error *chain_context(struct chains *chains, path_id chain,
                                 const struct inline_scope *scopes, uint32_t scope,
                                 context_id *context);
/* Appends the last frame of a stack to the chain of the rest. */
typedef pk_error *frame_appender(struct chains *chains, path_id stack, path_id *chain);
/* Quickest when asked in rising order. */
MUST_USE pk_error *chain_of_stack(struct chains *chains, path_id stack, frame_appender *append,
                                  path_id *chain);
void chains_free(struct chains *chains);

/* Files some sorted counts of by_stack in *filed, under the contexts of chains->tree. */
typedef pk_error *counts_filer(struct chains *chains, struct count_slice ranges,
                               struct count_slice branches, struct counts *filed);

/*
 * Moves by_stack to by_context, sorted, on all cores. The filer finds
 * `context` in the chains.
 */
MUST_USE pk_error *file_by_context(struct contexts *contexts, counts_filer *file, void *context);

#endif
