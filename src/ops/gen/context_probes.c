/* Contexts by pseudo-probes. */
#include "ops/gen/contexts.h"
#include "ops/gen/tail_calls.h"

pk_error *contexts_shorten_stacks(struct gen *gen)
{
    const pk_gen_options *options = &gen->options;
    struct path_limits limits = {setting_or(options->max_recursion, UINT32_MAX),
                                 MIN(setting_or(options->max_context_depth, UINT32_MAX),
                                     setting_or(options->max_stack_depth, UINT32_MAX))};
    size_t stack_count = paths_count(&gen->stacks);
    AUTO_FREE path_id *shortened = NEW_ARRAY(path_id, stack_count);
    TRY_ALLOC(shortened);
    for (path_id i = 0; i < stack_count; i++) {
        shortened[i] = i;
        TRY(paths_shorten(&gen->stacks, &shortened[i], limits));
    }
    count_list *lists[] = {&gen->by_stack.ranges, &gen->by_stack.branches};
    for (size_t list = 0; list < COUNT_OF(lists); list++)
        for (size_t i = 0; i < lists[list]->count; i++)
            lists[list]->items[i].owner = shortened[lists[list]->items[i].owner];
    return counts_settle(gen->env, &gen->by_stack);
}

struct owned_record {
    struct sample_record record;
    context_id owner;
};

struct probe_filling {
    struct gen *gen;
    struct chains chains;
    struct tail_calls tail_calls;
    struct tally stack_chains; /* (stack, the function that it calls, 0) -> chain + 1 */
    struct tally zero_filled;  /* (context, scope, 0) -> 1 */
    VEC(struct owned_record) records;
    VEC(struct open_stack) pending;
    path_items jumps;
    struct coverage coverage;
};

/* A stack whose chain is not known yet, and the function that it calls. */
struct open_stack {
    path_id stack;
    uint32_t callee;
};

static void free_filling(struct probe_filling *job)
{
    chains_free(&job->chains);
    tail_calls_free(&job->tail_calls);
    tally_free(&job->stack_chains);
    tally_free(&job->zero_filled);
    free(job->records.items);
    free(job->pending.items);
    free(job->jumps.items);
    coverage_free(&job->coverage);
}

static const struct probe *call_probe(const struct gen *gen, code_pos pos)
{
    return pos ? probes_call_at(&gen->probes, code_address(&gen->binary.code, pos)) : NULL;
}

/* The chain starts anew after a call without a probe. */
static pk_error *append_call(struct probe_filling *job, code_pos call, path_id *chain)
{
    const struct gen *gen = job->gen;
    const struct probe *probe = call_probe(gen, call);
    if (!probe) {
        *chain = EMPTY_PATH;
        return NULL;
    }
    TRY(chain_enter(&job->chains, chain, gen->probe_scopes, probe->scope));
    return chain_call(&job->chains, chain, gen->probe_scopes[probe->scope].name,
                      sample_loc_of(probe->index, 0));
}

/* A call, and the tail calls that led from it to the callee. */
static pk_error *append_calls(struct probe_filling *job, code_pos call, uint32_t callee,
                              path_id *chain)
{
    TRY(append_call(job, call, chain));
    TRY(tail_calls_between(&job->tail_calls, call, callee, &job->jumps));
    for (size_t i = 0; i < job->jumps.count; i++)
        TRY(append_call(job, job->jumps.items[i], chain));
    return NULL;
}

static pk_error *chain_of_stack(struct probe_filling *job, struct open_stack step, path_id *chain)
{
    const struct gen *gen = job->gen;
    struct tally_entry *known;
    for (*chain = EMPTY_PATH; step.stack != EMPTY_PATH;) {
        TRY_ALLOC(known = tally_entry(&job->stack_chains, step.stack, step.callee, 0));
        if (known->count) {
            *chain = (path_id)(known->count - 1);
            break;
        }
        TRY_ALLOC(vec_push(&job->pending, step));
        struct path_step last = paths_last(&gen->stacks, step.stack);
        step = (struct open_stack){last.parent, binary_function_at(&gen->binary, last.item)};
    }
    while (job->pending.count) {
        step = job->pending.items[--job->pending.count];
        TRY(append_calls(job, paths_last(&gen->stacks, step.stack).item, step.callee, chain));
        TRY(tally_add(&job->stack_chains, step.stack, step.callee, 0, (uint64_t)*chain + 1));
    }
    return NULL;
}

static uint64_t checksum_of(const struct gen *gen, uint32_t scope)
{
    return gen->probes.descriptors.items[gen->probes.scopes.items[scope].descriptor].checksum;
}

static pk_error *probe_context(struct probe_filling *job, path_id stack, code_pos pos,
                               const struct probe *probe, context_id *context)
{
    struct gen *gen = job->gen;
    const struct inline_scope *scope = &gen->probe_scopes[probe->scope];
    path_id chain;
    TRY(chain_of_stack(job, (struct open_stack){stack, binary_function_at(&gen->binary, pos)},
                       &chain));
    TRY(chain_context(&job->chains, chain, gen->probe_scopes, probe->scope, context));
    struct context_samples *samples;
    TRY(context_touch(gen, *context, &samples));
    samples->node.checksum = checksum_of(gen, probe->scope);
    if (scope->parent != NO_INDEX)
        samples->node.attributes |= PK_SAMPLE_WAS_INLINED;
    return NULL;
}

static pk_error *add_line(struct probe_filling *job, context_id context, sample_loc loc,
                          uint64_t count)
{
    pk_sample_node *node = &job->gen->samples.items[context].node;
    node->total = saturating_add(node->total, count);
    TRY_ALLOC(
        vec_push(&job->records, (struct owned_record){{.loc = loc, .count = count}, context}));
    return NULL;
}

