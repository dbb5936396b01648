#include "ops/gen/context_tree.h"

pk_error *context_tree_start(struct context_tree *tree)
{
    TRY_ALLOC(vec_push(&tree->nodes, (struct context_node){.name = NO_NAME, .parent = NO_INDEX}));
    return NULL;
}

void context_tree_free(struct context_tree *tree)
{
    vec_free(&tree->nodes);
    hash_index_free(&tree->index);
}

static uint64_t hash_of(context_id parent, sample_loc site, name_id name)
{
    return hash_pair(site, (uint64_t)parent << 32 | name);
}

/* The entry that a moved node leaves in the index no longer matches, so it does no harm. */
context_id context_find(const struct context_tree *tree, context_id parent, sample_loc site,
                        name_id name)
{
    context_id first = tree->nodes.items[parent].first_child;
    const struct context_node *child = &tree->nodes.items[first];
    if (!first || (child->site == site && child->name == name))
        return first;
    if (!child->next)
        return ROOT_CONTEXT;
    struct hash_probe probe = hash_index_probe(&tree->index, hash_of(parent, site, name));
    for (uint32_t i; (i = hash_probe_next(&probe)) != NO_INDEX;) {
        const struct context_node *node = &tree->nodes.items[i];
        if (node->parent == parent && node->site == site && node->name == name)
            return i;
    }
    return ROOT_CONTEXT;
}

static void index_node(struct context_tree *tree, context_id id)
{
    struct context_node *node = &tree->nodes.items[id];
    if (!node->is_indexed)
        hash_index_add(&tree->index, hash_of(node->parent, node->site, node->name), id);
    node->is_indexed = true;
}

pk_error *context_attach(struct context_tree *tree, context_id node, context_id parent,
                         sample_loc site)
{
    TRY_ALLOC(hash_index_reserve(&tree->index, 1));
    struct context_node *nodes = tree->nodes.items;
    nodes[node].parent = parent;
    nodes[node].site = site;
    nodes[node].previous = ROOT_CONTEXT;
    nodes[node].next = nodes[parent].first_child;
    nodes[node].is_indexed = false;
    if (nodes[node].next) {
        nodes[nodes[node].next].previous = node;
        index_node(tree, nodes[node].next);
    }
    nodes[parent].first_child = node;
    return NULL;
}

void context_detach(struct context_tree *tree, context_id node)
{
    struct context_node *nodes = tree->nodes.items;
    struct context_node old = nodes[node];
    if (old.previous)
        nodes[old.previous].next = old.next;
    else
        nodes[old.parent].first_child = old.next;
    if (old.next)
        nodes[old.next].previous = old.previous;
    nodes[node].parent = NO_INDEX;
}

pk_error *context_descend(struct context_tree *tree, context_id *node, sample_loc site,
                          name_id name)
{
    context_id parent = *node;
    *node = context_find(tree, parent, site, name);
    if (*node)
        return NULL;
    *node = (context_id)tree->nodes.count;
    TRY_ALLOC(vec_push(&tree->nodes, (struct context_node){.name = name}));
    return context_attach(tree, *node, parent, site);
}

pk_error *context_to_frames(const struct context_tree *tree, context_id node,
                            context_frames *frames)
{
    const struct context_node *nodes = tree->nodes.items;
    size_t depth = 0;
    for (context_id at = node; at != ROOT_CONTEXT; at = nodes[at].parent)
        depth++;
    frames->count = 0;
    TRY_ALLOC(vec_reserve(frames, depth));
    frames->count = depth;
    for (sample_loc site = 0; depth--; node = nodes[node].parent) {
        frames->items[depth] = (struct sample_frame){site, nodes[node].name};
        site = nodes[node].site;
    }
    return NULL;
}

pk_error *context_children_in_order(const struct context_tree *tree, context_id node,
                                    const uint64_t *keys, context_children *children)
{
    const struct context_node *nodes = tree->nodes.items;
    children->count = 0;
    for (context_id child = nodes[node].first_child; child; child = nodes[child].next) {
        sample_loc site = nodes[child].site;
        uint64_t hash = keys[nodes[child].name] + (33 * (site << 32 | site >> 32));
        TRY_ALLOC(vec_push(children, (struct keyed){hash, child}));
    }
    TRY_ALLOC(sort_keyed(children->items, children->count));
    return NULL;
}
