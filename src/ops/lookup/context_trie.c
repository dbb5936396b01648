/* Building and walking the trie of calling contexts. */
#include "ops/lookup/context_trie.h"

static pk_error *list_by_function(pk_contexts *contexts)
{
    const struct context_node *nodes = contexts->tree.nodes.items;
    AUTO_FREE context_id *by_depth = NEW_ARRAY(context_id, contexts->tree.nodes.count);
    TRY_ALLOC(by_depth);
    size_t count = 0;
    for (pk_context *base = NULL; (base = pk_context_next(contexts, NULL, base));)
        by_depth[count++] = id_of_context(contexts, base);
    for (size_t i = 0; i < count; i++)
        for (context_id child = nodes[by_depth[i]].first_child; child; child = nodes[child].next)
            by_depth[count++] = child;
    while (count--) {
        pk_context **first = &contexts->firsts[nodes[by_depth[count]].name];
        contexts->all[by_depth[count]].next_of_function = *first;
        *first = &contexts->all[by_depth[count]];
    }
    return NULL;
}

enum { CONTEXTS_AHEAD = 8, FRAMES_AHEAD = 32 }; /* waiting for frames would be half of the work */

typedef VEC(context_id) context_path;

/* Sorted contexts share most frames with their neighbour, whose path is still at hand. */
static pk_error *extend_path(struct context_tree *tree, const struct sample_function *function,
                             context_path *path)
{
    if (!function->frame_count)
        return error_remedy(error_new(PK_INVALID_ARGUMENT, "the profile is not context-sensitive"),
                            "look its functions up with pk_sample_find()");
    for (size_t i = 0; i < function->frame_count; i++) {
        sample_loc site = i ? function->frames[i - 1].site : 0;
        const struct context_node *known =
            i < path->count ? &tree->nodes.items[path->items[i]] : NULL;
        if (known && known->site == site && known->name == function->frames[i].name)
            continue;
        context_id node = i ? path->items[i - 1] : ROOT_CONTEXT;
        TRY(context_descend(tree, &node, site, function->frames[i].name));
        path->count = i;
        TRY_ALLOC(vec_push(path, node));
    }
    return NULL;
}

static pk_error *build_trie(pk_contexts *contexts)
{
    const pk_sample_profile *profile = contexts->module->profile;
    const sample_functions *functions = &profile->functions;
    AUTO_FREE context_id *ids = NEW_ARRAY(context_id, functions->count);
    TRY_ALLOC(ids);
    contexts->tree.is_ordered = true;
    TRY(context_tree_start(&contexts->tree));
    AUTO_FREE context_path path = {0};
    TRY_ALLOC(vec_reserve(&contexts->tree.nodes, 2 * functions->count));
    for (size_t i = functions->count; i--;) {
        const struct sample_function *soon = &functions->items[i - MIN(i, CONTEXTS_AHEAD)];
        for (size_t j = 0; j < MIN(soon->frame_count, FRAMES_AHEAD);
             j += CACHE_LINE / sizeof *soon->frames)
            __builtin_prefetch(&soon->frames[j]);
        TRY(extend_path(&contexts->tree, &functions->items[i], &path));
        ids[i] = path.items[functions->items[i].frame_count - 1];
    }
    struct arena *arena = &contexts->work.arena;
    TRY_ALLOC(contexts->all = ARENA_ZEROED(arena, pk_context, contexts->tree.nodes.count));
    TRY_ALLOC(contexts->firsts = ARENA_ZEROED(arena, pk_context *, profile->name_count));
    for (size_t i = 0; i < functions->count; i++)
        contexts->all[ids[i]].samples = &functions->items[i].node;
    return list_by_function(contexts);
}

pk_error *pk_contexts_new(const pk_sample_module *module, pk_contexts **contexts)
{
    TRY_ALLOC(*contexts = NEW_ZEROED(pk_contexts, 1));
    (*contexts)->module = module;
    pk_error *error = build_trie(*contexts);
    if (error) {
        pk_contexts_free(*contexts);
        *contexts = NULL;
    }
    return error;
}

void pk_contexts_free(pk_contexts *contexts)
{
    if (!contexts)
        return;
    context_tree_free(&contexts->tree);
    arena_free(&contexts->work.arena);
    free(contexts);
}

pk_context_info pk_context_describe(const pk_contexts *contexts, const pk_context *context)
{
    if (!context)
        return (pk_context_info){0};
    const struct context_node *node = node_of_context(contexts, context);
    return (pk_context_info){
        .function = sample_public_name(contexts->module->profile, node->name),
        .caller = caller_of_context(contexts, context),
        .site = sample_loc_to_public(node->site),
        .samples = context->samples,
        .inlined = context->inlined,
    };
}

struct call_site {
    const pk_contexts *contexts;
    context_id caller;
    sample_loc site;
};

static void *probe_callee(const void *place, name_id name)
{
    const struct call_site *call = place;
    return context_with_id(call->contexts,
                           context_find(&call->contexts->tree, call->caller, call->site, name));
}

static pk_context *hottest_callee(const struct call_site *call)
{
    const struct context_node *nodes = call->contexts->tree.nodes.items;
    pk_context *hottest = NULL;
    uint64_t most = 0;
    for (context_id id = nodes[call->caller].first_child; id && nodes[id].site <= call->site;
         id = nodes[id].next) {
        pk_context *callee = &call->contexts->all[id];
        if (nodes[id].site == call->site && callee->samples && callee->samples->total > most) {
            hottest = callee;
            most = callee->samples->total;
        }
    }
    return hottest;
}

pk_context *pk_context_callee(const pk_contexts *contexts, const pk_context *caller,
                              pk_sample_location site, pk_symbol callee)
{
    if (!caller)
        return NULL;
    struct call_site call = {contexts, id_of_context(contexts, caller),
                             sample_loc_from_public(site)};
    return symbol_is_hottest(callee) ? hottest_callee(&call)
                                     : module_search(contexts->module, callee, probe_callee, &call);
}

pk_context *pk_context_find(const pk_contexts *contexts, pk_symbol function, const pk_call *calls,
                            size_t count)
{
    struct call_site anywhere = {.contexts = contexts};
    pk_context *context = module_search(contexts->module, function, probe_callee, &anywhere);
    for (size_t i = 0; i < count; i++)
        context = pk_context_callee(contexts, context, calls[i].site, calls[i].callee);
    return context;
}

pk_context *pk_context_next(const pk_contexts *contexts, const pk_context *caller,
                            const pk_context *previous)
{
    if (caller)
        return context_with_id(contexts, previous ? node_of_context(contexts, previous)->next
                                                  : node_of_context(contexts, caller)->first_child);
    pk_context *base = NULL;
    for (name_id name = previous ? node_of_context(contexts, previous)->name + 1 : 0;
         !base && name < contexts->module->profile->name_count; name++)
        base = base_context(contexts, name);
    return base;
}

void pk_context_mark_inlined(pk_context *context)
{
    if (context)
        context->inlined = true;
}
