/*
 * Contexts by pseudo-probes. In by_context, `from` is the index of a probe. A branch keeps its
 * `to`, and that of a range tells what is counted.
 */
#include "ops/gen/contexts/chains.h"
#include "ops/gen/contexts/contexts.h"
#include "ops/gen/contexts/tail_calls.h"

enum probe_count { BLOCK_RAN, INLINEE_WAS_ENTERED };

struct probe_filing {
    struct tail_call_graph graph;
    PER_WORKER(struct tail_calls) workers;
};

static void free_filing(struct probe_filing *job)
{
    per_worker_free(&job->workers, tail_calls_free);
    tail_call_graph_free(&job->graph);
}

static const struct probe *call_probe(const struct contexts *contexts, code_pos pos)
{
    return pos ? probes_call_at(&contexts->locator->probes,
                                code_address(&contexts->binary->code, pos))
               : NULL;
}

/* The chain starts anew after a call without a probe. */
static pk_error *append_call(struct chains *chains, code_pos call, path_id *chain)
{
    const struct contexts *contexts = chains->contexts;
    const struct probe *probe = call_probe(contexts, call);
    if (!probe) {
        *chain = EMPTY_PATH;
        return NULL;
    }
    TRY(chain_enter(chains, chain, contexts->locator->probe_scopes, probe->scope));
    return chain_call(chains, chain, contexts->locator->probe_scopes[probe->scope].name,
                      sample_loc_of(probe->index, 0));
}

/* The tail calls that led from a stack's last call to the function at `pos`. */
static pk_error *append_tail_calls(struct chains *chains, path_id stack, code_pos pos,
                                   path_id *chain)
{
    if (stack == EMPTY_PATH)
        return NULL;
    const struct contexts *contexts = chains->contexts;
    const struct probe_filing *job = chains->context;
    struct tail_calls *calls = per_worker_at(&job->workers, chains->worker);
    TRY(tail_calls_between(&job->graph, calls, paths_last(&contexts->counts->stacks, stack).item,
                           binary_function_at(contexts->binary, pos)));
    for (size_t i = 0; i < calls->found.count; i++)
        TRY(append_call(chains, calls->found.items[i], chain));
    return NULL;
}

static pk_error *append_frame(struct chains *chains, path_id stack, path_id *chain)
{
    struct path_step last = paths_last(&chains->contexts->counts->stacks, stack);
    TRY(append_tail_calls(chains, last.parent, last.item, chain));
    return append_call(chains, last.item, chain);
}

/* Replaces the count's owner, a stack, by the probe's context, and `from` by the probe. */
static pk_error *move_to_probe(struct chains *chains, const struct probe *probe,
                               struct count *count)
{
    const struct contexts *contexts = chains->contexts;
    path_id chain;
    TRY(chain_of_stack(chains, count->owner, append_frame, &chain));
    TRY(append_tail_calls(chains, count->owner, count->from, &chain));
    count->from = (uint32_t)(probe - contexts->locator->probes.all.items);
    return chain_context(chains, chain, contexts->locator->probe_scopes, probe->scope,
                         &count->owner);
}

/* Entering an inlined function also counts as a call in its caller. */
static pk_error *file_blocks(struct chains *chains, path_id stack, const struct run_step *step,
                             count_list *filed)
{
    const struct contexts *contexts = chains->contexts;
    const struct code *code = &contexts->binary->code;
    const struct probes *probes = &contexts->locator->probes;
    uint64_t last = code_address(code, step[1].start - 1);
    for (size_t i = probes_first_from(probes, code_address(code, step->start));
         i < probes->by_address.count && probes->by_address.items[i].key <= last; i++) {
        const struct probe *probe = &probes->all.items[probes->by_address.items[i].value];
        struct count block = {stack, code_instruction(code, probe->address), BLOCK_RAN,
                              step->count};
        if (probe->is_call || !block.from)
            continue;
        TRY(move_to_probe(chains, probe, &block));
        TRY_ALLOC(vec_push(filed, block));
        context_id caller = chains->tree.nodes.items[block.owner].parent;
        if (probe->index == ENTRY_PROBE_INDEX && caller &&
            contexts->locator->probe_scopes[probe->scope].parent != NO_INDEX)
            TRY_ALLOC(vec_push(
                filed, (struct count){caller, block.from, INLINEE_WAS_ENTERED, block.count}));
    }
    return NULL;
}

static pk_error *file_calls(struct chains *chains, struct count_slice branches, count_list *filed)
{
    for (size_t i = 0; i < branches.count; i++) {
        struct count call = branches.items[i];
        const struct probe *probe = call_probe(chains->contexts, call.from);
        if (!probe)
            continue;
        TRY(move_to_probe(chains, probe, &call));
        TRY_ALLOC(vec_push(filed, call));
    }
    return NULL;
}

static pk_error *file_counts(struct chains *chains, struct count_slice ranges,
                             struct count_slice branches, struct counts *filed)
{
    SCOPED(run_counts_free) struct run_counts runs = {0};
    while (ranges.count || branches.count) {
        path_id stack = counts_next_owner(ranges, branches);
        TRY(run_counts_of(&runs, counts_take_owner(&ranges, stack)));
        for (size_t i = 0; i < runs.steps.count; i++)
            if (runs.steps.items[i].count)
                TRY(file_blocks(chains, stack, &runs.steps.items[i], &filed->ranges));
        TRY(file_calls(chains, counts_take_owner(&branches, stack), &filed->branches));
    }
    return NULL;
}

