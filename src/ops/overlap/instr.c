/*
 * The overlap of two instrumentation profiles: over all counters, the smaller of a counter's two
 * shares of its profile. Each kind of value profile is measured in the same way.
 */
#include "base/output.h"
#include "ops/weights/load.h"
#include "profkit/compare.h"

#include <inttypes.h>

/* The counters, then each kind of value. */
enum { EDGES, FIRST_VALUE_KIND, MEASURES = FIRST_VALUE_KIND + PK_VALUE_KINDS };
enum { RECORDS_PER_CHUNK = 4096, UNRUN_PER_CHUNK = 32768 };

static const char *const measure_names[MEASURES] = {"Edge", "IndirectCall", "MemOP", "VTable"};

struct measures {
    double of[MEASURES];
};

struct totals {
    struct measures base, test;
};

/* Of the test profile's functions, or of one function's counters. */
struct tally {
    uint64_t count;
    struct measures shares;
};

struct outcome {
    struct tally overlap, mismatch, unique;
};

struct comparison {
    pk_overlap_options options;
    struct named_records base, test;
    name_id *base_names; /* of the test profile's names; NULL if the two share them */
    struct totals totals;
    struct outcome *outcomes; /* of each chunk, so that sums do not depend on the threads */
};

typedef VEC(struct keyed) value_list;

struct value_lists {
    value_list base, test;
};

static void comparison_free(struct comparison *comparison)
{
    named_records_free(&comparison->base);
    named_records_free(&comparison->test);
    free(comparison->base_names);
    free(comparison->outcomes);
}

static void value_lists_free(struct value_lists *lists)
{
    vec_free(&lists->base);
    vec_free(&lists->test);
}

static bool is_chosen(const struct comparison *comparison, const pk_instr_profile *profile,
                      const struct instr_record *record)
{
    return !(profile->flags & PK_INSTR_IR) ||
           instr_has_context_bit(record) == comparison->options.context_sensitive;
}

static void add_record(struct measures *sums, const struct instr_record *record)
{
    sums->of[EDGES] += (double)instr_record_total(record);
    for (uint32_t i = 0; i < record->value_count; i++)
        sums->of[FIRST_VALUE_KIND + record->values[i].kind] += (double)record->values[i].count;
}

static void add_measures(struct measures *sums, const struct measures *more)
{
    for (size_t i = 0; i < MEASURES; i++)
        sums->of[i] += more->of[i];
}

static size_t chunk_count(const pk_instr_profile *profile)
{
    return (profile->records.count + RECORDS_PER_CHUNK - 1) / RECORDS_PER_CHUNK;
}

struct summing {
    const struct comparison *comparison;
    const pk_instr_profile *profile;
    struct measures *chunks;
};

static pk_error *sum_chunk(void *context, size_t begin, size_t end, unsigned worker)
{
    const struct summing *job = context;
    struct measures sums = {0};
    for (size_t i = begin; i < end; i++)
        if (is_chosen(job->comparison, job->profile, &job->profile->records.items[i]))
            add_record(&sums, &job->profile->records.items[i]);
    job->chunks[begin / RECORDS_PER_CHUNK] = sums;
    return NULL;
}

static pk_error *sum_profile(const pk_env *env, const struct comparison *comparison,
                             const pk_instr_profile *profile, struct measures *sums)
{
    AUTO_FREE struct measures *chunks = NEW_ZEROED(struct measures, chunk_count(profile));
    TRY_ALLOC(chunks);
    TRY(parallel_ranges(env, profile->records.count, RECORDS_PER_CHUNK, sum_chunk,
                        &(struct summing){comparison, profile, chunks}));
    for (size_t i = 0; i < chunk_count(profile); i++)
        add_measures(sums, &chunks[i]);
    return NULL;
}

