/* A tree of calls: each node is a function, called from a place in its parent. */
#ifndef OPS_GEN_CONTEXT_TREE_H
#define OPS_GEN_CONTEXT_TREE_H

#include "base/sort.h"
#include "model/sample/profile.h"

/* Node 0 is the root, which is no function. As a link, it stands for none. */
typedef uint32_t context_id;
enum { ROOT_CONTEXT = 0 };

struct context_node {
    sample_loc site;
    name_id name;
    context_id parent; /* NO_INDEX while it is detached */
    context_id first_child, next, previous;
    uint32_t arrivals; /* of children; only those of a node that has had many are in the index */
};

/* Until a node is moved, its id is above its parent's. */
struct context_tree {
    VEC(struct context_node) nodes;
    struct hash_index index;
};

/* Adds the root to a zeroed tree. */
MUST_USE pk_error *context_tree_start(struct context_tree *tree);
void context_tree_free(struct context_tree *tree);

/* ROOT_CONTEXT if there is no such child. */
context_id context_find(const struct context_tree *tree, context_id parent, sample_loc site,
                        name_id name);
/* Replaces *node by its child, which is added if need be. */
MUST_USE pk_error *context_descend(struct context_tree *tree, context_id *node, sample_loc site,
                                   name_id name);

/* Adds all of another tree, in which no node was moved, and fills new_ids for its nodes. */
MUST_USE pk_error *context_tree_graft(struct context_tree *tree, const struct context_tree *other,
                                      context_id *new_ids);

void context_detach(struct context_tree *tree, context_id node);
/* The node is detached, and the parent has no such child. */
MUST_USE pk_error *context_attach(struct context_tree *tree, context_id node, context_id parent,
                                  sample_loc site);

typedef VEC(struct sample_frame) context_frames;

/* Replaces *frames by those from the outermost function down to the node. */
MUST_USE pk_error *context_to_frames(const struct context_tree *tree, context_id node,
                                     context_frames *frames);

typedef VEC(struct keyed) context_children;

/* LLVM's hash of a name's MD5 and a site. Its order breaks ties between equal choices. */
static inline uint64_t context_hash(uint64_t key, sample_loc site)
{
    return key + (33 * (site << 32 | site >> 32));
}

/* Replaces *children by the node's, as values, by their hash. `keys` has the MD5 of each name. */
MUST_USE pk_error *context_children_in_order(const struct context_tree *tree, context_id node,
                                             const uint64_t *keys, context_children *children);

#endif
