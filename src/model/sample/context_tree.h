/*
 * A tree of calling contexts: each node is a function, called from a place in its parent. The
 * children of the root are the base contexts, which stand for any caller. Users keep the samples of
 * each node in an array of their own, by id. It follows LLVM's SampleContextTracker.
 */
#ifndef MODEL_SAMPLE_CONTEXT_TREE_H
#define MODEL_SAMPLE_CONTEXT_TREE_H

#include "base/sort.h"
#include "model/sample/profile.h"

/* Node 0 is the root, which is no function. As a link, it stands for none. */
typedef uint32_t context_id;
enum { ROOT_CONTEXT = 0 };

struct context_node {
    sample_loc site;
    name_id name;
    context_id parent; /* NO_INDEX once it is merged into another */
    context_id first_child, next, previous;
    uint32_t arrivals; /* of children; only those of a node that has had many are in the index */
};

/* Until a node is moved, its id is above its parent's. */
struct context_tree {
    VEC(struct context_node) nodes;
    struct hash_index index;
    /* Keep children in order of site and name, but for the root's. Quickest if added last first. */
    bool is_ordered;
    VEC(struct context_move) moves;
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

/* Finds or adds the context of a function of a context-sensitive profile. new_names may be NULL. */
MUST_USE pk_error *context_of_frames(struct context_tree *tree,
                                     const struct sample_function *function,
                                     const name_id *new_names, context_id *node);

/* Adds all of another tree, in which no node was moved, and fills new_ids for its nodes. */
MUST_USE pk_error *context_tree_graft(struct context_tree *tree, const struct context_tree *other,
                                      context_id *new_ids);

/* Hands over the samples of a context that is merged into another. */
typedef pk_error *context_merger(void *user, context_id from, context_id to);
/*
 * Moves a context that was not inlined, with all beneath it, to its function's base context. Nodes
 * that meet their equals there are merged into those.
 */
MUST_USE pk_error *context_promote(struct context_tree *tree, context_id node,
                                   context_merger *merge, void *user);

/* For a merger, where both contexts have samples. Check sample_take_flags() afterwards. */
static inline void context_add_samples(struct sample_work *work, pk_sample_node *to,
                                       const pk_sample_node *from)
{
    sample_node_add(work, to, from, 1);
    to->attributes |= from->attributes & PK_SAMPLE_SHOULD_INLINE;
}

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
