#include "ops/gen/input/checks.h"

#include "base/atomics.h"
#include "ops/gen/counts/shares.h"
#include "ops/gen/estimate/estimate.h"

#include <inttypes.h>

void fit_test_instruction(struct fit *fit, const struct code *code, uint64_t address)
{
    code_pos pos = code_byte(code, address);
    fit->tested += pos != NOT_CODE;
    fit->misfits += pos && !code_size(code, pos);
}

void fit_test_branch(struct fit *fit, const struct code *code, uint64_t from, uint64_t to)
{
    code_pos source = code_byte(code, from), target = code_byte(code, to);
    if (!source || !target)
        return;
    fit->tested++;
    fit->misfits += code_kind(code, source) == INSTRUCTION_PLAIN || !code_size(code, target);
}

/* Interrupts and code that patches itself explain a few misfits, but not a third. */
pk_error *check_fit(const struct counting *counting, struct fit fit, const char *path)
{
    enum { FEWEST_TESTS = 32 };
    if (fit.tested < FEWEST_TESTS || fit.misfits <= fit.tested / 3 ||
        !counting->binary->symbolizer.ranges.count)
        return NULL;
    pk_error *error = error_new(PK_INCOMPATIBLE,
                                "it is not of this build of %.*s: %" PRIu64 " of %" PRIu64
                                " places in the code do not match the instructions there",
                                STR_ARG(counting->binary->target.name), fit.misfits, fit.tested);
    return error_in_file(
        error_remedy(error, "give the very binary that was recorded, or record this one"), path);
}

static pk_error *check_no_unit_is_missed(const struct counting *counting,
                                         struct count_slice unplaced)
{
    const struct binary *binary = counting->binary;
    for (size_t i = 0; i < binary->symbolizer.missing.count && !counting->options->skip_missing_dwo;
         i++) {
        const struct function_range *unit = &binary->symbolizer.missing.items[i];
        size_t first = COUNT_UP_TO(unplaced.items, unplaced.count, from,
                                   code_from(&binary->code, unit->start) - 1);
        if (first == unplaced.count ||
            unplaced.items[first].from >= code_from(&binary->code, unit->end))
            continue;
        pk_error *error =
            error_new(PK_NOT_FOUND, "the samples of the functions in %s would be lost", unit->name);
        error = error_remedy(error, "put that file beside the binary, give " SETTING(
                                        dwp) ", or do without them by " SETTING(skip_missing_dwo));
        return error_in_file(error, binary->object.path);
    }
    return NULL;
}

/* Code without start lines counts as having no debug information. */
static pk_error *check_unplaced(const struct counting *counting, struct count_slice unplaced,
                                uint64_t total)
{
    TRY(check_no_unit_is_missed(counting, unplaced));
    const struct binary *binary = counting->binary;
    const char *example = NULL;
    uint64_t sum = 0;
    for (size_t i = 0; i < unplaced.count; i++) {
        sum = saturating_add(sum, unplaced.items[i].count);
        const struct function_range *range = symbolizer_find(
            &binary->symbolizer, code_address(&binary->code, unplaced.items[i].from));
        if (!example && range && range->lacks_start_line)
            example = range->name;
    }
    if (!example)
        return NULL;
    pk_error *error = binary_lacks_start_line(binary, example);
    return sum > total / 2 ? error : warn(counting->env, error_as_loss(error));
}

pk_error *check_addresses(const struct counting *counting, const count_list *samples)
{
    AUTO_FREE count_list unplaced = {0};
    uint64_t sum = 0, unplaced_sum = 0;
    for (size_t i = 0; i < samples->count; i++) {
        sum = saturating_add(sum, samples->items[i].count);
        if (fragment_has_lines(binary_fragment_at(counting->binary, samples->items[i].from)))
            continue;
        unplaced_sum = saturating_add(unplaced_sum, samples->items[i].count);
        TRY_ALLOC(vec_push(&unplaced, samples->items[i]));
    }
    TRY(check_unplaced(counting, (struct count_slice){unplaced.items, unplaced.count}, sum));
    return warn_of_share(counting->env, counting->binary, SHARE_IS_LOST,
                         unplaced_sum / ESTIMATE_SCALE, sum / ESTIMATE_SCALE,
                         "samples are from code without debug information.");
}