static double smaller_share(uint64_t base, uint64_t test, const struct totals *totals,
                            uint32_t measure)
{
    if (!base || !test)
        return 0;
    return MIN((double)base / totals->base.of[measure], (double)test / totals->test.of[measure]);
}

static double score_counters(const struct instr_record *base, const struct instr_record *test,
                             const struct totals *totals)
{
    double score = 0;
    for (uint32_t i = 0; i < test->counter_count && !instr_is_pseudo(base); i++)
        score += smaller_share(base->counters[i], test->counters[i], totals, EDGES);
    return score;
}

/* Takes the values that belong to the site, as (value, count) in order of value. */
static bool take_site(const pk_value **values, const pk_value *end, pk_value site, value_list *list)
{
    for (list->count = 0;
         *values < end && (*values)->kind == site.kind && (*values)->site == site.site; ++*values)
        if (!vec_push(list, (struct keyed){(*values)->value, (*values)->count}))
            return false;
    return sort_keyed(list->items, list->count);
}

static pk_error *score_values(const struct instr_record *base, const struct instr_record *test,
                              const struct totals *totals, struct value_lists *lists,
                              struct measures *scores)
{
    if (!base->value_count || !test->value_count)
        return NULL;
    const pk_value *a = base->values;
    const pk_value *b = test->values;
    const pk_value *a_end = a + base->value_count;
    const pk_value *b_end = b + test->value_count;
    while (a < a_end && b < b_end) {
        pk_value site = (a->kind != b->kind ? a->kind < b->kind : a->site < b->site) ? *a : *b;
        TRY_ALLOC(take_site(&a, a_end, site, &lists->base) &&
                  take_site(&b, b_end, site, &lists->test));
        for (size_t i = 0, j = 0; i < lists->base.count && j < lists->test.count;) {
            struct keyed left = lists->base.items[i];
            struct keyed right = lists->test.items[j];
            if (left.key == right.key)
                scores->of[FIRST_VALUE_KIND + site.kind] +=
                    smaller_share(left.value, right.value, totals, FIRST_VALUE_KIND + site.kind);
            i += left.key <= right.key;
            j += right.key <= left.key;
        }
    }
    return NULL;
}

static void render_outcome(const struct outcome *outcome, const struct totals *totals,
                           const char *unit, struct buffer *to)
{
    buffer_printf(to, "  # of %s overlap: %" PRIu64 "\n", unit, outcome->overlap.count);
    if (outcome->mismatch.count)
        buffer_printf(to, "  # of %s mismatch: %" PRIu64 "\n", unit, outcome->mismatch.count);
    if (outcome->unique.count)
        buffer_printf(to, "  # of %s only in test_profile: %" PRIu64 "\n", unit,
                      outcome->unique.count);
    for (size_t i = 0; i < MEASURES; i++) {
        const char *name = measure_names[i];
        if (totals->base.of[i] < 1 && totals->test.of[i] < 1)
            continue;
        buffer_printf(to, "  %s profile overlap: %.3f%%\n", name,
                      outcome->overlap.shares.of[i] * 100);
        if (outcome->mismatch.count)
            buffer_printf(to, "  Mismatched count percentage (%s): %.3f%%\n", name,
                          outcome->mismatch.shares.of[i] * 100);
        if (outcome->unique.count)
            buffer_printf(to, "  Percentage of %s profile only in test_profile: %.3f%%\n", name,
                          outcome->unique.shares.of[i] * 100);
        buffer_printf(to, "  %s profile base count sum: %.0f\n  %s profile test count sum: %.0f\n",
                      name, totals->base.of[i], name, totals->test.of[i]);
    }
}

static bool is_listed(const pk_overlap_options *options, struct str name,
                      const struct instr_record *test)
{
    for (uint32_t i = 0; options->has_value_cutoff && i < test->counter_count; i++)
        if (test->counters[i] >= options->value_cutoff)
            return true;
    return options->function && *options->function && str_contains(name, str_of(options->function));
}

