#include "ops/gen/preinline/order.h"

#include "ops/gen/counts/tally.h"
#include "ops/gen/preinline/call_order.h"

/* Breadth-first order is that of depth and then of depth-first rank, which linear passes give. */
struct ranking {
    const struct contexts *contexts;
    const struct distribution *groups;
    uint32_t *descendants;
    uint64_t *places; /* depth << 32 | rank: at first from the parent's */
};

static pk_error *place_children(void *context, size_t begin, size_t end, unsigned worker)
{
    const struct ranking *job = context;
    AUTO_FREE context_children children = {0};
    for (context_id i = (context_id)begin; i < end; i++) {
        TRY(context_children_in_order(job->contexts->tree, i, job->contexts->profile->keys,
                                      &children));
        uint64_t place = (UINT64_C(1) << 32) + 1;
        for (size_t j = 0; j < children.count; j++) {
            job->places[children.items[j].value] = place;
            place += job->descendants[children.items[j].value] + 1;
        }
    }
    return NULL;
}

static pk_error *sort_groups(void *context, size_t begin, size_t end, unsigned worker)
{
    const struct ranking *job = context;
    AUTO_FREE context_children order = {0};
    for (size_t name = begin; name < end; name++) {
        context_id *group = job->groups->items + job->groups->starts[name];
        size_t count = job->groups->starts[name + 1] - job->groups->starts[name];
        TRY_ALLOC(vec_reserve(&order, count));
        for (size_t i = 0; i < count; i++)
            order.items[i] = (struct keyed){job->places[group[i]], group[i]};
        TRY_ALLOC(sort_keyed(order.items, count));
        for (size_t i = 0; i < count; i++)
            group[i] = (context_id)order.items[i].value;
    }
    return NULL;
}

pk_error *order_shallow_first(const struct contexts *contexts, const struct distribution *groups)
{
    const struct context_node *nodes = contexts->tree->nodes.items;
    size_t count = contexts->tree->nodes.count;
    AUTO_FREE uint32_t *descendants = NEW_ZEROED(uint32_t, count);
    AUTO_FREE uint64_t *places = NEW_ARRAY(uint64_t, count);
    TRY_ALLOC(descendants && places);
    for (size_t i = count; --i;)
        descendants[nodes[i].parent] += descendants[i] + 1;
    struct ranking job = {contexts, groups, descendants, places};
    places[ROOT_CONTEXT] = 0;
    TRY(parallel_ranges(contexts->env, count, CONTEXTS_GRAIN, place_children, &job));
    for (size_t i = 1; i < count; i++)
        places[i] += places[nodes[i].parent];
    return parallel_ranges(contexts->env, contexts->profile->name_count, NAMES_GRAIN, sort_groups,
                           &job);
}

uint64_t context_calls(const struct contexts *contexts, context_id callee)
{
    const struct context_node *node = &contexts->tree->nodes.items[callee];
    const struct sample_record *call = sample_find_record(
        &contexts->samples.items[node->parent].node, node->site, PK_SAMPLE_CALL, node->name);
    uint64_t entries = sample_head_estimate(&contexts->samples.items[callee].node, true);
    return call ? MAX(call->count, entries) : entries;
}

/* Functions are numbered by the rank of their names. A call is a branch between two ranks. */
struct call_counting {
    const struct contexts *contexts;
    const uint32_t *rank_of;
};

enum { CONTEXTS_PER_TASK = 16 * CONTEXTS_GRAIN };

static pk_error *count_calls(void *context, size_t begin, size_t end, struct counts *found)
{
    const struct call_counting *job = context;
    const struct contexts *contexts = job->contexts;
    const struct context_node *nodes = contexts->tree->nodes.items;
    SCOPED(tally_free) struct tally calls = {0};
    for (context_id i = (context_id)MAX(begin, 1); i < end; i++) {
        context_id caller = nodes[i].parent;
        bool is_counted =
            contexts->samples.items[i].exists && contexts->samples.items[caller].exists;
        if (caller != ROOT_CONTEXT)
            TRY(tally_add(&calls, 0, job->rank_of[nodes[caller].name], job->rank_of[nodes[i].name],
                          is_counted ? context_calls(contexts, i) : 0));
    }
    return tally_move(&calls, &found->branches);
}

/* Cold calls would only disturb the order. */
static pk_error *order_ranks(const struct contexts *contexts, const uint32_t *rank_of,
                             uint64_t cold, path_items *order)
{
    SCOPED(counts_free) struct counts calls = {0};
    TRY(counts_find(contexts->env, contexts->tree->nodes.count, CONTEXTS_PER_TASK, count_calls,
                    &(struct call_counting){contexts, rank_of}, &calls));
    AUTO_FREE struct call_edge *edges = NEW_ARRAY(struct call_edge, calls.branches.count);
    TRY_ALLOC(edges);
    size_t edge_count = 0;
    for (size_t i = 0; i < calls.branches.count; i++) {
        struct count call = calls.branches.items[i];
        if (!cold || call.count > cold)
            edges[edge_count++] = (struct call_edge){call.from, call.to, call.count};
    }
    return order_callers_first(edges, edge_count, (uint32_t)order->count,
                               !contexts->options->inliner.unsorted_cycles, order->items);
}

pk_error *order_functions(const struct contexts *contexts, const struct distribution *groups,
                          uint64_t cold, path_items *names)
{
    size_t name_count = contexts->profile->name_count, count = 0;
    AUTO_FREE uint32_t *rank_of = NEW_ARRAY(uint32_t, name_count);
    AUTO_FREE name_id *by_rank = NEW_ARRAY(name_id, name_count);
    TRY_ALLOC(rank_of && by_rank);
    for (name_id name = 0; name < name_count; name++)
        if (groups->starts[name] < groups->starts[name + 1])
            by_rank[count++] = name;
    TRY(sort_by_text(contexts->env, by_rank, count, contexts->profile->names));
    for (uint32_t i = 0; i < count; i++)
        rank_of[by_rank[i]] = i;
    TRY_ALLOC(vec_reserve(names, count));
    names->count = count;
    TRY(order_ranks(contexts, rank_of, cold, names));
    for (size_t i = 0; i < count; i++)
        names->items[i] = by_rank[names->items[i]];
    return NULL;
}
