#include "model/sample/transform.h"

static struct sample_function shortened(struct sample_function context, uint32_t frames)
{
    if (!context.frame_count)
        return context;
    uint32_t kept = MIN(context.frame_count, MAX(frames, 1));
    context.frames += context.frame_count - kept;
    context.frame_count = kept;
    context.node.attributes = 0; /* they were about a call that is no longer in the context */
    return context;
}

pk_error *sample_trim_cold_contexts(const pk_env *env, pk_sample_profile *profile,
                                    struct sample_trimming trimming)
{
    if (!trimming.trim && !trimming.merge)
        return NULL;
    profile->has_stored_summary = false;
    sample_functions *all = &profile->functions;
    AUTO_FREE sample_functions cold = {0};
    TRY_ALLOC(!trimming.merge || vec_reserve(&cold, all->count));
    sample_functions hot = {.items = all->items};
    for (size_t i = 0; i < all->count; i++) {
        struct sample_function context = all->items[i];
        bool is_exempt = trimming.base_only && !trimming.merge && context.frame_count > 1;
        if (context.node.total >= trimming.threshold || is_exempt)
            hot.items[hot.count++] = context;
        else if (trimming.merge)
            cold.items[cold.count++] = shortened(context, trimming.frames);
    }
    all->count = hot.count;
    TRY(sample_functions_sort_and_sum(env, &cold, &profile->workers));
    for (size_t i = 0; i < cold.count; i++)
        if (!trimming.trim || cold.items[i].node.total >= trimming.threshold ||
            sample_find_function(&hot, &cold.items[i]))
            all->items[all->count++] = cold.items[i];
    return sample_functions_sort_and_sum(env, all, &profile->workers);
}
