/* The overlap of two sample profiles. Functions are paired and compared on all cores. */
#include "base/output.h"
#include "ops/overlap/sample_trees.h"
#include "ops/weights/load.h"
#include "profkit/compare.h"

#include <inttypes.h>
#include <math.h>

/* Less than the last digit printed: a similarity this close to 0 or 1 is that. */
static const double rounding_error = 0.000005;

enum { ROWS_PER_CHUNK = 512 };

/* A function of either profile or of both. */
struct pair {
    const struct sample_function *functions[SIDES];
    struct tree_overlap overlap;
    uint64_t largest[SIDES];
    double similarity; /* of the lines alone */
};

struct comparison {
    pk_overlap_options options;
    pk_sample_profile *profiles[SIDES];
    name_id *matches[SIDES];
    struct tree_rules rules;
    struct pair *pairs; /* the test profile's functions, then those that only the base has */
    size_t pair_count;
    struct tree_overlap whole;
    VEC(struct keyed) rows; /* the pairs to list */
};

static void comparison_free(struct comparison *comparison)
{
    for (int side = 0; side < SIDES; side++) {
        pk_sample_free(comparison->profiles[side]);
        free(comparison->matches[side]);
    }
    free(comparison->pairs);
    vec_free(&comparison->rows);
}

static pk_error *refuse_if_unlike(const struct comparison *comparison,
                                  const pk_input *const inputs[SIDES], uint32_t flag,
                                  const char *kind)
{
    bool in_test = comparison->profiles[TEST]->flags & flag;
    if (in_test == ((comparison->profiles[BASE]->flags & flag) != 0))
        return NULL;
    return error_headline(error_new(PK_INCOMPATIBLE, "%s is %s and %s is not",
                                    input_name(inputs[in_test]), kind,
                                    input_name(inputs[!in_test])),
                          "cannot compare %s profile with non-%s profile", kind, kind);
}

static pk_error *load(const pk_env *env, struct comparison *comparison,
                      const pk_input *const inputs[SIDES])
{
    pk_sample_profile **profiles = comparison->profiles;
    for (int side = 0; side < SIDES; side++)
        TRY(pk_sample_read(env, inputs[side], comparison->options.reading, &profiles[side]));
    TRY(refuse_if_unlike(comparison, inputs, PK_SAMPLE_PROBES, "probe-based"));
    TRY(refuse_if_unlike(comparison, inputs, PK_SAMPLE_CONTEXTS, "CS"));
    for (int side = 0; side < SIDES; side++) {
        uint64_t cold;
        TRY(sample_thresholds(env, profiles[side], comparison->options.summary_by_context,
                              comparison->options.hotness, &comparison->rules.hot_count[side],
                              &cold));
        TRY(match_names(env, sample_names(profiles[side]), sample_names(profiles[!side]),
                        &comparison->matches[side]));
        comparison->rules.matches[side] = comparison->matches[side];
    }
    return NULL;
}

static pk_error *find_in_base(const struct comparison *comparison,
                              const struct sample_function *function,
                              const struct sample_function **found)
{
    struct sample_function key = *function;
    AUTO_FREE struct sample_frame *frames = NULL;
    if (key.frame_count)
        TRY_ALLOC(key.frames = frames = NEW_ARRAY(struct sample_frame, key.frame_count));
    key.node.name = comparison->matches[TEST][key.node.name];
    for (uint32_t i = 0; i < key.frame_count; i++)
        frames[i] = (struct sample_frame){function->frames[i].site,
                                          comparison->matches[TEST][function->frames[i].name]};
    *found = sample_find_function(&comparison->profiles[BASE]->functions, &key);
    return NULL;
}

static void compare_pair(const struct tree_rules *rules, struct pair *pair)
{
    for (enum side side = BASE; side < SIDES; side++) {
        struct line_sums sums = {0};
        if (!pair->functions[side])
            continue;
        add_line_sums(&sums, &pair->functions[side]->node, rules->hot_count[side]);
        pair->overlap.samples[side] = sums.samples;
        pair->largest[side] = sums.largest;
        if (!pair->functions[!side])
            overlap_lone_tree(rules, side, sums, &pair->overlap);
    }
    if (pair->functions[BASE] && pair->functions[TEST]) {
        double similarity = overlap_trees(rules, &pair->functions[BASE]->node,
                                          &pair->functions[TEST]->node, &pair->overlap);
        pair->similarity = fabs(similarity) < rounding_error ? 0 : similarity;
    }
}

