/*
 * How many bytes a function took in the binary, where it was inlined as in a given context. It
 * follows llvm-profgen's BinarySizeContextTracker.
 */
#ifndef OPS_GEN_PREINLINE_SIZES_H
#define OPS_GEN_PREINLINE_SIZES_H

#include "ops/gen/contexts/contexts.h"

/*
 * Start with `contexts` set. The tree is upside down: beneath a function are its callers. A node
 * gets its children only when it is first visited.
 */
struct sizes {
    const struct contexts *contexts;
    VEC(struct size_node) nodes;
    VEC(struct inlined_copy) copies;
    VEC(struct keyed) order; /* the hash of the frame that each copy has reached -> the copy */
};

/* The profiled functions' line maps are loaded, and the profile has its names and keys. */
MUST_USE pk_error *sizes_start(struct sizes *sizes);
MUST_USE pk_error *sizes_of_context(struct sizes *sizes, context_id context, uint32_t *size);
void sizes_free(struct sizes *sizes);

#endif
