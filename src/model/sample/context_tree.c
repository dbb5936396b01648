#include "model/sample/context_tree.h"

struct context_move {
    context_id node, new_parent;
};

pk_error *context_tree_start(struct context_tree *tree)
{
    TRY_ALLOC(vec_push(&tree->nodes, (struct context_node){.name = NO_NAME, .parent = NO_INDEX}));
    return NULL;
}

void context_tree_free(struct context_tree *tree)
{
    vec_free(&tree->nodes);
    vec_free(&tree->moves);
    hash_index_free(&tree->index);
}

static uint64_t hash_of(context_id parent, sample_loc site, name_id name)
{
    return hash_pair(site, (uint64_t)parent << 32 | name);
}

/* So few children are sooner compared than looked up, since they lie close together. */
enum { FEW_CHILDREN = 8 };

/* The entry that a moved node leaves in the index no longer matches, so it does no harm. */
context_id context_find(const struct context_tree *tree, context_id parent, sample_loc site,
                        name_id name)
{
    const struct context_node *nodes = tree->nodes.items;
    if (nodes[parent].arrivals <= FEW_CHILDREN) {
        context_id child = nodes[parent].first_child;
        while (child && (nodes[child].site != site || nodes[child].name != name))
            child = nodes[child].next;
        return child;
    }
    uint32_t at;
    return HASH_FIND(&tree->index, hash_of(parent, site, name), at,
                     nodes[at].parent == parent && nodes[at].site == site && nodes[at].name == name)
               ? at
               : ROOT_CONTEXT;
}

static bool is_before(const struct context_node *a, const struct context_node *b)
{
    return a->site != b->site ? a->site < b->site : a->name < b->name;
}

/* The parent has no such child. */
static pk_error *attach(struct context_tree *tree, context_id node, context_id parent,
                        sample_loc site)
{
    struct context_node *nodes = tree->nodes.items;
    nodes[node].parent = parent;
    nodes[node].site = site;
    nodes[node].previous = ROOT_CONTEXT;
    context_id *link = &nodes[parent].first_child;
    for (; tree->is_ordered && parent && *link && is_before(&nodes[*link], &nodes[node]);
         link = &nodes[*link].next)
        nodes[node].previous = *link;
    nodes[node].next = *link;
    if (*link)
        nodes[*link].previous = node;
    *link = node;
    bool has_indexed_children = nodes[parent].arrivals > FEW_CHILDREN;
    if (!has_indexed_children && ++nodes[parent].arrivals <= FEW_CHILDREN)
        return NULL;
    TRY_ALLOC(hash_index_reserve(&tree->index, FEW_CHILDREN + 1));
    for (node = has_indexed_children ? node : nodes[parent].first_child; node;
         node = has_indexed_children ? ROOT_CONTEXT : nodes[node].next)
        hash_index_add(&tree->index, hash_of(parent, nodes[node].site, nodes[node].name), node);
    return NULL;
}

static void detach(struct context_tree *tree, context_id node)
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

static pk_error *add_child(struct context_tree *tree, context_id *node, sample_loc site,
                           name_id name)
{
    context_id parent = *node;
    *node = (context_id)tree->nodes.count;
    TRY_ALLOC(vec_push(&tree->nodes, (struct context_node){.name = name}));
    return attach(tree, *node, parent, site);
}

pk_error *context_descend(struct context_tree *tree, context_id *node, sample_loc site,
                          name_id name)
{
    context_id child = context_find(tree, *node, site, name);
    if (!child)
        return add_child(tree, node, site, name);
    *node = child;
    return NULL;
}

pk_error *context_of_frames(struct context_tree *tree, const struct sample_function *function,
                            const name_id *new_names, context_id *node)
{
    *node = ROOT_CONTEXT;
    for (size_t i = 0; i < function->frame_count; i++) {
        name_id name = function->frames[i].name;
        TRY(context_descend(tree, node, i ? function->frames[i - 1].site : 0,
                            new_names ? new_names[name] : name));
    }
    return NULL;
}

/* A list of moves, not recursion: a context can be any number of calls deep. */
pk_error *context_promote(struct context_tree *tree, context_id node, context_merger *merge,
                          void *user)
{
    /* First, or a recursive context could be merged into itself and lose its callees. */
    detach(tree, node);
    TRY_ALLOC(vec_push(&tree->moves, (struct context_move){node, ROOT_CONTEXT}));
    while (tree->moves.count) {
        struct context_move move = tree->moves.items[--tree->moves.count];
        struct context_node *from = &tree->nodes.items[move.node];
        sample_loc site = move.new_parent == ROOT_CONTEXT ? 0 : from->site;
        context_id to = context_find(tree, move.new_parent, site, from->name);
        if (!to) {
            TRY(attach(tree, move.node, move.new_parent, site));
            continue;
        }
        TRY(merge(user, move.node, to));
        for (context_id child = from->first_child; child; child = tree->nodes.items[child].next)
            TRY_ALLOC(vec_push(&tree->moves, (struct context_move){child, to}));
        *from = (struct context_node){from->site, from->name, .parent = NO_INDEX};
    }
    return NULL;
}

pk_error *context_tree_graft(struct context_tree *tree, const struct context_tree *other,
                             context_id *new_ids)
{
    size_t old_count = tree->nodes.count;
    new_ids[ROOT_CONTEXT] = ROOT_CONTEXT;
    for (context_id i = 1; i < other->nodes.count; i++) {
        const struct context_node *node = &other->nodes.items[i];
        new_ids[i] = new_ids[node->parent];
        TRY(new_ids[i] < old_count ? context_descend(tree, &new_ids[i], node->site, node->name)
                                   : add_child(tree, &new_ids[i], node->site, node->name));
    }
    return NULL;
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
        uint64_t hash = context_hash(keys[nodes[child].name], nodes[child].site);
        TRY_ALLOC(vec_push(children, (struct keyed){hash, child}));
    }
    TRY_ALLOC(sort_keyed(children->items, children->count));
    return NULL;
}
