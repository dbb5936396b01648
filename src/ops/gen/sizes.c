#include "ops/gen/sizes.h"

/* Some bytes of one copy of a function, on their way down the tree. */
struct inlined_copy {
    const struct inline_scope *scopes;
    uint32_t scope; /* the frame that its node stands for */
    uint32_t bytes, next;
};

struct size_node {
    uint32_t waiting; /* the first copy that has not gone on, or NO_INDEX */
    uint32_t bytes;
    context_id first_caller; /* once it has been looked for */
    bool is_known;
};

static pk_error *send_to_child(struct sizes *sizes, context_id node, sample_loc site,
                               uint32_t index)
{
    struct inlined_copy *copy = &sizes->copies.items[index];
    TRY(context_descend(&sizes->tree, &node, site, copy->scopes[copy->scope].name));
    if (node == sizes->nodes.count)
        TRY_ALLOC(vec_push(&sizes->nodes, (struct size_node){.waiting = NO_INDEX}));
    copy->next = sizes->nodes.items[node].waiting;
    sizes->nodes.items[node].waiting = index;
    return NULL;
}

static pk_error *add_copy(struct sizes *sizes, const struct inline_scope *scopes, uint32_t scope,
                          uint32_t bytes)
{
    TRY_ALLOC(vec_push(&sizes->copies, (struct inlined_copy){scopes, scope, bytes, NO_INDEX}));
    return send_to_child(sizes, ROOT_CONTEXT, 0, (uint32_t)sizes->copies.count - 1);
}

static pk_error *visit(struct sizes *sizes, context_id node)
{
    while (sizes->nodes.items[node].waiting != NO_INDEX) {
        struct size_node *here = &sizes->nodes.items[node];
        uint32_t index = here->waiting;
        struct inlined_copy *copy = &sizes->copies.items[index];
        const struct inline_scope *scope = &copy->scopes[copy->scope];
        here->waiting = copy->next;
        if (scope->parent == NO_INDEX) {
            here->bytes += copy->bytes;
            here->is_known = true;
        } else {
            copy->scope = scope->parent;
            TRY(send_to_child(sizes, node, scope->site, index));
        }
    }
    return NULL;
}

static pk_error *add_part(struct sizes *sizes, const struct part *part,
                          const struct part_source *source)
{
    AUTO_FREE uint32_t *bytes = NEW_ZEROED(uint32_t, source->scope_count);
    TRY_ALLOC(bytes);
    for (size_t i = 0; i < source->place_count; i++) {
        code_pos end = i + 1 < source->place_count ? source->places[i + 1].start : part->end;
        bytes[source->places[i].scope] += end - source->places[i].start;
    }
    for (uint32_t i = 0; i < source->scope_count; i++)
        if (bytes[i])
            TRY(add_copy(sizes, source->scopes, i, bytes[i]));
    return NULL;
}

/*
 * Probes outlive the code of an inlined call that was optimised away, and show that it is free.
 * As in llvm-profgen, a function in several parts, such as a coroutine, has only its last one here.
 */
static pk_error *add_probe_scopes(struct sizes *sizes)
{
    const struct gen *gen = sizes->gen;
    AUTO_FREE bool *is_added = NEW_ZEROED(bool, gen->profile->name_count);
    TRY_ALLOC(is_added);
    for (uint32_t end = (uint32_t)gen->probes.scopes.count, top = end; top--;) {
        const struct inline_scope *scope = &gen->probe_scopes[top];
        if (scope->parent != NO_INDEX)
            continue;
        for (uint32_t i = top; i < end && !is_added[scope->name]; i++)
            if (gen->probes.scopes.items[i].probe_count)
                TRY(add_copy(sizes, gen->probe_scopes, i, 0));
        is_added[scope->name] = true;
        end = top;
    }
    return NULL;
}

static pk_error *find_plain_names(struct sizes *sizes)
{
    const pk_sample_profile *profile = sizes->gen->profile;
    TRY_ALLOC(sizes->plain_names = NEW_ARRAY(name_id, profile->name_count));
    SCOPED(u64_map_free) struct u64_map by_key = {0};
    for (name_id i = 0; i < profile->name_count && profile->flags & PK_SAMPLE_MD5; i++)
        if (profile->names[i].data && !sample_name_is_key(profile, i))
            TRY_ALLOC(u64_map_insert(&by_key, profile->keys[i], i));
    for (name_id i = 0; i < profile->name_count; i++) {
        const uint64_t *plain = u64_map_find(&by_key, profile->keys[i]);
        sizes->plain_names[i] = plain ? (name_id)*plain : i;
    }
    return NULL;
}

pk_error *sizes_start(struct sizes *sizes)
{
    const struct gen *gen = sizes->gen;
    TRY(context_tree_start(&sizes->tree));
    TRY_ALLOC(vec_push(&sizes->nodes, (struct size_node){.waiting = NO_INDEX}));
    for (size_t i = 0; i < gen->binary.parts.count; i++)
        if (gen->is_profiled[gen->binary.parts.items[i].function])
            TRY(add_part(sizes, &gen->binary.parts.items[i], &gen->source[i]));
    TRY(add_probe_scopes(sizes));
    return find_plain_names(sizes);
}

/* Visits a node, and takes its size if it has one. */
static pk_error *try_node(struct sizes *sizes, context_id node, uint32_t *size, bool *is_known)
{
    TRY(visit(sizes, node));
    if (sizes->nodes.items[node].is_known) {
        *size = sizes->nodes.items[node].bytes;
        *is_known = true;
    }
    return NULL;
}

/* The copy that shares the most callers with the context serves, or else any copy near that. */
pk_error *sizes_of_context(struct sizes *sizes, context_id context, uint32_t *size)
{
    const struct context_node *contexts = sizes->gen->tree.nodes.items;
    context_id node = ROOT_CONTEXT;
    bool is_known = false;
    *size = 0;
    for (sample_loc site = 0; context != ROOT_CONTEXT; context = contexts[context].parent) {
        context_id caller =
            context_find(&sizes->tree, node, site, sizes->plain_names[contexts[context].name]);
        if (!caller)
            break;
        node = caller;
        site = contexts[context].site;
        TRY(try_node(sizes, node, size, &is_known));
    }
    while (!is_known && sizes->tree.nodes.items[node].first_child) {
        struct size_node *here = &sizes->nodes.items[node];
        if (!here->first_caller) {
            TRY(context_children_in_order(&sizes->tree, node, sizes->gen->profile->keys,
                                          &sizes->children));
            here->first_caller = (context_id)sizes->children.items[0].value;
        }
        node = here->first_caller;
        TRY(try_node(sizes, node, size, &is_known));
    }
    return NULL;
}

void sizes_free(struct sizes *sizes)
{
    context_tree_free(&sizes->tree);
    free(sizes->nodes.items);
    free(sizes->copies.items);
    free(sizes->children.items);
    free(sizes->plain_names);
}
