#include "ops/gen/contexts.h"

#include "base/md5.h"

static pk_error *clear_samples(void *context, size_t begin, size_t end, unsigned worker)
{
    const struct gen *gen = context;
    for (size_t i = gen->samples.count + begin; i < gen->samples.count + end; i++)
        gen->samples.items[i] =
            (struct context_samples){.node.name = gen->tree.nodes.items[i].name};
    return NULL;
}

pk_error *context_cover_tree(struct gen *gen)
{
    enum { PER_HUGE_PAGE = (2 << 20) / sizeof(struct context_samples) };
    size_t missing = gen->tree.nodes.count - gen->samples.count;
    if (!missing)
        return NULL;
    /* Room for the few that come later saves moving all. */
    TRY_ALLOC(vec_reserve(&gen->samples, missing + (missing / 4)));
    TRY(parallel_ranges(gen->env, missing, PER_HUGE_PAGE, clear_samples, gen));
    gen->samples.count += missing;
    return NULL;
}

pk_error *context_touch(struct gen *gen, context_id context, struct context_samples **samples)
{
    TRY(context_cover_tree(gen));
    *samples = &gen->samples.items[context];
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
    return sample_take_marks(work, &samples->marks);
}

pk_error *records_add_call(sample_records *records, sample_loc loc, name_id callee, uint64_t count,
                           uint64_t line_count)
{
    TRY_ALLOC(vec_push(records, (struct sample_record){loc, line_count, 0, PK_SAMPLE_LINE}));
    TRY_ALLOC(vec_push(records, (struct sample_record){loc, count, callee, PK_SAMPLE_CALL}));
    return NULL;
}

pk_error *contexts_group(const struct gen *gen, struct contexts_by_name *groups)
{
    const struct context_node *nodes = gen->tree.nodes.items;
    size_t count = gen->tree.nodes.count - 1, name_count = gen->profile->name_count;
    uint32_t *starts = groups->starts = NEW_ZEROED(uint32_t, name_count + 2);
    TRY_ALLOC(starts && (groups->all = NEW_ARRAY(context_id, count)));
    for (size_t i = 1; i <= count; i++)
        starts[nodes[i].name + 2]++;
    for (size_t name = 0; name < name_count; name++)
        starts[name + 2] += starts[name + 1];
    for (context_id i = 1; i <= count; i++)
        groups->all[starts[nodes[i].name + 1]++] = i;
    return NULL;
}

void contexts_by_name_free(struct contexts_by_name *groups)
{
    free(groups->starts);
    free(groups->all);
}

static pk_error *import_context(struct gen *gen, const struct sample_function *function,
                                const name_id *names, struct u64_map *used_keys,
                                const uint64_t *keys)
{
    context_id context = ROOT_CONTEXT;
    for (size_t i = 0; i < function->frame_count; i++) {
        name_id name = function->frames[i].name;
        TRY(context_descend(&gen->tree, &context, i ? function->frames[i - 1].site : 0,
                            names[name]));
        TRY_ALLOC(u64_map_insert(used_keys, keys[name], 0));
    }
    struct context_samples *samples;
    TRY(context_touch(gen, context, &samples));
    struct sample_work *work = gen->profile->work;
    samples->node = sample_node_copy(work, &function->node, 1);
    sample_node_tidy(work, &samples->node, names);
    return sample_take_marks(work, &samples->marks);
}

pk_error *contexts_import(struct gen *gen, const pk_sample_profile *profile)
{
    AUTO_FREE name_id *names = NEW_ZEROED(name_id, profile->name_count);
    TRY_ALLOC(names);
    for (size_t i = 0; i < profile->name_count; i++)
        TRY(name_pool_intern(gen->names, 0, profile->names[i], &names[i]));
    SCOPED(u64_map_free) struct u64_map used_keys = {0};
    for (size_t i = 0; i < profile->functions.count; i++)
        TRY(import_context(gen, &profile->functions.items[i], names, &used_keys, profile->keys));
    for (size_t i = 0; i < gen->binary.functions.count; i++)
        gen->is_profiled[i] =
            u64_map_find(&used_keys, md5_key(gen->binary.functions.items[i].name));
    gen->profile->flags |= profile->flags;
    return NULL;
}
