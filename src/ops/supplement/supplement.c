/* Raising functions that training runs missed but that a sample profile shows to matter. */
#include "base/atomics.h"
#include "ops/supplement/targets.h"
#include "profkit/compare.h"

enum { DEFAULT_MIN_COUNTERS = 10, THRESHOLD_MARGIN = 3 };
static const double default_max_zero_share = 0.7;

/* What the samples say of one function, with the callees that have no record counted as its own. */
struct evidence {
    _Atomic uint64_t entries, largest;
    atomic_bool is_sampled;
};

struct survey {
    const pk_sample_profile *samples;
    const uint32_t *targets;
    struct evidence *of_record, *of_name; /* the latter for the names that lead to no record */
};

struct thresholds {
    uint64_t hot, cold;
};

static void add_evidence(struct evidence *evidence, uint64_t entries, uint64_t largest)
{
    if (!atomic_load_explicit(&evidence->is_sampled, memory_order_relaxed))
        evidence->is_sampled = true;
    atomic_saturating_add(&evidence->entries, entries);
    atomic_raise(&evidence->largest, largest);
}

static void survey_node(const struct survey *survey, const pk_sample_node *node,
                        struct evidence *owner)
{
    uint32_t target = survey->targets[node->name];
    if (target < AMBIGUOUS_TARGET)
        owner = &survey->of_record[target];
    bool has_contexts = survey->samples->flags & PK_SAMPLE_CONTEXTS;
    add_evidence(owner, target == NO_INDEX ? 0 : sample_head_estimate(node, has_contexts),
                 sum_own_lines(node).largest);
    for (uint32_t i = 0; i < node->inlinee_count; i++)
        survey_node(survey, &node->inlinees[i], owner);
}

static pk_error *survey_range(void *context, size_t begin, size_t end, unsigned worker)
{
    const struct survey *survey = context;
    for (size_t i = begin; i < end; i++) {
        const pk_sample_node *node = &survey->samples->functions.items[i].node;
        survey_node(survey, node, &survey->of_name[node->name]);
    }
    return NULL;
}

static bool reaches(const struct evidence *evidence, uint64_t threshold)
{
    return evidence->is_sampled &&
           (evidence->entries >= threshold || evidence->largest >= threshold);
}

static pk_error *instr_thresholds(const pk_instr_profile *profile, struct thresholds *thresholds)
{
    SCOPED(summary_builder_free) struct summary_builder builder = {0};
    for (size_t i = 0; i < profile->records.count; i++)
        instr_summary_add(&builder, &profile->records.items[i]);
    pk_summary summary;
    TRY(summary_finish(&builder, NULL, 0, &summary));
    return pk_summary_thresholds(&summary, NULL, &thresholds->hot, &thresholds->cold);
}

static bool scale(uint64_t *count, uint64_t numerator, uint64_t denominator)
{
    uint128 scaled = (uint128)*count * numerator / denominator;
    *count = (uint64_t)MIN(scaled, PK_INSTR_MAX_COUNT);
    return scaled <= PK_INSTR_MAX_COUNT;
}

/* False if a count saturated. */
static bool raise_record(struct instr_record *record, bool is_hot, struct thresholds thresholds,
                         const pk_supplement_options *options)
{
    uint64_t largest = 0;
    uint32_t zeros = 0;
    for (uint32_t i = 0; i < record->counter_count; i++) {
        largest = MAX(largest, record->counters[i]);
        zeros += !record->counters[i];
    }
    if (largest > thresholds.cold || record->counter_count < options->min_counters)
        return true;
    /* In single precision, so that a share right at the threshold falls as it does in LLVM. */
    if (!largest || (float)zeros / (float)record->counter_count > (float)options->max_zero_share) {
        record->counters[0] = is_hot ? PSEUDO_COUNT_HOT : PSEUDO_COUNT_WARM;
        return true;
    }
    uint64_t goal = saturating_mul(is_hot ? thresholds.hot : thresholds.cold, THRESHOLD_MARGIN);
    bool exact = true;
    for (uint32_t i = 0; goal > largest && i < record->counter_count; i++)
        exact &= scale(&record->counters[i], goal, largest);
    for (uint32_t i = 0; goal > largest && i < record->value_count; i++)
        exact &= scale(&record->values[i].count, goal, largest);
    return exact;
}

static pk_error *adjust(const pk_env *env, pk_instr_profile *profile, const struct survey *survey,
                        const pk_supplement_options *options)
{
    struct thresholds sampled;
    struct thresholds counted;
    TRY(sample_thresholds(env, survey->samples, false, NULL, &sampled.hot, &sampled.cold));
    TRY(instr_thresholds(profile, &counted));
    if (options->cold_count)
        counted.cold = options->cold_count;
    for (size_t i = 0; i < survey->samples->name_count; i++)
        if (survey->targets[i] == AMBIGUOUS_TARGET && reaches(&survey->of_name[i], sampled.cold))
            TRY(warn(env,
                     error_new(
                         PK_NOTICE,
                         "Static function %.*s has multiple promoted names, cannot adjust profile.",
                         STR_ARG(survey->samples->names[i]))));
    for (size_t i = 0; i < profile->records.count; i++) {
        struct instr_record *record = &profile->records.items[i];
        const struct evidence *evidence = &survey->of_record[i];
        if (reaches(evidence, sampled.cold) &&
            !raise_record(record, reaches(evidence, sampled.hot), counted, options))
            TRY(warn(env, error_headline(error_new(PK_OVERFLOW,
                                                   "a count of %.*s saturated when it was scaled",
                                                   STR_ARG(instr_name(profile, record->name))),
                                         "counter overflow")));
    }
    return NULL;
}

pk_error *pk_instr_supplement(const pk_env *env, pk_instr_profile *profile,
                              const pk_sample_profile *samples,
                              const pk_supplement_options *options)
{
    pk_supplement_options own = {0};
    TRY(OPTIONS_LOAD(&own, options));
    if (!own.has_max_zero_share)
        own.max_zero_share = default_max_zero_share;
    if (!own.has_min_counters)
        own.min_counters = DEFAULT_MIN_COUNTERS;
    if (!profile->is_merged)
        return error_new(PK_INVALID_ARGUMENT, "only the result of a merge can be supplemented");
    AUTO_FREE uint32_t *targets = NULL;
    TRY(find_targets(env, profile, samples, &targets));
    AUTO_FREE struct evidence *evidence =
        NEW_ZEROED(struct evidence, profile->records.count + samples->name_count);
    TRY_ALLOC(evidence);
    struct survey survey = {samples, targets, evidence, evidence + profile->records.count};
    TRY(parallel_ranges(env, samples->functions.count, SAMPLE_GRAIN, survey_range, &survey));
    return adjust(env, profile, &survey, &own);
}