enum range_fault { OFF_BOUNDARY, IN_NO_FUNCTION, ACROSS_FUNCTIONS, RANGE_FAULT_COUNT };

struct fault_search {
    const struct counting *counting;
    _Atomic uint64_t total;
};

/* The ranges that it finds are owned by their faults. */
static pk_error *find_faults(void *context, size_t begin, size_t end, struct counts *found)
{
    struct fault_search *job = context;
    const struct binary *binary = job->counting->binary;
    uint64_t total = 0;
    for (size_t i = begin; i < end; i++) {
        struct count range = job->counting->counts->by_stack.ranges.items[i];
        const struct fragment *fragment = binary_fragment_at(binary, range.from);
        const bool has_fault[RANGE_FAULT_COUNT] = {
            [OFF_BOUNDARY] = code_kind(&binary->code, range.to) == INSTRUCTION_PLAIN,
            [IN_NO_FUNCTION] = !fragment,
            [ACROSS_FUNCTIONS] = fragment && range.to >= fragment->end,
        };
        for (range.owner = 0; range.owner < RANGE_FAULT_COUNT; range.owner++)
            if (has_fault[range.owner])
                TRY_ALLOC(vec_push(&found->ranges, range));
        total = saturating_add(total, range.count);
    }
    atomic_saturating_add(&job->total, total);
    return NULL;
}

static pk_error *warn_of_fault(const struct counting *counting, enum share_fate fate,
                               struct count_slice ranges, uint64_t total, const char *text)
{
    const struct code *code = &counting->binary->code;
    uint64_t sum = 0;
    for (size_t i = 0; i < ranges.count; i++) {
        const struct count *range = &ranges.items[i];
        sum = saturating_add(sum, range->count);
        if (counting->options->detailed_warnings)
            TRY(warn(counting->env,
                     error_new(PK_NOTICE, "[%8" PRIx64 ",%8" PRIx64 "]: %" PRIu64 " %s",
                               code_address(code, range->from), code_address(code, range->to),
                               range->count, text)));
    }
    return warn_of_share(counting->env, counting->binary, fate, sum, total, text);
}

/* A lone jump or return, such as a stub of Rust's allocator, has nothing to optimize. */
static enum share_fate fate_of_unplaced(struct count_slice ranges, uint64_t total)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < ranges.count; i++)
        if (ranges.items[i].from != ranges.items[i].to)
            sum = saturating_add(sum, ranges.items[i].count);
    return fate_of_noise(sum, total / SAMPLING_NOISE);
}

pk_error *check_ranges(const struct counting *counting, uint64_t impossible)
{
    static const char *const texts[RANGE_FAULT_COUNT] = {
        "samples are from ranges that are not on instruction boundary.",
        "samples are from ranges that do not belong to any functions.",
        "samples are from ranges that do cross function boundaries.",
    };
    struct fault_search job = {counting, impossible};
    SCOPED(counts_free) struct counts faults = {0};
    TRY(counts_find(counting->env, counting->counts->by_stack.ranges.count, COUNTS_GRAIN,
                    find_faults, &job, &faults));
    TRY(check_unplaced(counting, counts_of_owner(&faults.ranges, IN_NO_FUNCTION), job.total));
    if (!counting->report->samples) /* the ranges of an unsymbolized profile may be cut anywhere */
        return NULL;
    for (enum range_fault fault = 0; fault < RANGE_FAULT_COUNT; fault++) {
        struct count_slice ranges = counts_of_owner(&faults.ranges, fault);
        enum share_fate fate =
            fault == IN_NO_FUNCTION ? fate_of_unplaced(ranges, job.total) : SHARE_IS_HARMLESS;
        TRY(warn_of_fault(counting, fate, ranges, job.total, texts[fault]));
    }
    return warn_of_share(counting->env, counting->binary, fate_of_noise(impossible, job.total / 10),
                         impossible, job.total,
                         "samples are from ranges that have range start after or too far from "
                         "range end, across an unconditional jump.");
}
