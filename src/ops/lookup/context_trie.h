/* The trie behind pk_contexts. */
#ifndef OPS_LOOKUP_CONTEXT_TRIE_H
#define OPS_LOOKUP_CONTEXT_TRIE_H

#include "ops/lookup/sample_module.h"

struct pk_context {
    pk_context *caller;
    sample_loc site;
    name_id name;
    bool inlined;
    bool owns_samples; /* otherwise they are the module's, and must be copied to be changed */
    pk_sample_node *samples;
    pk_context **callees; /* by site and name */
    uint32_t callee_count, callee_capacity;
    pk_context *merged_into;
    pk_context *next_of_function;
};

struct function_contexts {
    pk_context *base;
    pk_context *first; /* of all that it was created with, the shallowest first */
};

struct pk_contexts {
    const pk_sample_module *module;
    struct function_contexts *functions; /* by name */
    struct sample_work work;             /* owns all of the trie */
};

/* With a NULL caller, these two work on base contexts and ignore the site. */
pk_context *trie_callee(const pk_contexts *contexts, const pk_context *caller, sample_loc site,
                        name_id name);
MUST_USE bool trie_attach(pk_contexts *contexts, pk_context *caller, pk_context *context);
/* Takes a context that is not a base context from its caller. */
void trie_detach(pk_context *context);

#endif
