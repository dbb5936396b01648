/*
 * Counts from samples without branch records. All instructions of a basic block run equally often,
 * so its count is its samples per instruction. That also evens out where the interrupts landed.
 */
#include "ops/gen/collector.h"

/* Keeps the counts of long blocks with few samples apart from each other and from zero. */
enum { SCALE = 64 };
enum { SAMPLES_PER_TASK = 1024 };

struct estimation {
    const struct code *code;
    const struct count *next, *end; /* the samples that are left */
    struct counts *counts;  /* entries are branches from NOT_CODE, with their first block's count */
    VEC(bool) starts_block; /* for each byte of the current part */
};

static void free_estimation(struct estimation *job)
{
    free(job->starts_block.items);
}

static pk_error *find_blocks(struct estimation *job, const struct part *part)
{
    size_t size = part->end - part->start;
    TRY_ALLOC(vec_reserve(&job->starts_block, size + 1));
    bool *starts = memset(job->starts_block.items, 0, size);
    for (code_pos pos = code_align(job->code, part->start, part->end), next; pos < part->end;
         pos = next) {
        next = code_next(job->code, pos, part->end);
        enum instruction_kind kind = code_kind(job->code, pos);
        if (kind == INSTRUCTION_PLAIN || kind == INSTRUCTION_CALL)
            continue;
        starts[next - part->start] = true;
        code_pos target = code_target(job->code, pos);
        if (target >= part->start && target < part->end)
            starts[target - part->start] = true;
    }
    starts[size] = true;
    return NULL;
}

static pk_error *add_direct_calls(struct estimation *job, struct count block)
{
    for (code_pos pos = block.from; pos <= block.to;
         pos = code_next(job->code, pos, block.to + 1)) {
        enum instruction_kind kind = code_kind(job->code, pos);
        code_pos callee = kind == INSTRUCTION_CALL || kind == INSTRUCTION_JUMP
                              ? code_target(job->code, pos)
                              : NOT_CODE;
        if (!callee)
            continue;
        TRY_ALLOC(vec_push(&job->counts->branches, (struct count){0, pos, callee, block.count}));
    }
    return NULL;
}

static pk_error *estimate_part(struct estimation *job, const struct part *part)
{
    TRY(find_blocks(job, part));
    struct count entry = {.to = part->start, .count = 1}; /* it ran, so it was entered */
    for (code_pos pos = code_align(job->code, part->start, part->end); pos < part->end;) {
        struct count block = {.from = pos};
        uint64_t instructions = 0, samples = 0;
        do {
            block.to = pos;
            instructions++;
            pos = code_next(job->code, pos, part->end);
        } while (!job->starts_block.items[pos - part->start]);
        for (; job->next < job->end && job->next->from < pos; job->next++)
            samples = saturating_add(samples, job->next->count);
        if (!samples)
            continue;
        block.count = ((saturating_mul(samples, SCALE) - 1) / instructions) + 1;
        if (block.from == part->start)
            entry.count = block.count;
        TRY_ALLOC(vec_push(&job->counts->ranges, block));
        TRY(add_direct_calls(job, block));
    }
    TRY_ALLOC(vec_push(&job->counts->branches, entry));
    return NULL;
}

struct estimating {
    const struct binary *binary;
    const count_list *samples;
    struct counts_part *parts; /* for each task */
};

static const struct part *described_part(const struct binary *binary, const struct count *sample)
{
    const struct part *part = binary_part_at(binary, sample->from);
    return part && part->dwarf ? part : NULL;
}

/* A part belongs to the task that has its first sample. */
static pk_error *estimate_parts(void *context, size_t begin, size_t end, unsigned worker)
{
    const struct estimating *all = context;
    const struct count *samples = all->samples->items;
    SCOPED(free_estimation)
    struct estimation job = {&all->binary->code, samples + begin, samples + all->samples->count,
                             .counts = &all->parts[begin / SAMPLES_PER_TASK].counts};
    const struct part *taken = begin ? described_part(all->binary, job.next - 1) : NULL;
    while (job.next < samples + end) {
        const struct part *part = described_part(all->binary, job.next);
        if (part && part != taken)
            TRY(estimate_part(&job, part));
        else
            job.next++;
    }
    return NULL;
}

/* Entries that the direct calls do not explain came from elsewhere. In the list they come first. */
static void subtract_direct_calls(count_list *branches)
{
    struct count *all = branches->items;
    size_t entry_count = COUNT_UP_TO(all, branches->count, from, NOT_CODE), kept = 0;
    for (size_t i = entry_count; i < branches->count; i++) {
        size_t after = COUNT_UP_TO(all, entry_count, to, all[i].to);
        if (after && all[after - 1].to == all[i].to)
            all[after - 1].count -= MIN(all[after - 1].count, all[i].count);
    }
    for (size_t i = 0; i < branches->count; i++)
        if (all[i].count)
            all[kept++] = all[i];
    branches->count = kept;
}

static pk_error *check_samples(const struct gen *gen, const count_list *samples)
{
    AUTO_FREE count_list unplaced = {0};
    uint64_t sum = 0, unplaced_sum = 0;
    for (size_t i = 0; i < samples->count; i++) {
        sum = saturating_add(sum, samples->items[i].count);
        if (described_part(&gen->binary, &samples->items[i]))
            continue;
        unplaced_sum = saturating_add(unplaced_sum, samples->items[i].count);
        TRY_ALLOC(vec_push(&unplaced, samples->items[i]));
    }
    TRY(check_no_unit_is_missed(gen, counts_from_owner(&unplaced, EMPTY_PATH)));
    return warn_of_share(gen, unplaced_sum, sum,
                         "samples are from code without debug information.");
}

pk_error *estimate_counts(struct gen *gen, const count_list *samples)
{
    SCOPED(counts_parts_free) struct counts_parts parts = {0};
    TRY(counts_parts_new(&parts, 1 + (samples->count / SAMPLES_PER_TASK)));
    struct estimating job = {&gen->binary, samples, parts.items};
    TRY(check_samples(gen, samples));
    TRY(parallel_ranges(gen->env, samples->count, SAMPLES_PER_TASK, estimate_parts, &job));
    TRY(counts_gather(gen->env, &gen->by_stack, &parts));
    TRY(counts_settle(gen->env, &gen->by_stack));
    subtract_direct_calls(&gen->by_stack.branches);
    return NULL;
}
