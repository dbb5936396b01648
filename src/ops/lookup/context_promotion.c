/* Moving the contexts that were not inlined into their functions' base contexts. */
#include "ops/lookup/context_trie.h"
#include "ops/sample/losses.h"

struct promotion {
    const pk_env *env;
    pk_contexts *contexts;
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
    context_add_samples(work, to->samples, from);
    uint32_t flags = 0;
    TRY(sample_take_flags(work, &flags));
    if (!flags)
        return NULL;
    struct str name = contexts->module->profile->names[node_of_context(contexts, to)->name];
    const char *function = arena_string(&work->arena, name.data, name.size);
    TRY_ALLOC(function);
    return sample_report_losses((struct loss_listener){.env = env}, NULL, function, flags, NULL);
}

static pk_error *merge_samples(void *user, context_id from_id, context_id to_id)
{
    const struct promotion *job = user;
    pk_context *from = &job->contexts->all[from_id], *to = &job->contexts->all[to_id];
    if (from->samples && to->samples) {
        TRY(add_samples(job->env, job->contexts, to, from->samples));
    } else if (from->samples) {
        to->samples = from->samples;
        to->owns_samples = from->owns_samples;
        to->inlined = from->inlined;
    }
    from->samples = NULL;
    from->merged_into = to;
    return NULL;
}

static pk_error *move_to_base(const pk_env *env, pk_contexts *contexts, const pk_context *context)
{
    return context_promote(&contexts->tree, id_of_context(contexts, context), merge_samples,
                           &(struct promotion){env, contexts});
}

pk_error *pk_context_promote(const pk_env *env, pk_contexts *contexts, pk_context *context,
                             pk_context **base)
{
    *base = NULL;
    if (!context)
        return NULL;
    while (context->merged_into)
        context = context->merged_into;
    if (caller_of_context(contexts, context))
        TRY(move_to_base(env, contexts, context));
    *base = base_context(contexts, node_of_context(contexts, context)->name);
    return NULL;
}

static void *probe_function(const void *place, name_id name)
{
    const pk_contexts *contexts = place;
    return contexts->firsts[name];
}

pk_error *pk_contexts_promote_all(const pk_env *env, pk_contexts *contexts, pk_symbol function,
                                  pk_context **base)
{
    *base = NULL;
    pk_context *first = module_search(contexts->module, function, probe_function, contexts);
    if (!first)
        return NULL;
    /* Promoting a recursive context can hand samples to one that was passed already. */
    for (bool again = true; again;) {
        again = false;
        for (pk_context *context = first; context; context = context->next_of_function) {
            if (caller_of_context(contexts, context) && context->samples && !context->inlined) {
                TRY(move_to_base(env, contexts, context));
                again = true;
            }
        }
    }
    *base = base_context(contexts, node_of_context(contexts, first)->name);
    return NULL;
}
