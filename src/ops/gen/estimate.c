/*
 * Counts from samples without branch records. All instructions of a basic block run equally often,
 * so its count is its samples per instruction. That also evens out where the interrupts landed.
 */
#include "ops/gen/collector.h"

/* Keeps the counts of long blocks with few samples apart from each other and from zero. */
enum { SCALE = 64 };

struct estimation {
    const struct code *code;
    const struct count *next, *end; /* the samples that are left */
    struct counts *counts;
    VEC(bool) starts_block; /* for each byte of the current part */
    struct u64_map calls;   /* callee -> the sum of the estimated calls to it */
    count_list entries;     /* the count of each sampled function's first block */
    count_list unplaced;    /* samples in code without debug information */
};

static void free_estimation(struct estimation *job)
{
    free(job->starts_block.items);
    free(job->entries.items);
    free(job->unplaced.items);
    u64_map_free(&job->calls);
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
        uint64_t *sum = u64_map_insert(&job->calls, callee, 0);
        TRY_ALLOC(sum);
        *sum = saturating_add(*sum, block.count);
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
    TRY_ALLOC(vec_push(&job->entries, entry));
    return NULL;
}

static uint64_t sum_of(const count_list *list)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < list->count; i++)
        sum = saturating_add(sum, list->items[i].count);
    return sum;
}

pk_error *estimate_counts(struct gen *gen, const count_list *samples)
{
    const struct binary *binary = &gen->binary;
    struct counts *counts = &gen->by_stack;
    SCOPED(free_estimation)
    struct estimation job = {&binary->code, samples->items, samples->items + samples->count,
                             .counts = counts};
    while (job.next < job.end) {
        const struct part *part = binary_part_at(binary, job.next->from);
        if (part && part->dwarf)
            TRY(estimate_part(&job, part));
        else
            TRY_ALLOC(vec_push(&job.unplaced, *job.next++));
    }
    /* Entries that the direct calls do not explain came from elsewhere. */
    for (size_t i = 0; i < job.entries.count; i++) {
        struct count entry = job.entries.items[i];
        const uint64_t *calls = u64_map_find(&job.calls, entry.to);
        entry.count -= calls ? MIN(*calls, entry.count) : 0;
        if (entry.count)
            TRY_ALLOC(vec_push(&counts->branches, entry));
    }
    TRY(check_no_unit_is_missed(gen, counts_from_owner(&job.unplaced, EMPTY_PATH)));
    return warn_of_share(gen, sum_of(&job.unplaced), sum_of(samples),
                         "samples are from code without debug information.");
}
