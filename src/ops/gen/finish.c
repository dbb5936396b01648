/* From functions or contexts to the profile that is written: merging, trimming and nesting. */
#include "base/md5.h"
#include "model/sample/transform.h"
#include "ops/gen/contexts.h"
#include "ops/gen/preinliner.h"

enum { DEFAULT_DENSITY_CUTOFF = 990000 };

struct thresholds {
    pk_summary summary;
    uint64_t hot, cold;
};

static pk_error *find_thresholds(const struct gen *gen, const sample_functions *functions,
                                 struct thresholds *found)
{
    TRY(sample_summarize(gen->env, functions, false, &found->summary));
    return pk_summary_thresholds(&found->summary, &gen->options.hotness, &found->hot, &found->cold);
}

/* Every source file has initialisers of these names, so their samples fit no one of them. */
static bool is_ambiguous(struct str name)
{
    return str_starts_with(name, STR("__cxx_global_var_init")) ||
           str_starts_with(name, STR("__tls_init"));
}

struct body_size {
    uint64_t lines, samples;
};

/* Drops the ambiguous inlinees, and measures what is left. */
static void sift_tree(const bool *ambiguous, pk_sample_node *node, struct body_size *size)
{
    for (size_t i = 0; i < node->record_count; i++) {
        if (node->records[i].kind == PK_SAMPLE_LINE) {
            size->lines++;
            size->samples = saturating_add(size->samples, node->records[i].count);
        }
    }
    uint32_t kept = 0;
    for (size_t i = 0; i < node->inlinee_count; i++) {
        if (ambiguous[node->inlinees[i].name])
            continue;
        sift_tree(ambiguous, &node->inlinees[i], size);
        if (kept != i)
            node->inlinees[kept] = node->inlinees[i];
        kept++;
    }
    node->inlinee_count = kept;
}

static double density_of(const struct body_size *size)
{
    return size->lines ? (double)size->samples / (double)size->lines : 0;
}

static int compare_densest_first(const void *left, const void *right)
{
    return COMPARE(density_of(right), density_of(left));
}

static double density_at_cutoff(struct body_size *sizes, size_t count, uint32_t cutoff)
{
    qsort(sizes, count, sizeof *sizes, compare_densest_first);
    double total = 0, covered = 0, density = 0;
    for (size_t i = 0; i < count; i++)
        total += (double)sizes[i].samples;
    for (size_t i = 0; i < count && covered < total * cutoff / 1e6; i++) {
        covered += (double)sizes[i].samples;
        density = density_of(&sizes[i]);
    }
    return density;
}

/* Drops the functions whose total is below `least` or that are ambiguous, and finds the density. */
static pk_error *sift_functions(struct gen *gen, uint64_t least)
{
    pk_sample_profile *profile = gen->profile;
    sample_functions *functions = &profile->functions;
    AUTO_FREE bool *ambiguous = NEW_ARRAY(bool, profile->name_count);
    AUTO_FREE struct body_size *sizes = NEW_ZEROED(struct body_size, functions->count);
    TRY_ALLOC(ambiguous && sizes);
    for (size_t i = 0; i < profile->name_count; i++)
        ambiguous[i] = is_ambiguous(profile->names[i]);
    size_t kept = 0;
    for (size_t i = 0; i < functions->count; i++) {
        struct sample_function function = functions->items[i];
        if (function.node.total < least || ambiguous[function.node.name])
            continue;
        sift_tree(ambiguous, &function.node, &sizes[kept]);
        if (function.node.total == UINT64_MAX || function.node.head == UINT64_MAX)
            function.marks |= SAMPLE_OVERFLOWED;
        functions->items[kept++] = function;
    }
    functions->count = kept;
    profile->has_stored_summary = false;
    gen->report.density = density_at_cutoff(
        sizes, kept, setting_or(gen->options.density_cutoff, DEFAULT_DENSITY_CUTOFF));
    return NULL;
}

pk_error *gen_finish_functions(struct gen *gen)
{
    sample_functions *functions = &gen->profile->functions;
    if (gen->report.mode != PK_GEN_PROFILE) {
        TRY(sample_settle_with_pool(gen->env, gen->profile, gen->names));
        for (size_t i = 0; i < functions->count; i++) {
            raise_lines_to_calls(&functions->items[i].node);
            if (gen->options.totals_from_lines)
                total_from_lines(&functions->items[i].node);
        }
    }
    struct thresholds thresholds = {0};
    if (gen->options.trim_cold)
        TRY(find_thresholds(gen, functions, &thresholds));
    return sift_functions(gen, thresholds.cold);
}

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

/* Each task goes through all contexts, and adds up those of its share of the names. */
static pk_error *sum_by_name(void *context, size_t share, unsigned worker)
{
    const struct summing *job = context;
    const struct gen *gen = job->gen;
    uint32_t marks = 0;
    for (size_t i = 1; i < gen->samples.count; i++) {
        name_id name = gen->tree.nodes.items[i].name;
        if (name / SAMPLE_GRAIN % gen->env->threads != share || !gen->samples.items[i].exists)
            continue;
        pk_sample_node *sum = &job->sums.items[name].node;
        sum->checksum = gen->samples.items[i].node.checksum;
        sample_node_add(&job->work[worker], sum, &gen->samples.items[i].node, 1);
    }
    return sample_take_marks(&job->work[worker], &marks);
}

