/* The checks, one function each. */
#include "base/output.h"
#include "formats/instr/indexed.h"
#include "ops/check/compilers.h"
#include "profkit/inspect.h"

#include <inttypes.h>

/* Over two years at one count a nanosecond. */
#define DEFAULT_MAX_COUNT (UINT64_C(1) << 56)

enum { DEFAULT_MIN_APPLIED = 95, DEFAULT_MIN_TOTAL = 50, DEFAULT_MIN_COVERED = 75 };

/* An indexed file has no checksum, but its summary gives away a damaged counter. */
static pk_error *compare_with_summary(const pk_env *env, const pk_input *input,
                                      const pk_instr_profile *profile)
{
    if (!profile || profile->format != INSTR_INDEXED || profile->version <= INDEXED_SUMMARY)
        return NULL;
    SCOPED(input_file_close) struct input_file infile = {0};
    struct indexed_header header;
    TRY(input_file_open(&infile, input));
    TRY(indexed_read_header(&infile, &header));
    for (int context_bit = 0; context_bit <= ((profile->flags & PK_INSTR_CONTEXT_SENSITIVE) != 0);
         context_bit++) {
        uint64_t stored = (context_bit ? &header.context_summary : &header.summary)->total_count;
        pk_summary found;
        TRY(instr_summarize(env, profile, context_bit, &found));
        /* LLVM's total wraps around where ours saturates. */
        if (found.total_count != stored && found.total_count != UINT64_MAX)
            return error_in_file(error_new(PK_MALFORMED,
                                           "its counters add up to %" PRIu64
                                           ", but its summary says %" PRIu64,
                                           found.total_count, stored),
                                 input->path);
    }
    return NULL;
}

static pk_error *check_structure(const pk_env *env, const pk_input *input, struct verdict *verdict)
{
    struct finding *finding = &verdict->findings[CHECK_STRUCTURE];
    pk_error *error =
        weights_load(env, input, (struct record_needs){.memprof = true}, &verdict->profile);
    if (!error)
        error = compare_with_summary(env, input, verdict->profile.instr.profile);
    error = error_respell(error, env);
    if (error && error_is_shortage(error))
        return error;
    finding->failed = error;
    if (error)
        buffer_c_str(&finding->message, pk_error_message(error));
    else
        weights_describe(&verdict->profile, &finding->message);
    pk_error_free(error);
    return NULL;
}

static void check_counts(const struct weights *profile, struct finding *finding)
{
    if (profile->total) {
        buffer_printf(&finding->message, "%" PRIu64 " %s in %zu of %zu functions", profile->total,
                      weights_unit(profile), profile->covered, weights_function_count(profile));
    } else if (!profile->samples && profile->instr.profile->memprof) {
        buffer_c_str(&finding->message, "it has MemProf data and no counts");
    } else {
        finding->failed = true;
        if (weights_function_count(profile))
            buffer_printf(&finding->message, "every count of its %zu functions is zero",
                          weights_function_count(profile));
        else
            buffer_c_str(&finding->message, "it is empty: there are no functions");
    }
}

static void check_largest(const struct weights *profile, uint64_t limit, struct finding *finding)
{
    size_t absurd = 0;
    uint64_t largest = 0;
    name_id holder = NO_NAME;
    for (size_t rank = 0; rank < profile->ranking.count; rank++) {
        name_id name = weights_ranked(profile, rank);
        absurd += profile->of[name].max_count > limit;
        if (profile->of[name].max_count > largest) {
            largest = profile->of[name].max_count;
            holder = name;
        }
    }
    finding->failed = absurd;
    buffer_printf(&finding->message, "the largest count is %" PRIu64, largest);
    if (absurd || limit != DEFAULT_MAX_COUNT)
        buffer_printf(&finding->message, " (at most %" PRIu64 " allowed)", limit);
    if (absurd) {
        buffer_c_str(&finding->message, ", in ");
        render_readable_name(profile->names.texts[holder], &finding->message);
        buffer_printf(&finding->message, "; functions with absurd counts: %zu", absurd);
    }
}

/* Starts the message. Of nothing, all remains. */
static void measure(struct finding *finding, uint64_t part, uint64_t whole, pk_threshold threshold)
{
    finding->is_measured = true;
    finding->percent = whole ? 100 * (double)part / (double)whole : 100;
    finding->min_percent = threshold.percent;
    finding->failed = finding->percent < finding->min_percent;
    /* Rounded down, so that a loss never reads as 100%, nor a failure as the threshold. */
    uint128 hundredths = whole ? (uint128)part * 10000 / whole : 10000;
    buffer_printf(&finding->message, "%.2f%% ", (double)hundredths / 100);
}

