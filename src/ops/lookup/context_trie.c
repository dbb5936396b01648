/* Building and walking the trie of calling contexts. */
#include "ops/lookup/context_trie.h"

static uint32_t first_callee_from(const pk_context *caller, sample_loc site, name_id name)
{
    uint32_t low = 0;
    for (uint32_t high = caller->callee_count; low < high;) {
        uint32_t middle = low + ((high - low) / 2);
        const pk_context *callee = caller->callees[middle];
        if (callee->site < site || (callee->site == site && callee->name < name))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

pk_context *trie_callee(const pk_contexts *contexts, const pk_context *caller, sample_loc site,
                        name_id name)
{
    if (!caller)
        return contexts->functions[name].base;
    uint32_t at = first_callee_from(caller, site, name);
    pk_context *callee = at < caller->callee_count ? caller->callees[at] : NULL;
    return callee && callee->site == site && callee->name == name ? callee : NULL;
}

static bool make_room_for_callee(pk_contexts *contexts, pk_context *caller)
{
    if (caller->callee_count < caller->callee_capacity)
        return true;
    uint32_t capacity = (2 * caller->callee_capacity) + 1;
    pk_context **callees = ARENA_ARRAY(&contexts->work.arena, pk_context *, capacity);
    if (!callees)
        return false;
    copy_bytes(callees, caller->callees, caller->callee_count * sizeof *callees);
    caller->callees = callees;
    caller->callee_capacity = capacity;
    return true;
}

bool trie_attach(pk_contexts *contexts, pk_context *caller, pk_context *context)
{
    context->caller = caller;
    if (!caller) {
        context->site = 0;
        contexts->functions[context->name].base = context;
        return true;
    }
    if (!make_room_for_callee(contexts, caller))
        return false;
    uint32_t at = first_callee_from(caller, context->site, context->name);
    pk_context **slot = caller->callees + at;
    memmove(slot + 1, slot, (caller->callee_count++ - at) * sizeof *slot);
    *slot = context;
    return true;
}

void trie_detach(pk_context *context)
{
    pk_context *caller = context->caller;
    uint32_t at = first_callee_from(caller, context->site, context->name);
    pk_context **slot = caller->callees + at;
    memmove(slot, slot + 1, (--caller->callee_count - at) * sizeof *slot);
    context->caller = NULL;
}

typedef VEC(pk_context *) context_list;

static pk_error *add_context(pk_contexts *contexts, struct sample_function *function)
{
    pk_context *context = NULL;
    for (size_t i = 0; i < function->frame_count; i++) {
        pk_context *caller = context;
        sample_loc site = i ? function->frames[i - 1].site : 0;
        name_id name = function->frames[i].name;
        if ((context = trie_callee(contexts, caller, site, name)))
            continue;
        TRY_ALLOC(context = ARENA_ARRAY(&contexts->work.arena, pk_context, 1));
        *context = (pk_context){.site = site, .name = name};
        TRY_ALLOC(trie_attach(contexts, caller, context));
    }
    if (!context)
        return error_remedy(error_new(PK_INVALID_ARGUMENT, "the profile is not context-sensitive"),
                            "look its functions up with pk_sample_find()");
    context->samples = &function->node;
    return NULL;
}

static pk_error *list_by_function(pk_contexts *contexts)
{
    AUTO_FREE context_list by_depth = {0};
    for (pk_context *base = NULL; (base = pk_context_next(contexts, NULL, base));)
        TRY_ALLOC(vec_push(&by_depth, base));
    for (size_t i = 0; i < by_depth.count; i++)
        for (size_t j = 0; j < by_depth.items[i]->callee_count; j++)
            TRY_ALLOC(vec_push(&by_depth, by_depth.items[i]->callees[j]));
    while (by_depth.count) {
        pk_context *context = by_depth.items[--by_depth.count];
        context->next_of_function = contexts->functions[context->name].first;
        contexts->functions[context->name].first = context;
    }
    return NULL;
}

static pk_error *build_trie(pk_contexts *contexts)
{
    const pk_sample_profile *profile = contexts->module->profile;
    TRY_ALLOC(contexts->functions = ARENA_ZEROED(&contexts->work.arena, struct function_contexts,
                                                 profile->name_count));
    for (size_t i = 0; i < profile->functions.count; i++)
        TRY(add_context(contexts, &profile->functions.items[i]));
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
    if (contexts)
        arena_free(&contexts->work.arena);
    free(contexts);
}

pk_context_info pk_context_describe(const pk_contexts *contexts, const pk_context *context)
{
    if (!context)
        return (pk_context_info){0};
    return (pk_context_info){
        .function = sample_public_name(contexts->module->profile, context->name),
        .caller = context->caller,
        .site = sample_loc_to_public(context->site),
        .samples = context->samples,
        .inlined = context->inlined,
    };
}

struct call_site {
    const pk_contexts *contexts;
    const pk_context *caller;
    sample_loc site;
};

static void *probe_callee(const void *place, name_id name)
{
    const struct call_site *call = place;
    return trie_callee(call->contexts, call->caller, call->site, name);
}

static pk_context *hottest_callee(const pk_context *caller, sample_loc site)
{
    pk_context *hottest = NULL;
    uint64_t most = 0;
    for (uint32_t i = first_callee_from(caller, site, 0);
         i < caller->callee_count && caller->callees[i]->site == site; i++) {
        pk_context *callee = caller->callees[i];
        if (callee->samples && callee->samples->total > most) {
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
    struct call_site call = {contexts, caller, sample_loc_from_public(site)};
    return symbol_is_hottest(callee) ? hottest_callee(caller, call.site)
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
    name_id name = previous ? previous->name + 1 : 0;
    if (caller) {
        uint32_t at = first_callee_from(caller, previous ? previous->site : 0, name);
        return at < caller->callee_count ? caller->callees[at] : NULL;
    }
    for (; name < contexts->module->profile->name_count; name++)
        if (contexts->functions[name].base)
            return contexts->functions[name].base;
    return NULL;
}

void pk_context_mark_inlined(pk_context *context)
{
    if (context)
        context->inlined = true;
}
