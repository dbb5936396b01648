/* The order in which the pre-inliner takes functions, and the contexts of each. */
#include "ops/gen/call_order.h"
#include "ops/gen/preinliner.h"
#include "ops/gen/tally.h"

static pk_error *sort_children(void *context, size_t begin, size_t end, unsigned worker)
{
    struct gen *gen = context;
    AUTO_FREE context_children children = {0};
    for (context_id i = (context_id)begin; i < end; i++)
        TRY(context_sort_children(&gen->tree, i, gen->profile->keys, &children));
    return NULL;
}

/* Shallow contexts come first. */
pk_error *preinliner_group(struct gen *gen, struct contexts_by_name *groups)
{
    enum { AHEAD = 8 };
    const struct context_node *nodes = gen->tree.nodes.items;
    TRY(parallel_ranges(gen->env, gen->tree.nodes.count, CONTEXTS_GRAIN, sort_children, gen));
    AUTO_FREE context_id *queue = NEW_ARRAY(context_id, gen->tree.nodes.count);
    TRY_ALLOC(queue);
    queue[0] = ROOT_CONTEXT;
    for (size_t next = 0, count = 1; next < count; next++) {
        if (next + (2 * AHEAD) < count) {
            __builtin_prefetch(&nodes[queue[next + (2 * AHEAD)]]);
            __builtin_prefetch(&nodes[nodes[queue[next + AHEAD]].first_child]);
        }
        for (context_id child = nodes[queue[next]].first_child; child; child = nodes[child].next)
            queue[count++] = child;
    }
    return contexts_group(gen, queue + 1, groups);
}

uint64_t preinliner_calls_to(const struct gen *gen, context_id callee)
{
    const struct context_node *node = &gen->tree.nodes.items[callee];
    const struct sample_record *call = sample_find_record(&gen->samples.items[node->parent].node,
                                                          node->site, PK_SAMPLE_CALL, node->name);
    uint64_t entries = sample_head_estimate(&gen->samples.items[callee].node, true);
    return call ? MAX(call->count, entries) : entries;
}

/* Functions are numbered by the rank of their names. A call is a branch between two ranks. */
struct call_counting {
    const struct gen *gen;
    const uint32_t *rank_of;
    struct counts_part *parts; /* for each task */
    size_t task_count;
};

enum { CONTEXTS_PER_TASK = 16 * CONTEXTS_GRAIN };

static void free_counting(struct call_counting *job)
{
    if (job->parts)
        counts_parts_free(job->parts, job->task_count);
    free(job->parts);
}

static pk_error *count_calls(void *context, size_t begin, size_t end, unsigned worker)
{
    const struct call_counting *job = context;
    const struct gen *gen = job->gen;
    const struct context_node *nodes = gen->tree.nodes.items;
    SCOPED(tally_free) struct tally calls = {0};
    for (context_id i = (context_id)MAX(begin, 1); i < end; i++) {
        context_id caller = nodes[i].parent;
        bool is_counted = gen->samples.items[i].exists && gen->samples.items[caller].exists;
        if (caller != ROOT_CONTEXT)
            TRY(tally_add(&calls, 0, job->rank_of[nodes[caller].name], job->rank_of[nodes[i].name],
                          is_counted ? preinliner_calls_to(gen, i) : 0));
    }
    return tally_move(&calls, &job->parts[begin / CONTEXTS_PER_TASK].counts.branches);
}

/* Cold calls would only unsettle the order. */
static pk_error *order_ranks(const struct gen *gen, const uint32_t *rank_of, uint64_t cold,
                             path_items *order)
{
    size_t task_count = 1 + (gen->tree.nodes.count / CONTEXTS_PER_TASK);
    SCOPED(free_counting)
    struct call_counting job = {gen, rank_of, NEW_ZEROED(struct counts_part, task_count),
                                task_count};
    SCOPED(counts_free) struct counts calls = {0};
    TRY_ALLOC(job.parts);
    TRY(parallel_ranges(gen->env, gen->tree.nodes.count, CONTEXTS_PER_TASK, count_calls, &job));
    TRY(counts_gather(gen->env, &calls, job.parts, task_count));
    TRY(counts_settle(gen->env, &calls));
    AUTO_FREE struct call_edge *edges = NEW_ARRAY(struct call_edge, calls.branches.count);
    TRY_ALLOC(edges);
    size_t edge_count = 0;
    for (size_t i = 0; i < calls.branches.count; i++) {
        struct count call = calls.branches.items[i];
        if (!cold || call.count > cold)
            edges[edge_count++] = (struct call_edge){call.from, call.to, call.count};
    }
    return order_callers_first(edges, edge_count, (uint32_t)order->count,
                               !gen->options.inliner.unsorted_cycles, order->items);
}

pk_error *preinliner_order(const struct gen *gen, const struct contexts_by_name *groups,
                           uint64_t cold, path_items *names)
{
    size_t name_count = gen->profile->name_count, count = 0;
    AUTO_FREE uint32_t *rank_of = NEW_ARRAY(uint32_t, name_count);
    AUTO_FREE name_id *by_rank = NEW_ARRAY(name_id, name_count);
    TRY_ALLOC(rank_of && by_rank);
    for (name_id name = 0; name < name_count; name++)
        if (groups->starts[name] < groups->starts[name + 1])
            by_rank[count++] = name;
    TRY(sort_by_text(gen->env, by_rank, count, gen->profile->names));
    for (uint32_t i = 0; i < count; i++)
        rank_of[by_rank[i]] = i;
    TRY_ALLOC(vec_reserve(names, count));
    names->count = count;
    TRY(order_ranks(gen, rank_of, cold, names));
    for (size_t i = 0; i < count; i++)
        names->items[i] = by_rank[names->items[i]];
    return NULL;
}
