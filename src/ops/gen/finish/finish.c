/* The last steps on a profile's functions: totals, trimming, and the density. */
#include "ops/gen/finish/finish.h"

#include "model/sample/transform.h"
#include "ops/gen/symbolize/even_out.h"

enum { DEFAULT_DENSITY_CUTOFF = 990000 };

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

static pk_error *find_density(const struct body_size *sizes, size_t count, uint32_t cutoff,
                              double *density)
{
    AUTO_FREE struct keyed *order = NEW_ARRAY(struct keyed, count);
    TRY_ALLOC(order);
    double total = 0, covered = 0;
    for (size_t i = 0; i < count; i++) {
        order[i] = (struct keyed){falling_key(density_of(&sizes[i])), i};
        total += (double)sizes[i].samples;
    }
    TRY_ALLOC(sort_keyed(order, count));
    for (size_t i = 0; i < count && covered < total * cutoff / 1e6; i++) {
        covered += (double)sizes[order[i].value].samples;
        *density = density_of(&sizes[order[i].value]);
    }
    return NULL;
}

struct sifting {
    struct sample_function *functions;
    const bool *ambiguous;
    struct body_size *sizes;
};

static pk_error *sift_trees(void *context, size_t begin, size_t end, unsigned worker)
{
    const struct sifting *job = context;
    for (size_t i = begin; i < end; i++) {
        struct sample_function *function = &job->functions[i];
        sift_tree(job->ambiguous, &function->node, &job->sizes[i]);
        if (function->node.total == UINT64_MAX || function->node.head == UINT64_MAX)
            function->flags |= SAMPLE_OVERFLOWED;
    }
    return NULL;
}

pk_error *finish_profile(const pk_env *env, const pk_gen_options *options,
                         pk_sample_profile *profile, double *density)
{
    sample_functions *functions = &profile->functions;
    AUTO_FREE bool *ambiguous = NEW_ARRAY(bool, profile->name_count);
    AUTO_FREE struct body_size *sizes = NEW_ZEROED(struct body_size, functions->count);
    TRY_ALLOC(ambiguous && sizes);
    for (size_t i = 0; i < profile->name_count; i++)
        ambiguous[i] = is_ambiguous(profile->names[i]);
    size_t kept = 0;
    for (size_t i = 0; i < functions->count; i++) {
        struct sample_function function = functions->items[i];
        if (!ambiguous[function.node.name])
            functions->items[kept++] = function;
    }
    functions->count = kept;
    profile->has_stored_summary = false;
    struct sifting job = {functions->items, ambiguous, sizes};
    TRY(parallel_ranges(env, kept, SAMPLE_GRAIN, sift_trees, &job));
    return find_density(sizes, kept, setting_or(options->density_cutoff, DEFAULT_DENSITY_CUTOFF),
                        density);
}

struct evening {
    const pk_gen_options *options;
    struct sample_function *functions;
};

static pk_error *even_out_functions(void *context, size_t begin, size_t end, unsigned worker)
{
    const struct evening *job = context;
    for (size_t i = begin; i < end; i++)
        even_out(job->options, false, &job->functions[i].node);
    return NULL;
}

pk_error *finish_functions(const pk_env *env, const pk_gen_options *options,
                           struct name_pool *names, pk_sample_profile *profile)
{
    sample_functions *functions = &profile->functions;
    if (names) {
        TRY(sample_normalize_with_pool(env, profile, names));
        TRY(parallel_ranges(env, functions->count, SAMPLE_GRAIN, even_out_functions,
                            &(struct evening){options, functions->items}));
    }
    if (!options->trim_cold)
        return NULL;
    pk_summary summary;
    uint64_t hot, cold;
    TRY(sample_summarize(env, functions, false, &summary));
    TRY(pk_summary_thresholds(&summary, &options->hotness, &hot, &cold));
    size_t kept = 0;
    for (size_t i = 0; i < functions->count; i++)
        if (functions->items[i].node.total >= cold)
            functions->items[kept++] = functions->items[i];
    functions->count = kept;
    return NULL;
}
