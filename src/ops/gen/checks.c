#include "ops/gen/checks.h"

#include "base/atomics.h"

#include <inttypes.h>

pk_error *warn_of_share(const struct gen *gen, uint64_t part, uint64_t whole, const char *what)
{
    if (!part)
        return NULL;
    return warn(gen->env, error_new(PK_NOTICE, "%.2f%%(%" PRIu64 "/%" PRIu64 ") of %s",
                                    100 * (double)part / (double)whole, part, whole, what));
}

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
pk_error *check_fit(const struct gen *gen, struct fit fit, const char *path)
{
    enum { FEWEST_TESTS = 32 };
    if (fit.tested < FEWEST_TESTS || fit.misfits <= fit.tested / 3 ||
        !gen->binary.symbolizer.ranges.count)
        return NULL;
    pk_error *error = error_new(PK_INCOMPATIBLE,
                                "it is not of this build of %.*s: %" PRIu64 " of %" PRIu64
                                " places in the code do not match the instructions there",
                                STR_ARG(gen->binary.target.name), fit.misfits, fit.tested);
    return error_in_file(
        error_remedy(error, "give the very binary that was recorded, or record this one"), path);
}

pk_error *check_no_unit_is_missed(const struct gen *gen, struct count_slice unplaced)
{
    const struct binary *binary = &gen->binary;
    for (size_t i = 0; i < binary->symbolizer.missing.count && !gen->options.skip_missing_dwo;
         i++) {
        const struct function_range *unit = &binary->symbolizer.missing.items[i];
        size_t first = COUNT_UP_TO(unplaced.items, unplaced.count, from,
                                   code_from(&binary->code, unit->start) - 1);
        if (first == unplaced.count ||
            unplaced.items[first].from >= code_from(&binary->code, unit->end))
            continue;
        pk_error *error =
            error_new(PK_NOT_FOUND, "the samples of the functions in %s would be lost", unit->name);
        error = error_remedy(error, "put that file beside the binary, give --dwp, or do without "
                                    "them by --skip-missing-dwo");
        return error_in_file(error, binary->object.infile.path);
    }
    return NULL;
}

enum range_fault { OFF_BOUNDARY, IN_NO_FUNCTION, ACROSS_FUNCTIONS, RANGE_FAULT_COUNT };

struct fault_search {
    const struct gen *gen;
    struct counts_part *found; /* for each worker: ranges, owned by their faults */
    _Atomic uint64_t total;
};

static pk_error *find_faults(void *context, size_t begin, size_t end, unsigned worker)
{
    struct fault_search *job = context;
    const struct binary *binary = &job->gen->binary;
    uint64_t total = 0;
    for (size_t i = begin; i < end; i++) {
        struct count range = job->gen->by_stack.ranges.items[i];
        const struct part *part = binary_part_at(binary, range.from);
        const bool has_fault[RANGE_FAULT_COUNT] = {
            [OFF_BOUNDARY] = code_kind(&binary->code, range.to) == INSTRUCTION_PLAIN,
            [IN_NO_FUNCTION] = !part,
            [ACROSS_FUNCTIONS] = part && range.to >= part->end,
        };
        for (range.owner = 0; range.owner < RANGE_FAULT_COUNT; range.owner++)
            if (has_fault[range.owner])
                TRY_ALLOC(vec_push(&job->found[worker].counts.ranges, range));
        total = saturating_add(total, range.count);
    }
    atomic_saturating_add(&job->total, total);
    return NULL;
}

static pk_error *warn_of_fault(const struct gen *gen, struct count_slice ranges, uint64_t total,
                               const char *text)
{
    const struct code *code = &gen->binary.code;
    uint64_t sum = 0;
    for (size_t i = 0; i < ranges.count; i++) {
        const struct count *range = &ranges.items[i];
        sum = saturating_add(sum, range->count);
        if (gen->options.detailed_warnings)
            TRY(warn(gen->env, error_new(PK_NOTICE, "[%8" PRIx64 ",%8" PRIx64 "]: %" PRIu64 " %s",
                                         code_address(code, range->from),
                                         code_address(code, range->to), range->count, text)));
    }
    return warn_of_share(gen, sum, total, text);
}

pk_error *check_ranges(const struct gen *gen)
{
    static const char *const texts[RANGE_FAULT_COUNT] = {
        "samples are from ranges that are not on instruction boundary.",
        "samples are from ranges that do not belong to any functions.",
        "samples are from ranges that do cross function boundaries.",
    };
    SCOPED(counts_parts_free) struct counts_parts found = {0};
    TRY(counts_parts_new(&found, gen->env->threads));
    struct fault_search job = {gen, found.items, gen->impossible_ranges};
    SCOPED(counts_free) struct counts faults = {0};
    TRY(parallel_ranges(gen->env, gen->by_stack.ranges.count, COUNTS_GRAIN, find_faults, &job));
    TRY(counts_gather(gen->env, &faults, &found));
    TRY(counts_settle(gen->env, &faults));
    TRY(check_no_unit_is_missed(gen, counts_of_owner(&faults.ranges, IN_NO_FUNCTION)));
    if (!gen->report.samples) /* the ranges of an unsymbolized profile may be cut anywhere */
        return NULL;
    for (enum range_fault fault = 0; fault < RANGE_FAULT_COUNT; fault++)
        TRY(warn_of_fault(gen, counts_of_owner(&faults.ranges, fault), job.total, texts[fault]));
    return warn_of_share(gen, gen->impossible_ranges, job.total,
                         "samples are from ranges that have range start after or too far from "
                         "range end, across an unconditional jump.");
}