/* The samples of one context, and the records that are to be added to them. */
struct body {
    struct contexts *contexts;
    struct context_samples *samples;
    sample_records records;
};

static void free_body(struct body *body)
{
    free(body->records.items);
}

static void take_checksum(const struct body *body, uint32_t scope)
{
    body->samples->exists = true;
    body->samples->node.checksum = probes_checksum(&body->contexts->locator->probes, scope);
}

static pk_error *add_line(struct body *body, sample_loc loc, uint64_t count)
{
    body->samples->node.total = saturating_add(body->samples->node.total, count);
    TRY_ALLOC(vec_push(&body->records, (struct sample_record){.loc = loc, .count = count}));
    return NULL;
}

static pk_error *add_own_line(struct body *body, const struct probe *probe, uint32_t discriminator,
                              uint64_t count)
{
    take_checksum(body, probe->scope);
    if (body->contexts->locator->probe_scopes[probe->scope].parent != NO_INDEX)
        body->samples->node.attributes |= PK_SAMPLE_WAS_INLINED;
    return add_line(body, sample_loc_of(probe->index, discriminator), count);
}

/* A probe that is listed with 0 never ran; one that is missing was optimised away. */
static pk_error *list_all_probes(struct body *body, uint32_t scope)
{
    const struct probes *probes = &body->contexts->locator->probes;
    for (size_t i = 0; i < probes->scopes.items[scope].probe_count; i++) {
        const struct probe *probe = &probes->all.items[probes->scopes.items[scope].first_probe + i];
        TRY(add_line(body, sample_loc_of(probe->index, probe->discriminator), 0));
    }
    return NULL;
}

/* The probes of a scope are adjacent. */
static pk_error *add_blocks(struct body *body, struct count_slice blocks)
{
    const struct contexts *contexts = body->contexts;
    uint32_t listed = NO_INDEX;
    for (size_t i = 0; i < blocks.count; i++) {
        const struct probe *probe = &contexts->locator->probes.all.items[blocks.items[i].from];
        const struct inline_scope *scope = &contexts->locator->probe_scopes[probe->scope];
        uint64_t count = blocks.items[i].count;
        if (blocks.items[i].to == INLINEE_WAS_ENTERED) {
            take_checksum(body, scope->parent);
            TRY(add_line(body, scope->site, count));
            TRY(records_add_call(&body->records, scope->site, scope->name, count, 0));
            continue;
        }
        if (listed != probe->scope)
            TRY(list_all_probes(body, listed = probe->scope));
        TRY(add_own_line(body, probe, probe->discriminator, count));
        if (probe->index == ENTRY_PROBE_INDEX)
            body->samples->node.head = saturating_add(body->samples->node.head, count);
    }
    return NULL;
}

static pk_error *add_calls(struct body *body, unsigned worker, struct count_slice calls)
{
    for (size_t i = 0; i < calls.count; i++) {
        const struct count *call = &calls.items[i];
        const struct probe *probe = &body->contexts->locator->probes.all.items[call->from];
        name_id callee;
        TRY(add_own_line(body, probe, 0, call->count));
        TRY(locator_callee(body->contexts->locator, worker, call->to, &callee));
        if (callee != NO_NAME)
            TRY(records_add_call(&body->records, sample_loc_of(probe->index, probe->discriminator),
                                 callee, call->count, 0));
    }
    return NULL;
}

static pk_error *fill_bodies(void *context, size_t begin, size_t end, unsigned worker)
{
    struct contexts *contexts = context;
    SCOPED(free_body) struct body body = {.contexts = contexts};
    struct count_slice blocks =
        counts_from_owner(&contexts->counts->by_context.ranges, (context_id)begin);
    struct count_slice calls =
        counts_from_owner(&contexts->counts->by_context.branches, (context_id)begin);
    for (context_id i = (context_id)begin; i < end; i++) {
        body.samples = &contexts->samples.items[i];
        body.records.count = 0;
        TRY(add_blocks(&body, counts_take_owner(&blocks, i)));
        TRY(add_calls(&body, worker, counts_take_owner(&calls, i)));
        TRY(context_add_records(sample_work_of(contexts->profile, worker), body.samples,
                                &body.records));
    }
    return NULL;
}

pk_error *contexts_fill_probes(struct contexts *contexts)
{
    SCOPED(free_filing)
    struct probe_filing job = {0};
    TRY_ALLOC(per_worker_reserve(&job.workers, contexts->env));
    TRY(tail_call_graph_build(contexts->env, contexts->binary, contexts->options,
                              &contexts->counts->by_stack.branches, &job.graph));
    TRY(file_by_context(contexts, file_counts, &job));
    TRY(context_cover_tree(contexts));
    TRY(parallel_ranges(contexts->env, contexts->samples.count, CONTEXTS_GRAIN, fill_bodies,
                        contexts));
    counts_free(&contexts->counts->by_context);
    return NULL;
}
