/* From the tree of contexts to the profile that is written: merging, trimming and nesting. */
#include "base/md5.h"
#include "model/sample/transform.h"
#include "ops/gen/contexts.h"
#include "ops/gen/preinliner.h"

/* Ends the interning, and gives the profile its names with their keys. */
static pk_error *take_names(struct gen *gen)
{
    pk_sample_profile *profile = gen->profile;
    TRY(name_pool_take(gen->names, &profile->texts, &profile->names, &profile->name_count));
    TRY_ALLOC(profile->keys = NEW_ARRAY(uint64_t, profile->name_count));
    md5_keys(profile->names, profile->name_count, profile->keys);
    for (size_t i = 0; i < profile->name_count && profile->flags & PK_SAMPLE_MD5; i++) {
        uint64_t key;
        if (profile->names[i].data && sample_text_is_key(profile->names[i], profile->flags, &key))
            profile->keys[i] = key;
    }
    return NULL;
}

struct summing {
    const struct gen *gen;
    const struct contexts_by_name *groups;
    sample_functions sums; /* by name */
    struct sample_work *work;
};

static void free_summing(struct summing *job)
{
    if (job->work)
        sample_work_free(job->work);
    free(job->work);
    free(job->sums.items);
}

static pk_error *sum_by_name(void *context, size_t begin, size_t end, unsigned worker)
{
    const struct summing *job = context;
    uint32_t marks = 0;
    for (size_t i = job->groups->starts[begin]; i < job->groups->starts[end]; i++) {
        const struct context_samples *samples = contexts_samples_at(job->gen, job->groups, i);
        if (!samples->exists)
            continue;
        pk_sample_node *sum = &job->sums.items[samples->node.name].node;
        sum->checksum = samples->node.checksum;
        sample_node_add(&job->work[worker], sum, &samples->node, 1);
    }
    return sample_take_marks(&job->work[worker], &marks);
}

static pk_error *thresholds_of_tree(const struct gen *gen, const struct contexts_by_name *groups,
                                    struct thresholds *found)
{
    size_t count = gen->profile->name_count;
    SCOPED(free_summing)
    struct summing job = {gen,
                          groups,
                          {NEW_ZEROED(struct sample_function, count), count, count},
                          NEW_ZEROED(struct sample_work, MAX_WORKERS)};
    TRY_ALLOC(job.sums.items && job.work);
    TRY(parallel_ranges(gen->env, count, NAMES_GRAIN, sum_by_name, &job));
    return gen_find_thresholds(gen, &job.sums, found);
}

struct listing {
    struct gen *gen;
    const struct contexts_by_name *groups;
    const struct sample_trimming *trimming;
    sample_functions listed[MAX_WORKERS];
};

static void free_listing(struct listing *job)
{
    for (size_t i = 0; i < MAX_WORKERS; i++)
        free(job->listed[i].items);
}

/* The contexts of some names. The cold ones add up under their last frames. */
struct listing_task {
    struct sample_work *work;
    sample_functions *listed;
    context_frames frames;
    struct context_tree cold;
    VEC(struct context_samples) cold_sums;
    path_items last;
};

static void free_task(struct listing_task *task)
{
    free(task->frames.items);
    context_tree_free(&task->cold);
    free(task->cold_sums.items);
    free(task->last.items);
}

static pk_error *list_context(struct listing_task *task, const struct context_tree *tree,
                              context_id context, const struct context_samples *samples)
{
    context_frames *frames = &task->frames;
    TRY(context_to_frames(tree, context, frames));
    struct sample_function function = {samples->node, .frame_count = (uint32_t)frames->count,
                                       .marks = samples->marks};
    TRY_ALLOC(function.frames = arena_copy(&task->work->arena, frames->items,
                                           frames->count * sizeof *frames->items));
    TRY_ALLOC(vec_push(task->listed, function));
    return NULL;
}