static pk_error *thresholds_of_tree(const struct gen *gen, struct thresholds *found)
{
    size_t count = gen->profile->name_count;
    SCOPED(free_summing)
    struct summing job = {gen,
                          {NEW_ZEROED(struct sample_function, count), count, count},
                          NEW_ZEROED(struct sample_work, MAX_WORKERS)};
    TRY_ALLOC(job.sums.items && job.work);
    TRY(parallel_for(gen->env, gen->env->threads, sum_by_name, &job));
    return find_thresholds(gen, &job.sums, found);
}

static pk_error *list_context(struct gen *gen, const struct context_tree *tree, context_id context,
                              const struct context_samples *samples, context_frames *frames)
{
    TRY(context_to_frames(tree, context, frames));
    struct sample_function function = {samples->node, .frame_count = (uint32_t)frames->count,
                                       .marks = samples->marks};
    TRY_ALLOC(function.frames = arena_copy(&gen->profile->work->arena, frames->items,
                                           frames->count * sizeof *frames->items));
    TRY_ALLOC(vec_push(&gen->profile->functions, function));
    return NULL;
}

/* Cold contexts, added up under their last frames. */
struct cold_contexts {
    struct context_tree tree;
    VEC(struct context_samples) sums;
    path_items last;
};

static void free_cold_contexts(struct cold_contexts *cold)
{
    context_tree_free(&cold->tree);
    free(cold->sums.items);
    free(cold->last.items);
}

static pk_error *add_cold_context(struct gen *gen, struct cold_contexts *cold, context_id context,
                                  uint32_t frames)
{
    const struct context_node *nodes = gen->tree.nodes.items;
    for (context_id at = context; at && cold->last.count < MAX(frames, 1); at = nodes[at].parent)
        TRY_ALLOC(vec_push(&cold->last, at));
    context_id shortened = ROOT_CONTEXT;
    while (cold->last.count) {
        const struct context_node *node = &nodes[cold->last.items[--cold->last.count]];
        TRY(context_descend(&cold->tree, &shortened, shortened ? node->site : 0, node->name));
    }
    while (cold->sums.count <= shortened)
        TRY_ALLOC(vec_push(&cold->sums, (struct context_samples){0}));
    struct context_samples *sum = &cold->sums.items[shortened];
    const struct context_samples *added = &gen->samples.items[context];
    sum->exists = true;
    sum->node.name = added->node.name;
    sum->marks |= added->marks;
    sample_node_add(gen->profile->work, &sum->node, &added->node, 1);
    return sample_take_marks(gen->profile->work, &sum->marks);
}

/* Most contexts are cold and deep, so they are merged before their frames are spelled out. */
static pk_error *list_contexts(struct gen *gen, const struct sample_trimming *trimming)
{
    AUTO_FREE context_frames frames = {0};
    SCOPED(free_cold_contexts) struct cold_contexts cold = {0};
    TRY(context_tree_start(&cold.tree));
    for (context_id i = 1; i < gen->samples.count; i++) {
        const struct context_samples *samples = &gen->samples.items[i];
        if (samples->exists && trimming->merge && samples->node.total < trimming->threshold)
            TRY(add_cold_context(gen, &cold, i, trimming->frames));
        else if (samples->exists)
            TRY(list_context(gen, &gen->tree, i, samples, &frames));
    }
    for (context_id i = 1; i < cold.sums.count; i++)
        if (cold.sums.items[i].exists)
            TRY(list_context(gen, &cold.tree, i, &cold.sums.items[i], &frames));
    vec_free(&gen->samples);
    context_tree_free(&gen->tree);
    return NULL;
}

pk_error *gen_finish_contexts(struct gen *gen)
{
    const pk_gen_options *options = &gen->options;
    bool inlines = !options->inliner.disabled;
    if (inlines && !options->inliner.sizes_by_lines)
        TRY(source_load_profiled(gen, NULL));
    TRY(context_cover_tree(gen));
    TRY(take_names(gen));
    struct thresholds thresholds;
    TRY(thresholds_of_tree(gen, &thresholds));
    if (inlines)
        TRY(preinline(gen, &thresholds.summary, thresholds.cold));
    struct sample_trimming trimming = {
        .threshold = thresholds.hot,
        .merge =
            options->merge_cold_contexts ? options->merge_cold_contexts == PK_GEN_YES : !inlines,
        .trim = options->trim_cold,
        .base_only = inlines,
        .frames = options->cold_context_frames,
    };
    TRY(list_contexts(gen, &trimming));
    gen->profile->flags |= PK_SAMPLE_CONTEXTS;
    TRY(sample_settle(gen->env, gen->profile));
    TRY(sample_trim_cold_contexts(gen->env, gen->profile, trimming));
    if (!options->keep_contexts)
        TRY(sample_nest(gen->env, gen->profile, options->copy_nested_to_base));
    return sift_functions(gen, 0);
}
