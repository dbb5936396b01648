#include "ops/gen/collector.h"

#include "ops/gen/stacks.h"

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
        fit_test_instruction(&own->fit, &binary->code, sample->frames.items[0]);
        return pos ? tally_add(&own->addresses, EMPTY_PATH, pos, pos, count) : NULL;
    }
    TRY(read_trace(&binary->code, own, sample));
    own->statistics.in_binary += own->trace.count > 0;
    fit_test_branch(&own->fit, &binary->code, sample->branches.items->from,
                    sample->branches.items->to);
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

static struct fit take_fit(const struct collector *collector)
{
    struct fit sum = {0};
    for (unsigned i = 0; i < collector->gen->env->threads; i++) {
        struct fit *part = &collector->workers[i].fit;
        sum = (struct fit){sum.tested + part->tested, sum.misfits + part->misfits};
        *part = (struct fit){0};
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
    struct fit fit = take_fit(collector);
    bool is_vouched_for = recording->map.is_mapped && !recording->map.is_unconfirmed;
    return is_vouched_for || !*in_binary ? NULL : check_fit(gen, fit, recording->infile->path);
}

/* Each distinct range is checked against the code once, however often it was sampled. */
static pk_error *split_steps(const struct code *code, struct collector_worker *own)
{
    for (size_t i = 0; i < own->steps.entries.count; i++) {
        struct tally_entry step = own->steps.entries.items[i];
        TRY(tally_add(&own->branches, EMPTY_PATH, step.a, step.b, step.count));
        if (!step.c)
            continue;
        if (code_falls_through(code, step.b, step.c))
            TRY(tally_add(&own->ranges, EMPTY_PATH, step.b, step.c, step.count));
        else
            own->statistics.impossible_ranges =
                saturating_add(own->statistics.impossible_ranges, step.count);
    }
    tally_free(&own->steps);
    return NULL;
}

struct pooling {
    const struct collector *collector;
    struct counts_parts counts;
    struct paths stacks[MAX_WORKERS];
};

static void free_pooling(struct pooling *job)
{
    counts_parts_free(&job->counts);
    for (size_t i = 0; i < MAX_WORKERS; i++)
        paths_free(&job->stacks[i]);
}

static pk_error *empty_worker(void *context, size_t index, unsigned worker)
{
    struct pooling *job = context;
    struct collector_worker *own = &job->collector->workers[index];
    TRY(split_steps(&job->collector->gen->binary.code, own));
    job->stacks[index] = own->stacks;
    own->stacks = (struct paths){0};
    TRY(tally_move(&own->addresses, &job->counts.items[index].counts.ranges));
    TRY(tally_move(&own->ranges, &job->counts.items[index].counts.ranges));
    return tally_move(&own->branches, &job->counts.items[index].counts.branches);
}

static pk_error *pool_counts(const struct collector *collector, struct counts *counts)
{
    struct gen *gen = collector->gen;
    const pk_env *env = threads_if(gen->report.samples_in_binary > COUNTS_GRAIN / 16, gen->env);
    SCOPED(free_pooling) struct pooling job = {.collector = collector};
    TRY(counts_parts_new(&job.counts, gen->env->threads));
    TRY(parallel_for(env, gen->env->threads, empty_worker, &job));
    if (gen->report.mode == PK_GEN_CONTEXTS)
        TRY(stacks_pool(env, &gen->stacks, job.stacks, &job.counts));
    return counts_gather(env, counts, &job.counts);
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

static pk_error *warn_of_stacks(const struct collector *collector, struct sample_statistics sum)
{
    const struct gen *gen = collector->gen;
    if (sum.outside_leaves == sum.samples) {
        pk_error *warning = error_new(
            PK_NOTICE, "no call stack ends in the binary, so contexts may lack their callers");
        TRY(warn(gen->env, error_remedy(warning, "some versions of perf script print stacks as "
                                                 "offsets in files; give the perf.data file")));
    }
    if (gen->options.detailed_warnings)
        TRY(warn_of_share(gen, sum.outside_leaves, sum.samples,
                          "samples have leaf external frame in call stack."));
    TRY(warn_of_share(gen, sum.unusable_stacks, sum.samples,
                      "samples were taken in a prologue or epilogue, where the call stack lacks a "
                      "frame, and are left out."));
    if (gen->options.detailed_warnings)
        TRY(warn_of_bad_returns(collector));
    return warn_of_share(gen, sum.truncated_stacks, sum.samples,
                         "truncated stack samples due to invalid return address, likely caused by "
                         "frame pointer omission.");
}

pk_error *collector_finish(struct collector *collector)
{
    struct gen *gen = collector->gen;
    if (!gen->report.samples_in_binary)
        return NULL;
    if (gen->report.mode == PK_GEN_ADDRESSES) {
        SCOPED(counts_free) struct counts samples = {0};
        TRY(pool_counts(collector, &samples));
        TRY(counts_settle(gen->env, &samples));
        return estimate_counts(gen, &samples.ranges);
    }
    TRY(pool_counts(collector, &gen->by_stack));
    struct sample_statistics sum = sum_statistics(collector);
    gen->impossible_ranges = sum.impossible_ranges;
    return warn_of_stacks(collector, sum);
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
        counts_free(&own->found);
        free(own->trace.items);
        free(own->frames.items);
    }
    free(collector->workers);
}
