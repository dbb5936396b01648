/* The last steps on a profile's functions: totals, trimming, and the density. */
#include "base/sort.h"
#include "model/sample/transform.h"
#include "ops/gen/gen.h"

enum { DEFAULT_DENSITY_CUTOFF = 990000 };

pk_error *gen_find_thresholds(const struct gen *gen, const sample_functions *functions,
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

static pk_error *find_density(struct gen *gen, const struct body_size *sizes, size_t count)
{
    AUTO_FREE struct keyed *order = NEW_ARRAY(struct keyed, count);
    TRY_ALLOC(order);
    double total = 0, covered = 0;
    for (size_t i = 0; i < count; i++) {
        order[i] = (struct keyed){falling_key(density_of(&sizes[i])), i};
        total += (double)sizes[i].samples;
    }
    TRY_ALLOC(sort_keyed(order, count));
    uint32_t cutoff = setting_or(gen->options.density_cutoff, DEFAULT_DENSITY_CUTOFF);
    for (size_t i = 0; i < count && covered < total * cutoff / 1e6; i++) {
        covered += (double)sizes[order[i].value].samples;
        gen->report.density = density_of(&sizes[order[i].value]);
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
            function->marks |= SAMPLE_OVERFLOWED;
    }
    return NULL;
}

pk_error *gen_sift_functions(struct gen *gen, uint64_t least)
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
        if (function.node.total >= least && !ambiguous[function.node.name])
            functions->items[kept++] = function;
    }
    functions->count = kept;
    profile->has_stored_summary = false;
    struct sifting job = {functions->items, ambiguous, sizes};
    TRY(parallel_ranges(gen->env, kept, SAMPLE_GRAIN, sift_trees, &job));
    return find_density(gen, sizes, kept);
}

/* A trace that starts at a call leaves its line below the call. */
static void raise_lines_to_calls(pk_sample_node *node)
{
    struct sample_record *line = NULL;
    uint64_t calls = 0;
    for (size_t i = 0; i < node->record_count; i++) {
        struct sample_record *record = &node->records[i];
        if (record->kind == PK_SAMPLE_LINE) {
            line = record;
            calls = 0;
        } else if (record->kind == PK_SAMPLE_CALL && line) {
            calls = saturating_add(calls, record->count);
            line->count = MAX(line->count, calls);
        }
    }
}

static void total_from_lines(pk_sample_node *node)
{
    node->total = 0;
    for (size_t i = 0; i < node->record_count; i++)
        if (node->records[i].kind == PK_SAMPLE_LINE)
            node->total = saturating_add(node->total, node->records[i].count);
    for (size_t i = 0; i < node->inlinee_count; i++) {
        total_from_lines(&node->inlinees[i]);
        node->total = saturating_add(node->total, node->inlinees[i].total);
    }
}

void gen_even_out(const struct gen *gen, pk_sample_node *node)
{
    bool has_contexts = gen->report.mode == PK_GEN_CONTEXTS;
    /* The order is llvm-profgen's. */
    if (gen->options.totals_from_lines && has_contexts)
        total_from_lines(node);
    raise_lines_to_calls(node);
    if (gen->options.totals_from_lines && !has_contexts)
        total_from_lines(node);
}

static pk_error *even_out_functions(void *context, size_t begin, size_t end, unsigned worker)
{
    const struct gen *gen = context;
    for (size_t i = begin; i < end; i++)
        gen_even_out(gen, &gen->profile->functions.items[i].node);
    return NULL;
}

pk_error *gen_finish_functions(struct gen *gen)
{
    sample_functions *functions = &gen->profile->functions;
    if (gen->report.mode != PK_GEN_PROFILE) {
        TRY(sample_settle_with_pool(gen->env, gen->profile, gen->names));
        TRY(parallel_ranges(gen->env, functions->count, SAMPLE_GRAIN, even_out_functions, gen));
    }
    struct thresholds thresholds = {0};
    if (gen->options.trim_cold)
        TRY(gen_find_thresholds(gen, functions, &thresholds));
    return gen_sift_functions(gen, thresholds.cold);
}
