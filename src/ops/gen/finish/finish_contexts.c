/* From the tree of contexts to the profile that is written: merging, trimming and nesting. */
#include "base/md5.h"
#include "model/sample/transform.h"
#include "ops/gen/finish/finish.h"
#include "ops/gen/preinline/preinliner.h"

/* Ends the interning, and gives the profile its names with their keys. */
static pk_error *take_names(struct contexts *contexts)
{
    pk_sample_profile *profile = contexts->profile;
    TRY(name_pool_take(contexts->locator->names, &profile->texts, &profile->names,
                       &profile->name_count));
    TRY_ALLOC(profile->keys = NEW_ARRAY(uint64_t, profile->name_count));
    md5_keys(profile->names, profile->name_count, profile->keys);
    for (size_t i = 0; i < profile->name_count && profile->flags & PK_SAMPLE_MD5; i++) {
        uint64_t key;
        if (profile->names[i].data && sample_text_is_key(profile->names[i], profile->flags, &key))
            profile->keys[i] = key;
    }
    return NULL;
}

/*
 * Each worker takes all contexts of some names. It meets them in order of id, which is their order
 * in memory; name by name, nearly each would miss the cache.
 */
static void share_by_name(const void *context, size_t begin, size_t end, uint16_t *shares)
{
    const struct contexts *contexts = context;
    uint32_t count = parallel_workers(contexts->env);
    for (size_t i = begin; i < end; i++)
        shares[i] = (uint16_t)(contexts->tree->nodes.items[i].name % count);
}

static const pk_env *threads_for(const struct contexts *contexts)
{
    return threads_if(contexts->samples.count > CONTEXTS_GRAIN, contexts->env);
}

struct summing {
    const struct contexts *contexts;
    const struct distribution *shares;
    sample_functions sums; /* by name */
    sample_workers workers;
};

static void free_summing(struct summing *job)
{
    sample_workers_free(&job->workers);
    free(job->sums.items);
}

static pk_error *sum_by_name(void *context, size_t share, unsigned worker)
{
    const struct summing *job = context;
    uint32_t flags = 0;
    for (size_t i = job->shares->starts[share]; i < job->shares->starts[share + 1]; i++) {
        const struct context_samples *samples =
            &job->contexts->samples.items[job->shares->items[i]];
        if (!samples->exists)
            continue;
        pk_sample_node *sum = &job->sums.items[samples->node.name].node;
        sum->checksum = samples->node.checksum;
        sample_node_add(per_worker_at(&job->workers, worker), sum, &samples->node, 1);
    }
    return sample_take_flags(per_worker_at(&job->workers, worker), &flags);
}

static pk_error *summarize_tree(const struct contexts *contexts, const struct distribution *shares,
                                pk_summary *summary)
{
    size_t count = contexts->profile->name_count;
    SCOPED(free_summing)
    struct summing job = {contexts, shares,
                          .sums = {NEW_ZEROED(struct sample_function, count), count, count}};
    TRY_ALLOC(job.sums.items && per_worker_reserve(&job.workers, contexts->env));
    TRY(parallel_for(threads_for(contexts), parallel_workers(contexts->env), sum_by_name, &job));
    return sample_summarize(contexts->env, &job.sums, false, summary);
}

struct listing {
    struct contexts *contexts;
    const struct distribution *shares;
    const struct sample_trimming *trimming;
    PER_WORKER(sample_functions) listed;
};

static void free_listing(struct listing *job)
{
    per_worker_free(&job->listed, free_pointed_to);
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
                                       .flags = samples->flags};
    TRY_ALLOC(function.frames = arena_copy(&task->work->arena, frames->items,
                                           frames->count * sizeof *frames->items));
    TRY_ALLOC(vec_push(task->listed, function));
    return NULL;
}

static pk_error *add_cold_context(const struct contexts *contexts, struct listing_task *task,
                                  context_id context, uint32_t frames)
{
    const struct context_node *nodes = contexts->tree->nodes.items;
    const struct context_samples *added = &contexts->samples.items[context];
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
    sum->flags |= added->flags;
    sample_node_add(task->work, &sum->node, &added->node, 1);
    return sample_take_flags(task->work, &sum->flags);
}

/* Most contexts are cold and deep, so they are merged before their frames are spelled out. */
static pk_error *list_names(void *context, size_t share, unsigned worker)
{
    struct listing *job = context;
    const struct contexts *contexts = job->contexts;
    SCOPED(free_task)
    struct listing_task task = {sample_work_of(contexts->profile, worker),
                                .listed = per_worker_at(&job->listed, worker)};
    TRY(context_tree_start(&task.cold));
    for (size_t i = job->shares->starts[share]; i < job->shares->starts[share + 1]; i++) {
        const struct context_samples *samples = &contexts->samples.items[job->shares->items[i]];
        if (samples->exists && job->trimming->merge &&
            samples->node.total < job->trimming->threshold)
            TRY(add_cold_context(contexts, &task, job->shares->items[i],
                                 MAX(job->trimming->frames, 1)));
        else if (samples->exists)
            TRY(list_context(&task, contexts->tree, job->shares->items[i], samples));
    }
    for (context_id i = 1; i < task.cold_sums.count; i++)
        if (task.cold_sums.items[i].exists)
            TRY(list_context(&task, &task.cold, i, &task.cold_sums.items[i]));
    return NULL;
}

static pk_error *list_contexts(struct contexts *contexts, const struct distribution *shares,
                               const struct sample_trimming *trimming)
{
    SCOPED(free_listing) struct listing job = {contexts, shares, .trimming = trimming};
    TRY_ALLOC(per_worker_reserve(&job.listed, contexts->env));
    TRY(parallel_for(threads_for(contexts), parallel_workers(contexts->env), list_names, &job));
    vec_free(&contexts->samples);
    context_tree_free(contexts->tree);
    FOR_EACH_WORKER (listed, &job.listed)
        for (size_t j = 0; j < listed->count; j++)
            TRY_ALLOC(vec_push(&contexts->profile->functions, listed->items[j]));
    return NULL;
}

pk_error *finish_contexts(struct contexts *contexts)
{
    const pk_gen_options *options = contexts->options;
    bool inlines = !options->inliner.disabled;
    if (inlines && !options->inliner.sizes_by_lines)
        TRY(locator_load_maps(contexts->locator));
    TRY(context_cover_tree(contexts));
    TRY(take_names(contexts));
    SCOPED(distribution_free) struct distribution shares = {0};
    TRY(distribute(contexts->env, contexts->samples.count, parallel_workers(contexts->env),
                   share_by_name, contexts, &shares));
    pk_summary summary;
    uint64_t hot, cold;
    TRY(summarize_tree(contexts, &shares, &summary));
    TRY(pk_summary_thresholds(&summary, &options->hotness, &hot, &cold));
    if (inlines)
        TRY(preinline(contexts, &summary, cold));
    struct sample_trimming trimming = {
        .threshold = hot,
        .merge =
            options->merge_cold_contexts ? options->merge_cold_contexts == PK_GEN_YES : !inlines,
        .trim = options->trim_cold,
        .base_only = inlines,
        .frames = options->cold_context_frames,
    };
    TRY(list_contexts(contexts, &shares, &trimming));
    contexts->profile->flags |= PK_SAMPLE_CONTEXTS;
    TRY(sample_normalize(contexts->env, contexts->profile));
    TRY(sample_trim_cold_contexts(contexts->env, contexts->profile, trimming));
    if (!options->keep_contexts)
        TRY(sample_nest(contexts->env, contexts->profile, options->copy_nested_to_base));
    return NULL;
}
