/* From functions or contexts to the profile that is written: merging, trimming and nesting. */
#include "base/md5.h"
#include "model/sample/transform.h"
#include "ops/gen/contexts.h"
#include "ops/gen/preinliner.h"

enum { MILLION = 1000000, DEFAULT_DENSITY_CUTOFF = 990000 };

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
    for (size_t i = 0; i < count && covered < total * cutoff / MILLION; i++) {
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

static pk_error *thresholds_of_tree(const struct gen *gen, struct thresholds *found)
{
    AUTO_FREE sample_functions by_name = {0};
    TRY_ALLOC(vec_reserve(&by_name, gen->samples.count));
    for (size_t i = 1; i < gen->samples.count; i++)
        if (gen->samples.items[i].exists)
            by_name.items[by_name.count++] =
                (struct sample_function){.node = gen->samples.items[i].node};
    struct sample_work *work = NEW_ZEROED(struct sample_work, MAX_WORKERS);
    TRY_ALLOC(work);
    pk_error *error = sample_functions_settle(gen->env, &by_name, work);
    if (!error)
        error = find_thresholds(gen, &by_name, found);
    sample_work_free(work);
    free(work);
    return error;
}

/* A cold context is cut to its last frames here already, so that its other frames are never made.
 */
static pk_error *list_contexts(struct gen *gen, const struct sample_trimming *trimming)
{
    AUTO_FREE context_frames frames = {0};
    for (context_id i = 1; i < gen->samples.count; i++) {
        const struct context_samples *samples = &gen->samples.items[i];
        if (!samples->exists)
            continue;
        TRY(context_to_frames(&gen->tree, i, &frames));
        struct sample_function function = {samples->node, .frame_count = (uint32_t)frames.count,
                                           .marks = samples->marks};
        TRY_ALLOC(function.frames = arena_copy(&gen->profile->work->arena, frames.items,
                                               frames.count * sizeof *frames.items));
        TRY_ALLOC(vec_push(&gen->profile->functions, function));
    }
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