static pk_error *render_function(struct str name, const struct instr_record *base,
                                 const struct instr_record *test, struct value_lists *lists,
                                 struct buffer *to)
{
    struct totals totals = {0};
    add_record(&totals.base, base);
    add_record(&totals.test, test);
    struct outcome outcome = {
        .overlap = {test->counter_count, {{score_counters(base, test, &totals)}}}};
    TRY(score_values(base, test, &totals, lists, &outcome.overlap.shares));
    buffer_printf(to, "Function level:\n  Function: %.*s (Hash=%" PRIu64 ")\n", STR_ARG(name),
                  test->hash);
    render_outcome(&outcome, &totals, "edge counters", to);
    return NULL;
}

static void count_unmatched(struct tally *tally, const struct instr_record *test,
                            const struct measures *totals)
{
    struct measures sums = {0};
    add_record(&sums, test);
    tally->count++;
    for (size_t i = 0; i < MEASURES; i++)
        if (totals->of[i] >= 1)
            tally->shares.of[i] += sums.of[i] / totals->of[i];
}

static bool same_shape(const struct instr_record *a, const struct instr_record *b)
{
    return a->counter_count == b->counter_count &&
           memcmp(a->site_counts, b->site_counts, sizeof a->site_counts) == 0;
}

static pk_error *compare_record(const struct comparison *comparison,
                                const struct instr_record *test, struct value_lists *lists,
                                struct outcome *outcome, struct buffer *to)
{
    name_id name = comparison->base_names ? comparison->base_names[test->name] : test->name;
    if (!named_records_have(&comparison->base, name)) {
        count_unmatched(&outcome->unique, test, &comparison->totals.test);
        return NULL;
    }
    if (!instr_record_total(test)) {
        outcome->overlap.count++;
        return NULL;
    }
    const struct instr_record *base = named_records_find(&comparison->base, name, test->hash);
    if (!base || !same_shape(base, test) ||
        !is_chosen(comparison, comparison->base.profile, base)) {
        count_unmatched(&outcome->mismatch, test, &comparison->totals.test);
        return NULL;
    }
    outcome->overlap.count++;
    outcome->overlap.shares.of[EDGES] += score_counters(base, test, &comparison->totals);
    TRY(score_values(base, test, &comparison->totals, lists, &outcome->overlap.shares));
    struct str text = instr_name(comparison->test.profile, test->name);
    return is_listed(&comparison->options, text, test)
               ? render_function(text, base, test, lists, to)
               : NULL;
}

static pk_error *compare_chunk(void *context, size_t begin, size_t end, unsigned worker,
                               struct buffer *to)
{
    const struct comparison *comparison = context;
    const pk_instr_profile *test = comparison->test.profile;
    SCOPED(value_lists_free) struct value_lists lists = {0};
    struct outcome outcome = {0};
    for (size_t i = begin; i < end; i++)
        if (is_chosen(comparison, test, &test->records.items[i]))
            TRY(compare_record(comparison, &test->records.items[i], &lists, &outcome, to));
    comparison->outcomes[begin / RECORDS_PER_CHUNK] = outcome;
    return NULL;
}

struct unrun_counts {
    const struct comparison *comparison;
    _Atomic uint64_t shared, unique;
};

static pk_error *count_unrun_chunk(void *context, size_t begin, size_t end, unsigned worker)
{
    struct unrun_counts *job = context;
    const struct comparison *comparison = job->comparison;
    const struct named_records *base = &comparison->base;
    bool is_ir = comparison->test.profile->flags & PK_INSTR_IR;
    uint64_t counts[2] = {0};
    for (size_t i = begin; i < end; i++) {
        const struct unexecuted_function *unexecuted = &comparison->test.unexecuted.all.items[i];
        bool is_shared = unexecuted_have(&base->unexecuted, unexecuted->key) ||
                         named_records_have(base, names_find_key(&base->profile->dictionary->names,
                                                                 unexecuted->key));
        counts[is_shared] += is_ir
                                 ? unexecuted->record_counts[comparison->options.context_sensitive]
                                 : unexecuted->record_counts[0] + unexecuted->record_counts[1];
    }
    job->shared += counts[true];
    job->unique += counts[false];
    return NULL;
}

