/* Moving the contexts that were not inlined into their functions' base contexts. */
#include "ops/lookup/context_trie.h"
#include "ops/sample/losses.h"

struct move {
    pk_context *context, *new_caller;
};

static pk_error *add_samples(const pk_env *env, pk_contexts *contexts, pk_context *to,
                             const pk_sample_node *from)
{
    struct sample_work *work = &contexts->work;
    if (!to->owns_samples) {
        pk_sample_node *copy = ARENA_ARRAY(&work->arena, pk_sample_node, 1);
        TRY_ALLOC(copy);
        *copy = sample_node_copy(work, to->samples, 1);
        to->samples = copy;
        to->owns_samples = true;
    }
    sample_node_add(work, to->samples, from, 1);
    to->samples->attributes |= from->attributes & PK_SAMPLE_SHOULD_INLINE;
    uint32_t flags = 0;
    TRY(sample_take_flags(work, &flags));
    if (!flags)
        return NULL;
    struct str name = contexts->module->profile->names[to->name];
    const char *function = arena_string(&work->arena, name.data, name.size);
    TRY_ALLOC(function);
    return sample_report_losses((struct loss_listener){.env = env}, NULL, function, flags, NULL);
}

static pk_error *merge_samples(const pk_env *env, pk_contexts *contexts, pk_context *to,
                               pk_context *from)
{
    if (from->samples && to->samples) {
        TRY(add_samples(env, contexts, to, from->samples));
    } else if (from->samples) {
        to->samples = from->samples;
        to->owns_samples = from->owns_samples;
        to->inlined = from->inlined;
    }
    from->samples = NULL;
    from->caller = NULL;
    from->merged_into = to;
    return NULL;
}

/* A list of moves, not recursion: a context can be any number of calls deep. */
static pk_error *move_to_base(const pk_env *env, pk_contexts *contexts, pk_context *context)
{
    AUTO_FREE VEC(struct move) moves = {0};
    TRY_ALLOC(vec_push(&moves, (struct move){context, NULL}));
    /* First, or a recursive context could be merged into itself and lose its callees. */
    trie_detach(context);
    while (moves.count) {
        struct move move = moves.items[--moves.count];
        pk_context *from = move.context;
        pk_context *to = trie_callee(contexts, move.new_caller, from->site, from->name);
        if (!to) {
            TRY_ALLOC(trie_attach(contexts, move.new_caller, from));
            continue;
        }
        TRY(merge_samples(env, contexts, to, from));
        while (from->callee_count)
            TRY_ALLOC(vec_push(&moves, (struct move){from->callees[--from->callee_count], to}));
    }
    return NULL;
}

pk_error *pk_context_promote(const pk_env *env, pk_contexts *contexts, pk_context *context,
                             pk_context **base)
{
    *base = NULL;
    if (!context)
        return NULL;
    while (context->merged_into)
        context = context->merged_into;
    if (context->caller)
        TRY(move_to_base(env, contexts, context));
    *base = contexts->functions[context->name].base;
    return NULL;
}

static void *probe_function(const void *place, name_id name)
{
    const pk_contexts *contexts = place;
    return contexts->functions[name].first ? &contexts->functions[name] : NULL;
}

pk_error *pk_contexts_promote_all(const pk_env *env, pk_contexts *contexts, pk_symbol function,
                                  pk_context **base)
{
    *base = NULL;
    const struct function_contexts *found =
        module_search(contexts->module, function, probe_function, contexts);
    if (!found)
        return NULL;
    /* Promoting a recursive context can hand samples to one that was passed already. */
    for (bool again = true; again;) {
        again = false;
        for (pk_context *context = found->first; context; context = context->next_of_function) {
            if (context->caller && context->samples && !context->inlined) {
                TRY(move_to_base(env, contexts, context));
                again = true;
            }
        }
    }
    *base = found->base;
    return NULL;
}
