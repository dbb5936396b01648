#include "ops/gen/collector.h"

#include <inttypes.h>

/* A branch from outside to outside tells nothing, and is left out. */
static pk_error *read_trace(const struct code *code, struct collector_worker *own,
                            const struct perf_sample *sample)
{
    own->trace.count = 0;
    TRY_ALLOC(vec_reserve(&own->trace, sample->branches.count));
    size_t count = 0;
    for (size_t i = 0; i < sample->branches.count; i++) {
        struct code_branch branch = {code_instruction(code, sample->branches.items[i].from),
                                     code_instruction(code, sample->branches.items[i].to)};
        own->trace.items[count] = branch;
        count += branch.from || branch.to;
    }
    own->trace.count = count;
    return NULL;
}

static pk_error *count_steps(struct collector_worker *own, uint64_t count)
{
    code_pos next_branch = NOT_CODE;
    for (size_t i = 0; i < own->trace.count; i++) {
        struct code_branch branch = own->trace.items[i];
        if (branch.to)
            TRY(tally_add(&own->steps, branch.from, branch.to, next_branch, count));
        next_branch = branch.from;
    }
    return NULL;
}

static pk_error *count_sample(void *context, const struct perf_sample *sample, unsigned worker)
{
    const struct collector *collector = context;
    const struct binary *binary = &collector->gen->binary;
    struct collector_worker *own = &collector->workers[worker];
    uint64_t count = saturating_mul(sample->count, collector->weight);
    own->statistics.samples++;
    if (!collector->recording->has_branches) {
        code_pos pos = code_instruction(&binary->code, sample->frames.items[0]);
        own->statistics.in_binary += pos != NOT_CODE;
        return pos ? tally_add(&own->addresses, pos, 0, 0, count) : NULL;
    }
    TRY(read_trace(&binary->code, own, sample));
    own->statistics.in_binary += own->trace.count > 0;
    if (!collector->recording->has_stacks)
        return count_steps(own, count);
    bool is_usable;
    TRY(unwind_read_stack(binary, own, sample, &is_usable));
    own->statistics.unusable_stacks += !is_usable;
    if (!is_usable || !own->trace.count)
        return NULL;
    return collector->gen->options.ignore_stacks ? count_steps(own, count)
                                                 : unwind_trace(&binary->code, own, count);
}

static struct sample_statistics sum_statistics(const struct collector *collector)
{
    struct sample_statistics sum = {0};
    for (unsigned i = 0; i < collector->gen->env->threads; i++) {
        const struct sample_statistics *part = &collector->workers[i].statistics;
        sum.samples += part->samples;
        sum.in_binary += part->in_binary;
        sum.outside_leaves += part->outside_leaves;
        sum.unusable_stacks += part->unusable_stacks;
        sum.truncated_stacks += part->truncated_stacks;
        sum.impossible_ranges = saturating_add(sum.impossible_ranges, part->impossible_ranges);
    }
    return sum;
}

pk_error *collector_read(struct collector *collector, struct recording *recording, uint64_t weight,
                         uint64_t *in_binary)
{
    struct gen *gen = collector->gen;
    if (!collector->workers)
        TRY_ALLOC(collector->workers = NEW_ZEROED(struct collector_worker, gen->env->threads));
    collector->recording = recording;
    collector->weight = weight;
    TRY(recording_read(gen->env, recording, count_sample, collector));
    struct sample_statistics sum = sum_statistics(collector);
    *in_binary = sum.in_binary - gen->report.samples_in_binary;
    gen->report.samples = sum.samples;
    gen->report.samples_in_binary = sum.in_binary;
    return NULL;
}

/* Each distinct range is checked against the code once, however often it was sampled. */
static pk_error *split_steps(void *context, size_t index, unsigned worker)
{
    const struct collector *collector = context;
    struct collector_worker *own = &collector->workers[index];
    for (size_t i = 0; i < own->steps.entries.count; i++) {
        struct tally_entry step = own->steps.entries.items[i];
        TRY(tally_add(&own->branches, EMPTY_PATH, step.a, step.b, step.count));
        if (!step.c)
            continue;
        if (code_falls_through(&collector->gen->binary.code, step.b, step.c))
            TRY(tally_add(&own->ranges, EMPTY_PATH, step.b, step.c, step.count));
        else
            own->statistics.impossible_ranges =
                saturating_add(own->statistics.impossible_ranges, step.count);
    }
    tally_free(&own->steps);
    return NULL;
}