static pk_error *add_call(struct probe_filling *job, context_id context, sample_loc loc,
                          name_id callee, uint64_t count)
{
    TRY(add_line(job, context, loc, 0));
    TRY_ALLOC(vec_push(&job->records,
                       (struct owned_record){{loc, count, callee, PK_SAMPLE_CALL}, context}));
    return NULL;
}

/* A probe that is listed with 0 never ran; one that is missing was optimised away. */
static pk_error *list_all_probes(struct probe_filling *job, context_id context, uint32_t scope)
{
    const struct probes *probes = &job->gen->probes;
    struct tally_entry *done = tally_entry(&job->zero_filled, context, scope, 0);
    TRY_ALLOC(done);
    if (done->count++)
        return NULL;
    for (size_t i = 0; i < probes->scopes.items[scope].probe_count; i++) {
        const struct probe *probe = &probes->all.items[probes->scopes.items[scope].first_probe + i];
        TRY(add_line(job, context, sample_loc_of(probe->index, probe->discriminator), 0));
    }
    return NULL;
}

/* Entering an inlined function also counts as a call in its caller. */
static pk_error *count_entry(struct probe_filling *job, context_id context, uint32_t scope,
                             uint64_t count)
{
    struct gen *gen = job->gen;
    struct context_samples *samples = &gen->samples.items[context];
    samples->node.head = saturating_add(samples->node.head, count);
    struct context_node node = gen->tree.nodes.items[context];
    uint32_t inliner = gen->probe_scopes[scope].parent;
    if (inliner == NO_INDEX || node.parent == ROOT_CONTEXT)
        return NULL;
    TRY(context_touch(gen, node.parent, &samples));
    samples->node.checksum = checksum_of(gen, inliner);
    TRY(add_line(job, node.parent, node.site, count));
    return add_call(job, node.parent, node.site, node.name, count);
}

static pk_error *count_blocks(struct probe_filling *job, path_id stack,
                              const struct coverage_step *step)
{
    const struct code *code = &job->gen->binary.code;
    const struct probes *probes = &job->gen->probes;
    uint64_t last = code_address(code, step[1].start - 1);
    for (size_t i = probes_first_from(probes, code_address(code, step->start));
         i < probes->by_address.count && probes->by_address.items[i].key <= last; i++) {
        const struct probe *probe = &probes->all.items[probes->by_address.items[i].value];
        code_pos pos = code_instruction(code, probe->address);
        if (probe->is_call || !pos)
            continue;
        context_id context;
        TRY(probe_context(job, stack, pos, probe, &context));
        TRY(list_all_probes(job, context, probe->scope));
        TRY(add_line(job, context, sample_loc_of(probe->index, probe->discriminator), step->count));
        if (probe->index == ENTRY_PROBE_INDEX)
            TRY(count_entry(job, context, probe->scope, step->count));
    }
    return NULL;
}

static pk_error *count_ranges(struct probe_filling *job)
{
    const count_list *ranges = &job->gen->by_stack.ranges;
    for (size_t next = 0; next < ranges->count;) {
        path_id stack = ranges->items[next].owner;
        struct count_slice own = counts_of_owner(ranges, stack);
        TRY(coverage_of(&job->coverage, own));
        for (size_t i = 0; i < job->coverage.steps.count; i++)
            if (job->coverage.steps.items[i].count)
                TRY(count_blocks(job, stack, &job->coverage.steps.items[i]));
        next += own.count;
    }
    return NULL;
}

static pk_error *count_call(struct probe_filling *job, const struct count *branch)
{
    const struct probe *probe = call_probe(job->gen, branch->from);
    if (!probe)
        return NULL;
    context_id context;
    name_id callee;
    TRY(probe_context(job, branch->owner, branch->from, probe, &context));
    TRY(add_line(job, context, sample_loc_of(probe->index, 0), branch->count));
    TRY(source_callee(job->gen, 0, branch->to, &callee));
    if (callee == NO_NAME)
        return NULL;
    return add_call(job, context, sample_loc_of(probe->index, probe->discriminator), callee,
                    branch->count);
}

static pk_error *hand_out_records(struct probe_filling *job)
{
    size_t count = job->records.count;
    AUTO_FREE struct keyed *order = NEW_ARRAY(struct keyed, count);
    AUTO_FREE sample_records records = {0};
    TRY_ALLOC(order);
    for (size_t i = 0; i < count; i++)
        order[i] = (struct keyed){job->records.items[i].owner, i};
    TRY_ALLOC(sort_keyed(order, count));
    for (size_t i = 0; i < count; i++) {
        TRY_ALLOC(vec_push(&records, job->records.items[order[i].value].record));
        if (i + 1 < count && order[i + 1].key == order[i].key)
            continue;
        TRY(context_add_records(job->gen->profile->work, &job->gen->samples.items[order[i].key],
                                &records));
        records.count = 0;
    }
    return NULL;
}

pk_error *contexts_fill_probes(struct gen *gen)
{
    SCOPED(free_filling) struct probe_filling job = {gen, .chains.gen = gen, .tail_calls.gen = gen};
    TRY(tail_calls_start(&job.tail_calls));
    TRY(count_ranges(&job));
    for (size_t i = 0; i < gen->by_stack.branches.count; i++)
        TRY(count_call(&job, &gen->by_stack.branches.items[i]));
    counts_free(&gen->by_stack);
    return hand_out_records(&job);
}