static pk_error *pair_range(void *context, size_t begin, size_t end, unsigned worker)
{
    struct comparison *comparison = context;
    for (size_t i = begin; i < end; i++) {
        const struct sample_function **functions = comparison->pairs[i].functions;
        functions[TEST] = &comparison->profiles[TEST]->functions.items[i];
        TRY(find_in_base(comparison, functions[TEST], &functions[BASE]));
    }
    return NULL;
}

static pk_error *compare_range(void *context, size_t begin, size_t end, unsigned worker)
{
    struct comparison *comparison = context;
    for (size_t i = begin; i < end; i++)
        compare_pair(&comparison->rules, &comparison->pairs[i]);
    return NULL;
}

static pk_error *compare_functions(const pk_env *env, struct comparison *comparison)
{
    const sample_functions *base = &comparison->profiles[BASE]->functions;
    size_t count = comparison->profiles[TEST]->functions.count;
    AUTO_FREE bool *paired = NEW_ZEROED(bool, base->count);
    TRY_ALLOC(paired && (comparison->pairs = NEW_ZEROED(struct pair, count + base->count)));
    TRY(parallel_ranges(env, count, ROWS_PER_CHUNK, pair_range, comparison));
    for (size_t i = 0; i < count; i++)
        if (comparison->pairs[i].functions[BASE])
            paired[comparison->pairs[i].functions[BASE] - base->items] = true;
    for (size_t i = 0; i < base->count; i++)
        if (!paired[i])
            comparison->pairs[count++].functions[BASE] = &base->items[i];
    comparison->pair_count = count;
    return parallel_ranges(env, count, SAMPLE_GRAIN, compare_range, comparison);
}

static void add_overlap(struct tree_overlap *sum, const struct tree_overlap *part)
{
    for (int side = 0; side < SIDES; side++) {
        sum->samples[side] = saturating_add(sum->samples[side], part->samples[side]);
        sum->unique[side] = saturating_add(sum->unique[side], part->unique[side]);
        sum->hot_lines.in[side] += part->hot_lines.in[side];
    }
    sum->shared = saturating_add(sum->shared, part->shared);
    sum->joined = saturating_add(sum->joined, part->joined);
    sum->hot_lines.both += part->hot_lines.both;
    sum->hot_lines.either += part->hot_lines.either;
}

static double weight(const struct comparison *comparison, const struct pair *pair, enum side side)
{
    return share_of(pair->overlap.samples[side], comparison->whole.samples[side]);
}

/* A function is also less similar if its share of the profile has changed. */
static double similarity(const struct comparison *comparison, const struct pair *pair)
{
    return pair->similarity *
           (1 - fabs(weight(comparison, pair, BASE) - weight(comparison, pair, TEST)));
}

static void render_counts(const struct hot_counts *counts, const char *title, const char *things,
                          struct buffer *to)
{
    buffer_printf(to,
                  "  %s overlap: %.3f%%\n    overlap %s: %" PRIu64
                  "\n    %s unique in base profile: %" PRIu64
                  "\n    %s unique in test profile: %" PRIu64 "\n",
                  title, share_of(counts->both, counts->either) * 100, things, counts->both, things,
                  counts->in[BASE] - counts->both, things, counts->in[TEST] - counts->both);
}

static void render_program(const struct comparison *comparison, struct buffer *to)
{
    const struct tree_overlap *whole = &comparison->whole;
    struct hot_counts functions = {0};
    struct hot_counts hot = {0};
    double sum = 0;
    for (const struct pair *pair = comparison->pairs;
         pair < comparison->pairs + comparison->pair_count; pair++) {
        const uint64_t *hot_count = comparison->rules.hot_count;
        sum += similarity(comparison, pair) *
               ((weight(comparison, pair, BASE) / 2) + (weight(comparison, pair, TEST) / 2));
        count_hot(&functions, pair->functions[BASE], pair->functions[TEST], 1);
        count_hot(&hot, pair->functions[BASE] && pair->largest[BASE] >= hot_count[BASE],
                  pair->functions[TEST] && pair->largest[TEST] >= hot_count[TEST], 1);
    }
    buffer_printf(
        to,
        "  Whole program profile similarity: %.3f%%\n  Whole program sample overlap: %.3f%%\n"
        "    percentage of samples unique in base profile: %.3f%%\n"
        "    percentage of samples unique in test profile: %.3f%%\n"
        "    total samples in base profile: %" PRIu64
        "\n    total samples in test profile: %" PRIu64 "\n",
        (fabs(sum - 1) < rounding_error ? 1 : sum) * 100,
        share_of(whole->shared, whole->joined) * 100,
        share_of(whole->unique[BASE], whole->samples[BASE]) * 100,
        share_of(whole->unique[TEST], whole->samples[TEST]) * 100, whole->samples[BASE],
        whole->samples[TEST]);
    render_counts(&functions, "Function", "functions", to);
    render_counts(&hot, "Hot-function", "hot functions", to);
    render_counts(&whole->hot_lines, "Hot-block", "hot blocks", to);
}

