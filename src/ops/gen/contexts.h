/* Context-sensitive profiles: from counts by call stack to samples on the tree of contexts. */
#ifndef OPS_GEN_CONTEXTS_H
#define OPS_GEN_CONTEXTS_H

#include "ops/gen/gen.h"
#include "ops/gen/tally.h"

/* What was last worked out for a chain and a scope beneath it. */
struct recent_scope {
    const struct inline_scope *scope;
    path_id outer, inner;
    context_id context; /* or ROOT_CONTEXT if it was not asked for */
};

enum { RECENT_SCOPES = 1024 };

/*
 * A chain is a path of frames, each a function and the place where it calls the next. It is longer
 * than its stack by the inlined calls. Start with `gen` set.
 */
struct chains {
    struct gen *gen;
    struct paths paths;
    struct tally frames; /* (name, line, discriminator) */
    VEC(struct chain_memo) memos;
    VEC(uint32_t) pending;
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
void chains_free(struct chains *chains);

/* Gives the context samples, if it has none. *samples is valid until the next call. */
MUST_USE pk_error *context_touch(struct gen *gen, context_id context,
                                 struct context_samples **samples);
/* Adds records that are in any order, and leaves them sorted. */
MUST_USE pk_error *context_add_records(struct sample_work *work, struct context_samples *samples,
                                       sample_records *records);
/* Makes gen->samples as long as the tree. */
MUST_USE pk_error *context_cover_tree(struct gen *gen);

/* context_lines.c: moves gen->by_stack to gen->by_context, and then fills the samples. */
MUST_USE pk_error *contexts_resolve_lines(struct gen *gen);
MUST_USE pk_error *contexts_fill_lines(struct gen *gen);

/* context_probes.c: shortens the stacks of gen->by_stack, and then fills the samples. */
MUST_USE pk_error *contexts_shorten_stacks(struct gen *gen);
MUST_USE pk_error *contexts_fill_probes(struct gen *gen);

/* contexts.c: takes over the contexts of a profile. */
MUST_USE pk_error *contexts_import(struct gen *gen, const pk_sample_profile *profile);

/* Raises each line to the sum of its calls, which a trace that starts at a call leaves it below. */
void raise_lines_to_calls(pk_sample_node *node);
/* Makes each total the sum of the lines beneath it. */
void total_from_lines(pk_sample_node *node);

#endif
