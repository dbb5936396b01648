/* What pk_contexts keeps beside the tree of contexts. */
#ifndef OPS_LOOKUP_CONTEXT_TRIE_H
#define OPS_LOOKUP_CONTEXT_TRIE_H

#include "model/sample/context_tree.h"
#include "ops/lookup/sample_module.h"
#include "profkit/lookup_contexts.h"

struct pk_context {
    pk_sample_node *samples;
    pk_context *merged_into;
    pk_context *next_of_function;
    bool inlined;
    bool owns_samples; /* otherwise they are the module's, and must be copied to be changed */
};

struct pk_contexts {
    const pk_sample_module *module;
    struct context_tree tree;
    pk_context *all;     /* by id */
    pk_context **firsts; /* by name: the list of its first contexts, the shallowest first */
    struct sample_work work;
};

/* NULL stands for the root. */
static inline context_id id_of_context(const pk_contexts *contexts, const pk_context *context)
{
    return context ? (context_id)(context - contexts->all) : ROOT_CONTEXT;
}

static inline pk_context *context_with_id(const pk_contexts *contexts, context_id id)
{
    return id == ROOT_CONTEXT || id == NO_INDEX ? NULL : &contexts->all[id];
}

static inline const struct context_node *node_of_context(const pk_contexts *contexts,
                                                         const pk_context *context)
{
    return &contexts->tree.nodes.items[id_of_context(contexts, context)];
}

/* NULL for a base context, and for one that was merged. */
static inline pk_context *caller_of_context(const pk_contexts *contexts, const pk_context *context)
{
    return context_with_id(contexts, node_of_context(contexts, context)->parent);
}

static inline pk_context *base_context(const pk_contexts *contexts, name_id name)
{
    return context_with_id(contexts, context_find(&contexts->tree, ROOT_CONTEXT, 0, name));
}

#endif