static void state_threshold(struct finding *finding)
{
    buffer_printf(&finding->message, " (at least %g%% needed)", finding->min_percent);
}

typedef VEC(const char *) paths;

static void put_binaries(const paths *binaries, struct buffer *to)
{
    if (binaries->count <= 2)
        buffer_printf(to, "%s%s%s", binaries->items[0], binaries->count == 2 ? " and " : "",
                      binaries->count == 2 ? binaries->items[1] : "");
    else
        buffer_printf(to, "the %zu binaries", binaries->count);
}

static void put_methods(const struct staleness *staleness, struct buffer *to)
{
    static const char *const names[MATCH_METHODS] = {[MATCH_HASHES] = "function hashes",
                                                     [MATCH_PROBES] = "probe checksums",
                                                     [MATCH_LINES] = "DWARF lines and calls",
                                                     [MATCH_DEBUG_NAMES] =
                                                         "symbols and DWARF names",
                                                     [MATCH_SYMBOLS] = "symbols"};
    const char *before = ", by ";
    for (size_t i = 0; i < MATCH_METHODS; i++) {
        if (staleness->used[i]) {
            buffer_printf(to, "%s%s", before, names[i]);
            before = " and by ";
        }
    }
}

/* Adds a note on a part of the weight, unless that would read as 0.00%. */
static void note_part(struct verdict *verdict, uint64_t weight, uint64_t whole, const char *text)
{
    double share = share_of(weight, whole);
    if (share >= LEAST_VISIBLE_SHARE)
        buffer_printf(&verdict->notes, "%.2f%% of the %sweight %s\n", 100 * share,
                      whole < verdict->profile.total ? "checked " : "", text);
}

static void note(struct verdict *verdict, uint64_t weight, const char *text)
{
    note_part(verdict, weight, verdict_checked_weight(verdict), text);
}

static const char *by_name_note(const struct weights *profile)
{
#define BY_NAME "was matched by name alone, which cannot show an edit; "
    if (!profile->samples)
        return BY_NAME "the instrumented build can";
    return profile->samples->flags & PK_SAMPLE_PROBES ? BY_NAME
               "clang uses this profile only with -fpseudo-probe-for-profiling"
                                                      : BY_NAME "a build with -g can";
}

static void explain_binary(struct verdict *verdict)
{
    const struct staleness *staleness = &verdict->staleness;
    note_part(
        verdict, staleness->unchecked[false], verdict->profile.total,
        "was not checked: it is in plain records, which only a build with -fprofile-generate can "
        "judge");
    note_part(verdict, staleness->unchecked[true], verdict->profile.total,
              "was not checked: it is in context-sensitive records, which only a build with "
              "-fcs-profile-generate can judge");
    /* Even with -g, the functions that a compiler makes up have no lines. */
    if (share_of(staleness->by_name, verdict->profile.total) >= 0.01)
        note(verdict, staleness->by_name, by_name_note(&verdict->profile));
    if (!verdict->findings[CHECK_BINARY].failed)
        return;
    note(
        verdict, staleness->mislabeled,
        "has the hashes of clang 22 in a file for an older clang, where no clang finds them; merge "
        "the raw profiles again for clang 22");
    note(verdict, staleness->moved,
         "is in static functions that the binary has under another file name; a compiler finds "
         "them only if it is given the source file by the same path");
    if (staleness->gone - staleness->moved > staleness->lost / 2)
        note(
            verdict, staleness->gone - staleness->moved,
            staleness->used[MATCH_SYMBOLS]
                ? "has no symbol; without -g, or in a profkit built without DWARF, a function that "
                  "is inlined everywhere looks gone"
                : "is in functions that are gone; if they are in shared libraries, give those too");
}

static pk_error *check_binaries(const pk_env *env, const paths *binaries, pk_threshold threshold,
                                struct verdict *verdict)
{
    struct finding *finding = &verdict->findings[CHECK_BINARY];
    struct staleness *staleness = &verdict->staleness;
    TRY(staleness_measure(env, &verdict->profile, binaries->items, binaries->count, staleness));
    uint64_t total = verdict->profile.total, checked = verdict_checked_weight(verdict);
    /* A share of no weight says nothing, and must not pass for a match. */
    if (!checked) {
        buffer_c_str(&finding->message, "not compared with ");
        put_binaries(binaries, &finding->message);
        buffer_c_str(&finding->message, total ? ", which is instrumented for the other pass"
                                              : ", as the profile has no counts");
        finding->failed = total && threshold.percent > 0;
    } else {
        measure(finding, checked - MIN(staleness->lost, checked), checked, threshold);
        buffer_printf(&finding->message, "of the %sweight applies to ",
                      checked < total ? "checked " : "");
        put_binaries(binaries, &finding->message);
        put_methods(staleness, &finding->message);
        state_threshold(finding);
    }
    explain_binary(verdict);
    return buffer_check(&verdict->notes);
}