static pk_error *add_cold_context(const struct gen *gen, struct listing_task *task,
                                  context_id context, uint32_t frames)
{
    const struct context_node *nodes = gen->tree.nodes.items;
    const struct context_samples *added = &gen->samples.items[context];
    for (context_id at = context; at && task->last.count < frames; at = nodes[at].parent)
        TRY_ALLOC(vec_push(&task->last, at));
    context_id shortened = ROOT_CONTEXT;
    while (task->last.count) {
        const struct context_node *node = &nodes[task->last.items[--task->last.count]];
        TRY(context_descend(&task->cold, &shortened, shortened ? node->site : 0, node->name));
    }
    while (task->cold_sums.count <= shortened)
        TRY_ALLOC(vec_push(&task->cold_sums, (struct context_samples){0}));
    struct context_samples *sum = &task->cold_sums.items[shortened];
    sum->exists = true;
    sum->node.name = added->node.name;
    sum->marks |= added->marks;
    sample_node_add(task->work, &sum->node, &added->node, 1);
    return sample_take_marks(task->work, &sum->marks);
}

/* Most contexts are cold and deep, so they are merged before their frames are spelled out. */
static pk_error *list_names(void *context, size_t begin, size_t end, unsigned worker)
{
    struct listing *job = context;
    const struct gen *gen = job->gen;
    SCOPED(free_task)
    struct listing_task task = {&gen->profile->work[worker], .listed = &job->listed[worker]};
    TRY(context_tree_start(&task.cold));
    for (size_t i = job->groups->starts[begin]; i < job->groups->starts[end]; i++) {
        const struct context_samples *samples = contexts_samples_at(gen, job->groups, i);
        if (samples->exists && job->trimming->merge &&
            samples->node.total < job->trimming->threshold)
            TRY(add_cold_context(gen, &task, job->groups->all[i], MAX(job->trimming->frames, 1)));
        else if (samples->exists)
            TRY(list_context(&task, &gen->tree, job->groups->all[i], samples));
    }
    for (context_id i = 1; i < task.cold_sums.count; i++)
        if (task.cold_sums.items[i].exists)
            TRY(list_context(&task, &task.cold, i, &task.cold_sums.items[i]));
    return NULL;
}

static pk_error *list_contexts(struct gen *gen, const struct contexts_by_name *groups,
                               const struct sample_trimming *trimming)
{
    SCOPED(free_listing) struct listing job = {gen, groups, .trimming = trimming};
    TRY(parallel_ranges(gen->env, gen->profile->name_count, NAMES_GRAIN, list_names, &job));
    vec_free(&gen->samples);
    context_tree_free(&gen->tree);
    for (unsigned i = 0; i < gen->env->threads; i++)
        for (size_t j = 0; j < job.listed[i].count; j++)
            TRY_ALLOC(vec_push(&gen->profile->functions, job.listed[i].items[j]));
    return NULL;
}

pk_error *gen_finish_contexts(struct gen *gen)
{
    const pk_gen_options *options = &gen->options;
    bool inlines = !options->inliner.disabled;
    if (inlines && !options->inliner.sizes_by_lines)
        TRY(source_load_profiled(gen));
    TRY(context_cover_tree(gen));
    TRY(take_names(gen));
    SCOPED(contexts_by_name_free) struct contexts_by_name groups = {0};
    TRY(contexts_group(gen, &groups));
    struct thresholds thresholds;
    TRY(thresholds_of_tree(gen, &groups, &thresholds));
    if (inlines)
        TRY(preinline(gen, &groups, &thresholds));
    struct sample_trimming trimming = {
        .threshold = thresholds.hot,
        .merge =
            options->merge_cold_contexts ? options->merge_cold_contexts == PK_GEN_YES : !inlines,
        .trim = options->trim_cold,
        .base_only = inlines,
        .frames = options->cold_context_frames,
    };
    TRY(list_contexts(gen, &groups, &trimming));
    gen->profile->flags |= PK_SAMPLE_CONTEXTS;
    TRY(sample_settle(gen->env, gen->profile));
    TRY(sample_trim_cold_contexts(gen->env, gen->profile, trimming));
    if (!options->keep_contexts)
        TRY(sample_nest(gen->env, gen->profile, options->copy_nested_to_base));
    return gen_sift_functions(gen, 0);
}
