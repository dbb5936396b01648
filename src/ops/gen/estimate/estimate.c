/*
 * Counts from samples without branch records. All instructions of a basic block run equally often,
 * so its count is its samples per instruction. That also evens out where the interrupts landed.
 */
#include "ops/gen/estimate/estimate.h"

enum { SAMPLES_PER_TASK = 1024 };

struct estimation {
    const struct code *code;
    const struct count *next, *end; /* the samples that are left */
    struct counts *counts;  /* entries are branches from NOT_CODE, with their first block's count */
    VEC(bool) starts_block; /* for each byte of the current fragment */
};

static void free_estimation(struct estimation *job)
{
    free(job->starts_block.items);
}

static pk_error *find_blocks(struct estimation *job, const struct fragment *fragment)
{
    size_t size = fragment->end - fragment->start;
    TRY_ALLOC(vec_reserve(&job->starts_block, size + 1));
    bool *starts = memset(job->starts_block.items, 0, size);
    for (code_pos pos = code_align(job->code, fragment->start, fragment->end), next;
         pos < fragment->end; pos = next) {
        next = code_next(job->code, pos, fragment->end);
        enum instruction_kind kind = code_kind(job->code, pos);
        if (kind == INSTRUCTION_PLAIN || kind == INSTRUCTION_CALL)
            continue;
        starts[next - fragment->start] = true;
        code_pos target = code_target(job->code, pos);
        if (target >= fragment->start && target < fragment->end)
            starts[target - fragment->start] = true;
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

static pk_error *estimate_fragment(struct estimation *job, const struct fragment *fragment)
{
    TRY(find_blocks(job, fragment));
    struct count entry = {.to = fragment->start, .count = 1}; /* it ran, so it was entered */
    for (code_pos pos = code_align(job->code, fragment->start, fragment->end);
         pos < fragment->end;) {
        struct count block = {.from = pos};
        uint64_t instructions = 0, samples = 0;
        do {
            block.to = pos;
            instructions++;
            pos = code_next(job->code, pos, fragment->end);
        } while (!job->starts_block.items[pos - fragment->start]);
        for (; job->next < job->end && job->next->from < pos; job->next++)
            samples = saturating_add(samples, job->next->count);
        if (!samples)
            continue;
        block.count = ((samples - 1) / instructions) + 1;
        if (block.from == fragment->start)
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
};

static const struct fragment *described_fragment(const struct binary *binary,
                                                 const struct count *sample)
{
    const struct fragment *fragment = binary_fragment_at(binary, sample->from);
    return fragment && fragment->dwarf ? fragment : NULL;
}

/* A fragment belongs to the task that has its first sample. */
static pk_error *estimate_fragments(void *context, size_t begin, size_t end, struct counts *found)
{
    const struct estimating *all = context;
    const struct count *samples = all->samples->items;
    SCOPED(free_estimation)
    struct estimation job = {&all->binary->code, samples + begin, samples + all->samples->count,
                             .counts = found};
    const struct fragment *taken = begin ? described_fragment(all->binary, job.next - 1) : NULL;
    while (job.next < samples + end) {
        const struct fragment *fragment = described_fragment(all->binary, job.next);
        if (fragment && fragment != taken)
            TRY(estimate_fragment(&job, fragment));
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

pk_error *estimate_counts(const pk_env *env, const struct binary *binary, const count_list *samples,
                          struct counts *counts)
{
    TRY(counts_find(env, samples->count, SAMPLES_PER_TASK, estimate_fragments,
                    &(struct estimating){binary, samples}, counts));
    subtract_direct_calls(&counts->branches);
    return NULL;
}