static pk_error *check_baseline(const pk_env *env, const pk_check_options *options,
                                struct verdict *verdict)
{
    SCOPED(weights_free) struct weights baseline = {0};
    TRY(weights_load_like(env, options->baseline, &verdict->profile, &baseline));
    struct finding *finding = &verdict->findings[CHECK_TOTAL];
    measure(finding, verdict->profile.total, baseline.total, options->min_total);
    buffer_printf(&finding->message, "of the %" PRIu64 " %s in %s", baseline.total,
                  weights_unit(&baseline), baseline.path);
    state_threshold(finding);
    finding = &verdict->findings[CHECK_COVERED];
    measure(finding, verdict->profile.covered, baseline.covered, options->min_covered);
    buffer_printf(&finding->message, "as many functions ran as the %zu in %s", baseline.covered,
                  baseline.path);
    state_threshold(finding);
    return NULL;
}

static pk_error *run_checks(const pk_env *env, const pk_input *input,
                            const pk_check_options *options, struct verdict *verdict)
{
    TRY(check_structure(env, input, verdict));
    if (verdict->findings[CHECK_STRUCTURE].failed)
        return NULL;
    check_counts(&verdict->profile, &verdict->findings[CHECK_COUNTS]);
    if (weights_function_count(&verdict->profile))
        check_largest(&verdict->profile,
                      options->max_count ? options->max_count : DEFAULT_MAX_COUNT,
                      &verdict->findings[CHECK_LARGEST]);
    AUTO_FREE paths binaries = {0};
    if (options->binary)
        TRY_ALLOC(vec_push(&binaries, options->binary));
    for (size_t i = 0; i < options->more_binary_count; i++)
        TRY_ALLOC(vec_push(&binaries, options->more_binaries[i]));
    if (binaries.count)
        TRY(check_binaries(env, &binaries, options->min_applied, verdict));
    TRY(check_compilers(env, &verdict->profile, options->target_llvm, verdict->staleness.clang,
                        &verdict->findings[CHECK_COMPILERS]));
    return options->baseline ? check_baseline(env, options, verdict) : NULL;
}

/* `needs` is the option without which nothing is measured, or NULL if that is given. */
static pk_error *resolve_threshold(pk_threshold *threshold, double fallback, const char *name,
                                   const char *needs)
{
    if (threshold->is_set && needs)
        return error_remedy(
            error_new(PK_INVALID_ARGUMENT, "%s has no effect without %s", name, needs),
            "give both, or neither");
    if (!threshold->is_set)
        threshold->percent = fallback;
    /* Written so that NaN, which no measure is below, is refused too. */
    return threshold->percent >= 0
               ? NULL
               : error_new(PK_INVALID_ARGUMENT, "%s is %g, but must be a percentage of 0 or more",
                           name, threshold->percent);
}

static pk_error *resolve_thresholds(pk_check_options *options)
{
    const char *binary = options->binary || options->more_binary_count ? NULL : SETTING(binary);
    const char *baseline = options->baseline ? NULL : SETTING(baseline);
    TRY(resolve_threshold(&options->min_applied, DEFAULT_MIN_APPLIED, SETTING(min_applied),
                          binary));
    TRY(resolve_threshold(&options->min_total, DEFAULT_MIN_TOTAL, SETTING(min_total), baseline));
    return resolve_threshold(&options->min_covered, DEFAULT_MIN_COVERED, SETTING(min_covered),
                             baseline);
}

pk_error *pk_check(const pk_env *env, const pk_input *profile, const pk_check_options *options,
                   pk_output *output, bool *sound)
{
    *sound = false;
    pk_check_options own = {0};
    TRY(OPTIONS_LOAD(&own, options));
    TRY(resolve_thresholds(&own));
    SCOPED(verdict_free) struct verdict verdict = {.top = own.top ? own.top : SIZE_MAX};
    TRY(run_checks(env, profile, &own, &verdict));
    for (size_t i = 0; i < CHECK_IDS; i++)
        TRY(buffer_check(&verdict.findings[i].message));
    SCOPED(buffer_free) struct buffer text = {0};
    (own.json ? verdict_render_json : verdict_render_text)(&verdict, &text);
    TRY(output_drain(output, &text));
    *sound = verdict_is_sound(&verdict);
    return NULL;
}
