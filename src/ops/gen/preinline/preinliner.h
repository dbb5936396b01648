/*
 * Guessing the compiler's inlining for the whole program. It follows LLVM's CSPreInliner.
 *
 * The compiler can use a context's samples only where it inlines all of the context's calls. So the
 * functions are taken callers first. Each context of a function that no caller has inlined is
 * promoted: merged, with all beneath it, into the function's base context. Then the callees there
 * are inlined, hottest first, while they are small enough for their counts and the budget lasts.
 */
#ifndef OPS_GEN_PREINLINE_PREINLINER_H
#define OPS_GEN_PREINLINE_PREINLINER_H

#include "ops/gen/contexts/contexts.h"

/* The profile has its names and keys. */
MUST_USE pk_error *preinline(struct contexts *contexts, const pk_summary *summary, uint64_t cold);

#endif
