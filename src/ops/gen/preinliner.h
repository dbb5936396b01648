/*
 * Guessing the compiler's inlining for the whole program, callers first. A context that would be
 * inlined stays; any other is merged, with all beneath it, into its function's own profile.
 */
#ifndef OPS_GEN_PREINLINER_H
#define OPS_GEN_PREINLINER_H

#include "ops/gen/contexts.h"

/* gen->profile has its names and keys. This groups the contexts in the order of preinline(). */
MUST_USE pk_error *preinliner_group(struct gen *gen, struct contexts_by_name *groups);
MUST_USE pk_error *preinline(struct gen *gen, const struct contexts_by_name *groups,
                             const struct thresholds *thresholds);

/* preinliner_order.c: how often a context was called. It and its caller have samples. */
uint64_t preinliner_calls_to(const struct gen *gen, context_id callee);

/* Lists the names that have contexts, callers first. Calls up to `cold` do not count. */
MUST_USE pk_error *preinliner_order(const struct gen *gen, const struct contexts_by_name *groups,
                                    uint64_t cold, path_items *names);

#endif
