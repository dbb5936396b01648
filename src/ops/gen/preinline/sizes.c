#include "ops/gen/preinline/sizes.h"

/* Some bytes of one copy of a function, on their way down the tree. */
struct inlined_copy {
    const struct inline_scope *scopes;
    uint32_t scope; /* the frame that it has reached */
    uint32_t bytes;
};

struct size_node {
    uint64_t hash;       /* of its frame; siblings are adjacent and rise by it */
    uint32_t begin, end; /* its copies, in sizes->order */
    uint32_t first_child, child_count;
    uint32_t bytes;
    bool is_visited, is_known;
};

static pk_error *add_copy(struct sizes *sizes, const struct inline_scope *scopes, uint32_t scope,
                          uint32_t bytes)
{
    uint64_t hash = context_hash(sizes->contexts->profile->keys[scopes[scope].name], 0);
    TRY_ALLOC(vec_push(&sizes->order, (struct keyed){hash, sizes->copies.count}));
    TRY_ALLOC(vec_push(&sizes->copies, (struct inlined_copy){scopes, scope, bytes}));
    return NULL;
}

/* One for each hash among its copies. */
static pk_error *add_children(struct sizes *sizes, uint32_t parent)
{
    struct size_node node = sizes->nodes.items[parent];
    const struct keyed *order = sizes->order.items;
    TRY_ALLOC(node.begin == node.end ||
              sort_keyed(sizes->order.items + node.begin, node.end - node.begin));
    node.first_child = (uint32_t)sizes->nodes.count;
    for (uint32_t begin = node.begin, end; begin < node.end; begin = end, node.child_count++) {
        for (end = begin + 1; end < node.end && order[end].key == order[begin].key;)
            end++;
        TRY_ALLOC(vec_push(&sizes->nodes, (struct size_node){order[begin].key, begin, .end = end}));
    }
    node.is_visited = true;
    sizes->nodes.items[parent] = node;
    return NULL;
}

/* Copies that are not inlined any further make up the node's size. The others go on to a caller. */
static pk_error *visit(struct sizes *sizes, uint32_t index)
{
    struct size_node *node = &sizes->nodes.items[index];
    struct keyed *order = sizes->order.items;
    uint32_t kept = node->begin;
    for (uint32_t i = node->begin; i < node->end; i++) {
        struct inlined_copy *copy = &sizes->copies.items[order[i].value];
        const struct inline_scope *scope = &copy->scopes[copy->scope];
        if (scope->parent == NO_INDEX) {
            node->bytes += copy->bytes;
            node->is_known = true;
            continue;
        }
        copy->scope = scope->parent;
        uint64_t key = sizes->contexts->profile->keys[copy->scopes[scope->parent].name];
        order[kept++] = (struct keyed){context_hash(key, scope->site), order[i].value};
    }
    node->end = kept;
    return add_children(sizes, index);
}

static pk_error *add_fragment(struct sizes *sizes, const struct fragment *fragment,
                              const struct line_map *map)
{
    AUTO_FREE uint32_t *bytes = NEW_ZEROED(uint32_t, map->scope_count);
    TRY_ALLOC(bytes);
    for (size_t i = 0; i < map->place_count; i++) {
        code_pos end = i + 1 < map->place_count ? map->places[i + 1].start : fragment->end;
        bytes[map->places[i].scope] += end - map->places[i].start;
    }
    for (uint32_t i = 0; i < map->scope_count; i++)
        if (bytes[i])
            TRY(add_copy(sizes, map->scopes, i, bytes[i]));
    return NULL;
}

/*
 * Probes outlive the code of an inlined call that was optimised away, and show that it is free.
 * As in llvm-profgen, a function in several fragments, such as a coroutine, has only its last one
 * here.
 */
static pk_error *add_probe_scopes(struct sizes *sizes)
{
    const struct contexts *contexts = sizes->contexts;
    AUTO_FREE bool *is_added = NEW_ZEROED(bool, contexts->profile->name_count);
    TRY_ALLOC(is_added);
    for (uint32_t end = (uint32_t)contexts->locator->probes.scopes.count, top = end; top--;) {
        const struct inline_scope *scope = &contexts->locator->probe_scopes[top];
        if (scope->parent != NO_INDEX)
            continue;
        for (uint32_t i = top; i < end && !is_added[scope->name]; i++)
            if (contexts->locator->probes.scopes.items[i].probe_count)
                TRY(add_copy(sizes, contexts->locator->probe_scopes, i, 0));
        is_added[scope->name] = true;
        end = top;
    }
    return NULL;
}

pk_error *sizes_start(struct sizes *sizes)
{
    const struct contexts *contexts = sizes->contexts;
    for (size_t i = 0; i < contexts->binary->fragments.count; i++)
        if (contexts->locator->is_profiled[contexts->binary->fragments.items[i].function])
            TRY(add_fragment(sizes, &contexts->binary->fragments.items[i],
                             &contexts->locator->maps[i]));
    TRY(add_probe_scopes(sizes));
    TRY_ALLOC(vec_push(&sizes->nodes, (struct size_node){.end = (uint32_t)sizes->order.count}));
    return add_children(sizes, 0);
}

/* Visits a node, and takes its size if it has one. */
static pk_error *try_node(struct sizes *sizes, uint32_t node, uint32_t *size, bool *is_known)
{
    if (!sizes->nodes.items[node].is_visited)
        TRY(visit(sizes, node));
    if (sizes->nodes.items[node].is_known) {
        *size = sizes->nodes.items[node].bytes;
        *is_known = true;
    }
    return NULL;
}

/* 0 if there is none. */
static uint32_t find_child(const struct sizes *sizes, uint32_t parent, uint64_t hash)
{
    const struct size_node *node = &sizes->nodes.items[parent];
    const struct size_node *children = sizes->nodes.items + node->first_child;
    uint32_t after = (uint32_t)COUNT_UP_TO(children, node->child_count, hash, hash);
    return after && children[after - 1].hash == hash ? node->first_child + after - 1 : 0;
}

/* The copy that shares the most callers with the context serves, or else any copy near that. */
pk_error *sizes_of_context(struct sizes *sizes, context_id context, uint32_t *size)
{
    const struct context_node *nodes = sizes->contexts->tree->nodes.items;
    const uint64_t *keys = sizes->contexts->profile->keys;
    uint32_t node = 0;
    bool is_known = false;
    *size = 0;
    for (sample_loc site = 0; context != ROOT_CONTEXT; context = nodes[context].parent) {
        uint32_t caller = find_child(sizes, node, context_hash(keys[nodes[context].name], site));
        if (!caller)
            break;
        node = caller;
        site = nodes[context].site;
        TRY(try_node(sizes, node, size, &is_known));
    }
    while (!is_known && sizes->nodes.items[node].child_count) {
        node = sizes->nodes.items[node].first_child;
        TRY(try_node(sizes, node, size, &is_known));
    }
    return NULL;
}

void sizes_free(struct sizes *sizes)
{
    free(sizes->nodes.items);
    free(sizes->copies.items);
    free(sizes->order.items);
}
