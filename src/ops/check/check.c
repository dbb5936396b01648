/* The checks, one function each. */
#include "base/output.h"
#include "formats/instr/indexed.h"
#include "ops/check/compilers.h"
#include "profkit/inspect.h"

#include <inttypes.h>

/* Over two years at one count a nanosecond. */
#define DEFAULT_MAX_COUNT (UINT64_C(1) << 56)

enum { DEFAULT_MIN_APPLIED = 50, DEFAULT_MIN_TOTAL = 50, DEFAULT_MIN_COVERED = 75 };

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
    if (error && pk_error_code(error) == PK_NO_MEMORY)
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
    buffer_printf(&finding->message,
                  "the largest count is %" PRIu64 " (at most %" PRIu64 " allowed)", largest, limit);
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
    buffer_printf(&finding->message, "%.2f%% ", finding->percent);
}

static void state_threshold(struct finding *finding)
{
    buffer_printf(&finding->message, " (at least %g%% needed)", finding->min_percent);
}

/* A share of no weight says nothing, and must not pass for a match. */
static void skip_binary(const char *binary, struct finding *finding)
{
    buffer_printf(&finding->message, "not compared with %s, as the profile has no counts", binary);
}

static pk_error *check_binary(const pk_env *env, const pk_check_options *options,
                              struct verdict *verdict)
{
    static const char *const methods[] = {[MATCH_HASHES] = "function hashes",
                                          [MATCH_PROBES] = "probe checksums",
                                          [MATCH_LINES] = "DWARF lines",
                                          [MATCH_DEBUG_NAMES] = "symbols and DWARF names",
                                          [MATCH_SYMBOLS] = "symbols"};
    struct finding *finding = &verdict->findings[CHECK_BINARY];
    uint64_t total = verdict->profile.total;
    TRY(staleness_measure(env, &verdict->profile, options->binary, &verdict->staleness));
    if (!total) {
        skip_binary(options->binary, finding);
        return NULL;
    }
    measure(finding, total - MIN(verdict->staleness.lost, total), total, options->min_applied);
    buffer_printf(&finding->message, "of the weight applies to %s, by %s", options->binary,
                  methods[verdict->staleness.method]);
    state_threshold(finding);
    if (finding->failed && verdict->staleness.method == MATCH_SYMBOLS && !verdict->profile.samples)
        buffer_c_str(
            &finding->message,
            "; inlined functions look gone unless the binary is instrumented or built with -g");
    return NULL;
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
    TRY(check_compilers(env, &verdict->profile, options->target_llvm,
                        &verdict->findings[CHECK_COMPILERS]));
    if (options->binary)
        TRY(check_binary(env, options, verdict));
    return options->baseline ? check_baseline(env, options, verdict) : NULL;
}

static pk_error *settle_threshold(pk_threshold *threshold, double fallback, const char *what)
{
    if (!threshold->is_set)
        threshold->percent = fallback;
    /* Written so that NaN, which no measure is below, is refused too. */
    return threshold->percent >= 0
               ? NULL
               : error_new(PK_INVALID_ARGUMENT, "%s is %g, but must be a percentage of 0 or more",
                           what, threshold->percent);
}

pk_error *pk_check(const pk_env *env, const pk_input *profile, const pk_check_options *options,
                   pk_output *output, bool *sound)
{
    *sound = false;
    pk_check_options own = {0};
    TRY(OPTIONS_LOAD(&own, options));
    TRY(settle_threshold(&own.min_applied, DEFAULT_MIN_APPLIED, "min-applied"));
    TRY(settle_threshold(&own.min_total, DEFAULT_MIN_TOTAL, "min-total"));
    TRY(settle_threshold(&own.min_covered, DEFAULT_MIN_COVERED, "min-covered"));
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