static pk_error *move_counts(struct tally *from, const path_id *stacks, count_list *to)
{
    TRY_ALLOC(vec_reserve(to, from->entries.count));
    for (size_t i = 0; i < from->entries.count; i++) {
        struct tally_entry entry = from->entries.items[i];
        to->items[to->count++] = (struct count){stacks[entry.a], entry.b, entry.c, entry.count};
    }
    tally_free(from);
    return NULL;
}

/* The compiler sees no context beyond a frame outside the binary, so a stack starts anew there. */
static pk_error *move_worker_counts(struct gen *gen, struct collector_worker *own)
{
    AUTO_FREE path_id *stacks = NEW_ZEROED(path_id, paths_count(&own->stacks));
    TRY_ALLOC(stacks);
    for (path_id i = 1; i < paths_count(&own->stacks); i++) {
        struct path_step step = paths_last(&own->stacks, i);
        stacks[i] = step.item == OUTSIDE_FRAME ? EMPTY_PATH : stacks[step.parent];
        if (step.item != OUTSIDE_FRAME && step.item != UNKNOWN_CALL)
            TRY(paths_extend(&gen->stacks, &stacks[i], step.item));
    }
    paths_free(&own->stacks);
    TRY(move_counts(&own->ranges, stacks, &gen->by_stack.ranges));
    return move_counts(&own->branches, stacks, &gen->by_stack.branches);
}

pk_error *warn_of_share(const struct gen *gen, uint64_t part, uint64_t whole, const char *what)
{
    if (!part)
        return NULL;
    return warn(gen->env, error_new(PK_NOTICE, "%.2f%%(%" PRIu64 "/%" PRIu64 ") of %s",
                                    100 * (double)part / (double)whole, part, whole, what));
}

enum range_fault { OFF_BOUNDARY, IN_NO_FUNCTION, ACROSS_FUNCTIONS, RANGE_FAULT_COUNT };

/* Lists each faulty range under its fault, and adds up the counts of all. */
static pk_error *find_range_faults(const struct gen *gen, count_list *faults, uint64_t *total)
{
    for (size_t i = 0; i < gen->by_stack.ranges.count; i++) {
        struct count range = gen->by_stack.ranges.items[i];
        const struct part *part = binary_part_at(&gen->binary, range.from);
        const bool has_fault[RANGE_FAULT_COUNT] = {
            [OFF_BOUNDARY] = code_kind(&gen->binary.code, range.to) == INSTRUCTION_PLAIN,
            [IN_NO_FUNCTION] = !part,
            [ACROSS_FUNCTIONS] = part && range.to >= part->end,
        };
        for (range.owner = 0; range.owner < RANGE_FAULT_COUNT; range.owner++)
            if (has_fault[range.owner])
                TRY_ALLOC(vec_push(faults, range));
        *total = saturating_add(*total, range.count);
    }
    return NULL;
}

static pk_error *warn_of_ranges(const struct gen *gen, uint64_t impossible)
{
    static const char *const texts[RANGE_FAULT_COUNT] = {
        "samples are from ranges that are not on instruction boundary.",
        "samples are from ranges that do not belong to any functions.",
        "samples are from ranges that do cross function boundaries.",
    };
    SCOPED(counts_free) struct counts faults = {0};
    uint64_t total = impossible;
    TRY(find_range_faults(gen, &faults.ranges, &total));
    TRY(counts_settle(gen->env, &faults));
    for (enum range_fault fault = 0; fault < RANGE_FAULT_COUNT; fault++) {
        struct count_slice ranges = counts_of_owner(&faults.ranges, fault);
        uint64_t sum = 0;
        for (size_t i = 0; i < ranges.count; i++) {
            const struct count *range = &ranges.items[i];
            sum = saturating_add(sum, range->count);
            if (gen->options.detailed_warnings)
                TRY(warn(gen->env,
                         error_new(PK_NOTICE, "[%8" PRIx64 ",%8" PRIx64 "]: %" PRIu64 " %s",
                                   code_address(&gen->binary.code, range->from),
                                   code_address(&gen->binary.code, range->to), range->count,
                                   texts[fault])));
        }
        TRY(warn_of_share(gen, sum, total, texts[fault]));
    }
    return warn_of_share(gen, impossible, total,
                         "samples are from ranges that have range start after or too far from "
                         "range end, across an unconditional jump.");
}