static bool is_listed(const struct comparison *comparison, const struct pair *pair,
                      struct buffer *name)
{
    const pk_overlap_options *options = &comparison->options;
    if (options->has_value_cutoff && pair->largest[TEST] >= options->value_cutoff)
        return true;
    if (!pair->functions[BASE])
        return false;
    if (similarity(comparison, pair) < (double)options->similarity_cutoff / 1000000)
        return true;
    if (!options->function || !*options->function)
        return false;
    name->size = 0;
    sample_render_function_name(name, comparison->profiles[BASE]->names, pair->functions[BASE]);
    return str_contains(buffer_text(name), str_of(options->function));
}

static pk_error *choose_rows(struct comparison *comparison)
{
    SCOPED(buffer_free) struct buffer name = {0};
    for (size_t i = 0; i < comparison->profiles[TEST]->functions.count; i++)
        if (is_listed(comparison, &comparison->pairs[i], &name))
            TRY_ALLOC(vec_push(&comparison->rows,
                               (struct keyed){~comparison->pairs[i].overlap.samples[BASE], i}));
    TRY_ALLOC(sort_keyed(comparison->rows.items, comparison->rows.count));
    return buffer_check(&name);
}

static void pad_to(struct buffer *to, size_t end)
{
    buffer_repeat(to, ' ', end > to->size ? end - to->size : 1);
}

static void render_row(const struct comparison *comparison, const struct pair *pair,
                       struct buffer *to)
{
    static const uint8_t column_ends[] = {15, 30, 43, 53, 67, 81, 96, 111};
    const struct tree_overlap *overlap = &pair->overlap;
    const double shares[] = {weight(comparison, pair, BASE),
                             weight(comparison, pair, TEST),
                             similarity(comparison, pair),
                             share_of(overlap->shared, overlap->joined),
                             share_of(overlap->unique[BASE], overlap->samples[BASE]),
                             share_of(overlap->unique[TEST], overlap->samples[TEST])};
    size_t start = to->size;
    for (size_t i = 0; i < COUNT_OF(column_ends); i++) {
        if (i < COUNT_OF(shares))
            buffer_printf(to, "%.2f%%", shares[i] * 100);
        else
            buffer_decimal(to, overlap->samples[i - COUNT_OF(shares)]);
        pad_to(to, start + column_ends[i]);
    }
    sample_render_function_name(to, comparison->profiles[TEST]->names, pair->functions[TEST]);
    buffer_char(to, '\n');
}

static pk_error *render_rows(void *context, size_t begin, size_t end, unsigned worker,
                             struct buffer *to)
{
    const struct comparison *comparison = context;
    if (!begin)
        buffer_c_str(to, "Function-level details:\nBase weight    Test weight    Similarity   "
                         "Overlap   Base unique   "
                         "Test unique   Base samples   Test samples   Function name\n");
    for (size_t i = begin; i < end; i++)
        render_row(comparison, &comparison->pairs[comparison->rows.items[i].value], to);
    return NULL;
}

pk_error *pk_sample_overlap(const pk_env *env, const pk_input *base, const pk_input *test,
                            const pk_overlap_options *options, pk_output *output)
{
    const pk_input *const inputs[SIDES] = {base, test};
    SCOPED(comparison_free) struct comparison comparison = {0};
    SCOPED(buffer_free) struct buffer text = {0};
    TRY(OPTIONS_LOAD(&comparison.options, options));
    TRY(load(env, &comparison, inputs));
    TRY(compare_functions(env, &comparison));
    for (size_t i = 0; i < comparison.pair_count; i++)
        add_overlap(&comparison.whole, &comparison.pairs[i].overlap);
    for (int side = 0; side < SIDES; side++)
        if (!comparison.whole.samples[side])
            buffer_printf(&text, "Sum of sample counts for profile %s is 0.\n",
                          input_name(inputs[side]));
    if (comparison.whole.samples[BASE] && comparison.whole.samples[TEST]) {
        buffer_printf(&text,
                      "Profile overlap information for base_profile: %s and test_profile: "
                      "%s\nProgram level:\n",
                      input_name(base), input_name(test));
        render_program(&comparison, &text);
        TRY(choose_rows(&comparison));
    }
    TRY(output_drain(output, &text));
    return output_render(env, output, comparison.rows.count, ROWS_PER_CHUNK, render_rows,
                         &comparison);
}
