/* The order in which the pre-inliner takes functions, and the contexts of each. */
#ifndef OPS_GEN_PREINLINE_ORDER_H
#define OPS_GEN_PREINLINE_ORDER_H

#include "ops/gen/contexts/contexts.h"

/* How often a context was called. It and its caller have samples. */
uint64_t context_calls(const struct contexts *contexts, context_id callee);

/* Puts each group in breadth-first order. */
MUST_USE pk_error *order_shallow_first(const struct contexts *contexts,
                                       const struct distribution *groups);

/* Lists the names that have contexts, callers first. Calls up to `cold` do not count. */
MUST_USE pk_error *order_functions(const struct contexts *contexts,
                                   const struct distribution *groups, uint64_t cold,
                                   path_items *names);

#endif