static pk_error *warn_of_bad_returns(const struct collector *collector)
{
    const struct gen *gen = collector->gen;
    SCOPED(u64_map_free) struct u64_map all = {0};
    for (unsigned i = 0; i < gen->env->threads; i++) {
        const struct u64_map *found = &collector->workers[i].bad_returns;
        for (size_t j = 0; j < found->entries.count; j++)
            TRY_ALLOC(u64_map_insert(&all, found->entries.items[j].key, 0));
    }
    TRY_ALLOC(sort_keyed(all.entries.items, all.entries.count));
    for (size_t i = 0; i < all.entries.count; i++)
        TRY(warn(gen->env, error_new(PK_NOTICE,
                                     "Truncated stack sample due to invalid return address at "
                                     "%#" PRIx64 ", likely caused by frame pointer omission",
                                     all.entries.items[i].key)));
    return NULL;
}

static pk_error *finish_addresses(const struct collector *collector)
{
    struct gen *gen = collector->gen;
    SCOPED(counts_free) struct counts samples = {0};
    uint64_t total = 0, unplaced = 0;
    for (unsigned i = 0; i < gen->env->threads; i++) {
        const struct tally *addresses = &collector->workers[i].addresses;
        for (size_t j = 0; j < addresses->entries.count; j++) {
            struct tally_entry entry = addresses->entries.items[j];
            TRY_ALLOC(vec_push(&samples.ranges, (struct count){0, entry.a, entry.a, entry.count}));
            total = saturating_add(total, entry.count);
            const struct part *part = binary_part_at(&gen->binary, entry.a);
            if (!part || !part->dwarf)
                unplaced = saturating_add(unplaced, entry.count);
        }
    }
    TRY(counts_settle(gen->env, &samples));
    TRY(estimate_counts(&gen->binary, &samples.ranges, &gen->by_stack));
    return warn_of_share(gen, unplaced, total, "samples are from code without debug information.");
}

pk_error *collector_finish(struct collector *collector)
{
    struct gen *gen = collector->gen;
    if (!collector->workers)
        return NULL;
    if (gen->report.mode == PK_GEN_ADDRESSES)
        return finish_addresses(collector);
    TRY(parallel_for(gen->env, gen->env->threads, split_steps, collector));
    for (unsigned i = 0; i < gen->env->threads; i++)
        TRY(move_worker_counts(gen, &collector->workers[i]));
    struct sample_statistics sum = sum_statistics(collector);
    if (sum.outside_leaves == sum.samples)
        TRY(warn(
            gen->env,
            error_remedy(
                error_new(PK_NOTICE,
                          "no call stack ends in the binary, so contexts may lack their callers"),
                "some versions of perf script print stacks as offsets in files; give the perf.data "
                "file")));
    if (gen->options.detailed_warnings)
        TRY(warn_of_share(gen, sum.outside_leaves, sum.samples,
                          "samples have leaf external frame in call stack."));
    TRY(warn_of_share(gen, sum.unusable_stacks, sum.samples,
                      "samples were taken in a prologue or epilogue, where the call stack lacks a "
                      "frame, and are left out."));
    if (gen->options.detailed_warnings)
        TRY(warn_of_bad_returns(collector));
    TRY(warn_of_share(gen, sum.truncated_stacks, sum.samples,
                      "truncated stack samples due to invalid return address, likely caused by "
                      "frame pointer omission."));
    return warn_of_ranges(gen, sum.impossible_ranges);
}

void collector_free(struct collector *collector)
{
    for (unsigned i = 0; collector->workers && i < collector->gen->env->threads; i++) {
        struct collector_worker *own = &collector->workers[i];
        tally_free(&own->addresses);
        tally_free(&own->steps);
        tally_free(&own->ranges);
        tally_free(&own->branches);
        paths_free(&own->stacks);
        u64_map_free(&own->bad_returns);
        free(own->trace.items);
        free(own->frames.items);
    }
    free(collector->workers);
}
