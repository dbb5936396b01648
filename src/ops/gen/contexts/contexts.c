#include "ops/gen/contexts/contexts.h"

#include "base/md5.h"

static pk_error *clear_samples(void *context, size_t begin, size_t end, unsigned worker)
{
    const struct contexts *contexts = context;
    for (size_t i = contexts->samples.count + begin; i < contexts->samples.count + end; i++)
        contexts->samples.items[i] =
            (struct context_samples){.node.name = contexts->tree->nodes.items[i].name};
    return NULL;
}

pk_error *context_cover_tree(struct contexts *contexts)
{
    enum { PER_HUGE_PAGE = (2 << 20) / sizeof(struct context_samples) };
    size_t missing = contexts->tree->nodes.count - contexts->samples.count;
    if (!missing)
        return NULL;
    /* Room for the few that come later saves moving all. */
    TRY_ALLOC(vec_reserve(&contexts->samples, missing + (missing / 4)));
    TRY(parallel_ranges(contexts->env, missing, PER_HUGE_PAGE, clear_samples, contexts));
    contexts->samples.count += missing;
    return NULL;
}

pk_error *context_touch(struct contexts *contexts, context_id context,
                        struct context_samples **samples)
{
    TRY(context_cover_tree(contexts));
    *samples = &contexts->samples.items[context];
    (*samples)->exists = true;
    return NULL;
}

pk_error *context_add_records(struct sample_work *work, struct context_samples *samples,
                              sample_records *records)
{
    if (!records->count)
        return NULL;
    pk_sample_node added = {
        .records = records->items,
        .record_count = (uint32_t)sample_records_tidy(work, records->items, records->count),
    };
    pk_sample_node sum = {.records = samples->node.records,
                          .record_count = samples->node.record_count};
    sample_node_add(work, &sum, &added, 1);
    samples->node.records = sum.records;
    samples->node.record_count = sum.record_count;
    return sample_take_flags(work, &samples->flags);
}

pk_error *records_add_call(sample_records *records, sample_loc loc, name_id callee, uint64_t count,
                           uint64_t line_count)
{
    TRY_ALLOC(vec_push(records, (struct sample_record){loc, line_count, 0, PK_SAMPLE_LINE}));
    TRY_ALLOC(vec_push(records, (struct sample_record){loc, count, callee, PK_SAMPLE_CALL}));
    return NULL;
}

static pk_error *import_context(struct contexts *contexts, const struct sample_function *function,
                                const name_id *names, struct u64_map *used_keys,
                                const uint64_t *keys)
{
    context_id context;
    TRY(context_of_frames(contexts->tree, function, names, &context));
    for (size_t i = 0; i < function->frame_count; i++)
        TRY_ALLOC(u64_map_insert(used_keys, keys[function->frames[i].name], 0));
    struct context_samples *samples;
    TRY(context_touch(contexts, context, &samples));
    struct sample_work *work = sample_work_of(contexts->profile, 0);
    samples->node = sample_node_copy(work, &function->node, 1);
    sample_node_tidy(work, &samples->node, names);
    return sample_take_flags(work, &samples->flags);
}

pk_error *contexts_import(struct contexts *contexts, const pk_sample_profile *profile)
{
    AUTO_FREE name_id *names = NEW_ZEROED(name_id, profile->name_count);
    TRY_ALLOC(names);
    for (size_t i = 0; i < profile->name_count; i++)
        TRY(name_pool_intern(contexts->locator->names, 0, profile->names[i], &names[i]));
    SCOPED(u64_map_free) struct u64_map used_keys = {0};
    for (size_t i = 0; i < profile->functions.count; i++)
        TRY(import_context(contexts, &profile->functions.items[i], names, &used_keys,
                           profile->keys));
    for (size_t i = 0; i < contexts->binary->functions.count; i++)
        contexts->locator->is_profiled[i] =
            u64_map_find(&used_keys, md5_key(contexts->binary->functions.items[i].name));
    contexts->profile->flags |= profile->flags;
    return NULL;
}
