#include "ops/gen/estimate/estimate.h"

#include "ops/gen/estimate/blocks.h"

#include <math.h>

enum { FUNCTIONS_PER_TASK = 8 };

/* An interrupt lands after the slow instruction, so a block's first mostly shows another's time. */
#define FIRST_SHARE 0.3
/* Of a call or a return, in the time of a plain instruction. */
#define CALL_COST 4.0

struct estimating {
    const struct binary *binary;
    const count_list *samples;
    const struct keyed *functions; /* as keys: those that have samples */
};

struct estimation {
    const struct code *code;
    struct blocks blocks;
    VEC(struct flow_block) flows; /* for each block, and the hub */
    struct counts *found;         /* an entry is a branch from NOT_CODE */
};

static void free_estimation(struct estimation *job)
{
    blocks_free(&job->blocks);
    free(job->flows.items);
}

static struct flow_block measure_block(const struct code *code, const count_list *samples,
                                       struct code_block block)
{
    double time = 0, weight = FIRST_SHARE - 1;
    for (size_t i = COUNT_UP_TO(samples->items, samples->count, from, block.first - 1);
         i < samples->count && samples->items[i].from <= block.last; i++)
        time += (double)samples->items[i].count *
                (samples->items[i].from == block.first ? FIRST_SHARE : 1);
    for (code_pos pos = block.first; pos <= block.last; pos = code_next(code, pos, block.last + 1))
        weight += code_kind(code, pos) >= INSTRUCTION_CALL ? CALL_COST : 1;
    return (struct flow_block){time / ESTIMATE_SCALE / weight, weight, 0};
}

static uint64_t count_of(double flow)
{
    double count = round(flow * ESTIMATE_SCALE);
    return count < 0x1p64 ? (uint64_t)count : UINT64_MAX;
}

static pk_error *add_branch(const struct estimation *job, code_pos from, code_pos to,
                            uint64_t count)
{
    if (to && count)
        TRY_ALLOC(vec_push(&job->found->branches, (struct count){0, from, to, count}));
    return NULL;
}

static pk_error *add_block(const struct estimation *job, struct code_block block,
                           struct flow_block fitted)
{
    uint64_t count = MAX(count_of(fitted.flow), fitted.measure > 0);
    if (!count)
        return NULL;
    TRY_ALLOC(vec_push(&job->found->ranges, (struct count){0, block.first, block.last, count}));
    for (code_pos pos = block.first; pos <= block.last;
         pos = code_next(job->code, pos, block.last + 1))
        if (code_kind(job->code, pos) == INSTRUCTION_CALL)
            TRY(add_branch(job, pos, code_target(job->code, pos), count));
    return NULL;
}

/* Entries and tail calls. A function that ran was entered at least once. */
static pk_error *add_crossing(const struct estimation *job, const struct binary *binary,
                              struct flow_edge edge)
{
    const struct code_block *blocks = job->blocks.all.items;
    if (edge.from == NO_INDEX) {
        code_pos entry = blocks[edge.to].first;
        return binary_fragment_at(binary, entry)->start == entry
                   ? add_branch(job, NOT_CODE, entry, MAX(count_of(edge.flow), 1))
                   : NULL;
    }
    if (edge.to != NO_INDEX || edge.from == job->blocks.all.count)
        return NULL;
    code_pos last = blocks[edge.from].last;
    return code_kind(job->code, last) == INSTRUCTION_CALL
               ? NULL
               : add_branch(job, last, code_target(job->code, last), count_of(edge.flow));
}

static pk_error *estimate_functions(void *context, size_t begin, size_t end, struct counts *found)
{
    const struct estimating *all = context;
    SCOPED(free_estimation) struct estimation job = {&all->binary->code, .found = found};
    const struct blocks *blocks = &job.blocks;
    for (size_t function = begin; function < end; function++) {
        TRY(blocks_find(&job.blocks, all->binary, (uint32_t)all->functions[function].key));
        size_t count = blocks->all.count;
        TRY_ALLOC(vec_reserve(&job.flows, count + 1));
        for (size_t i = 0; i < count; i++)
            job.flows.items[i] = measure_block(job.code, all->samples, blocks->all.items[i]);
        job.flows.items[count] = (struct flow_block){0};
        TRY(flow_fit(job.flows.items, count + 1, blocks->edges.items, blocks->edges.count));
        for (size_t i = 0; i < count; i++)
            TRY(add_block(&job, blocks->all.items[i], job.flows.items[i]));
        for (size_t i = 0; i < blocks->edges.count; i++)
            TRY(add_crossing(&job, all->binary, blocks->edges.items[i]));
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
    SCOPED(u64_map_free) struct u64_map functions = {0};
    for (size_t i = 0; i < samples->count; i++) {
        const struct fragment *fragment = binary_fragment_at(binary, samples->items[i].from);
        if (fragment_has_lines(fragment))
            TRY_ALLOC(u64_map_insert(&functions, fragment->function, 0));
    }
    TRY(counts_find(env, functions.entries.count, FUNCTIONS_PER_TASK, estimate_functions,
                    &(struct estimating){binary, samples, functions.entries.items}, counts));
    subtract_direct_calls(&counts->branches);
    return NULL;
}