/* A test function that never ran overlaps, in nothing, if the base has its name. */
static pk_error *count_unrun(const pk_env *env, struct comparison *comparison, struct outcome *sum)
{
    struct unrun_counts job = {.comparison = comparison};
    TRY(unexecuted_index(env, &comparison->base.unexecuted));
    TRY(parallel_ranges(env, comparison->test.unexecuted.all.count, UNRUN_PER_CHUNK,
                        count_unrun_chunk, &job));
    sum->overlap.count += job.shared;
    sum->unique.count += job.unique;
    return NULL;
}

static void add_tally(struct tally *sum, const struct tally *tally)
{
    sum->count += tally->count;
    add_measures(&sum->shares, &tally->shares);
}

static pk_error *compare_functions(const pk_env *env, struct comparison *comparison,
                                   struct outcome *sum, pk_output *output)
{
    size_t count = comparison->test.profile->records.count;
    size_t chunks = chunk_count(comparison->test.profile);
    TRY_ALLOC(comparison->outcomes = NEW_ZEROED(struct outcome, chunks));
    if (comparison->test.profile->dictionary != comparison->base.profile->dictionary)
        TRY(match_names(env, instr_names(comparison->test.profile),
                        instr_names(comparison->base.profile), &comparison->base_names));
    TRY(output_render(env, output, count, RECORDS_PER_CHUNK, compare_chunk, comparison));
    for (size_t i = 0; i < chunks; i++) {
        add_tally(&sum->overlap, &comparison->outcomes[i].overlap);
        add_tally(&sum->mismatch, &comparison->outcomes[i].mismatch);
        add_tally(&sum->unique, &comparison->outcomes[i].unique);
    }
    return count_unrun(env, comparison, sum);
}

/* The test says which never-run functions of the base matter, but the base's error comes first. */
static pk_error *load(const pk_env *env, const pk_input *base, const pk_input *test,
                      struct comparison *comparison)
{
    pk_error *of_test = named_records_load(env, test, (struct record_needs){0}, &comparison->test);
    struct record_needs needs = {.beside = of_test ? NULL : &comparison->test};
    pk_error *of_base = named_records_load(env, base, needs, &comparison->base);
    if (of_base)
        pk_error_free(of_test);
    return of_base ? of_base : of_test;
}

pk_error *pk_instr_overlap(const pk_env *env, const pk_input *base, const pk_input *test,
                           const pk_overlap_options *options, pk_output *output)
{
    SCOPED(comparison_free) struct comparison comparison = {0};
    SCOPED(buffer_free) struct buffer text = {0};
    TRY(OPTIONS_LOAD(&comparison.options, options));
    TRY(load(env, base, test, &comparison));
    struct totals *totals = &comparison.totals;
    TRY(sum_profile(env, &comparison, comparison.base.profile, &totals->base));
    TRY(sum_profile(env, &comparison, comparison.test.profile, &totals->test));
    if (totals->base.of[EDGES] < 1 || totals->test.of[EDGES] < 1) {
        buffer_printf(&text, "Sum of edge counts for profile %s is 0.\n",
                      input_name(totals->base.of[EDGES] < 1 ? base : test));
        return output_drain(output, &text);
    }
    struct outcome outcome = {0};
    TRY(compare_functions(env, &comparison, &outcome, output));
    buffer_printf(
        &text,
        "Profile overlap information for base_profile: %s and test_profile: %s\nProgram level:\n",
        input_name(base), input_name(test));
    render_outcome(&outcome, totals, "functions", &text);
    return output_drain(output, &text);
}
