#include "ops/gen/contexts/tail_calls.h"

enum { MAX_SEARCH_DEPTH = 1000, SEVERAL = 2 };

struct graph_building {
    const struct binary *binary;
    const count_list *branches;
};

/* The calls and jumps between functions, without their stacks. */
static pk_error *find_transfers(void *context, size_t begin, size_t end, struct counts *found)
{
    const struct graph_building *job = context;
    for (size_t i = begin; i < end; i++) {
        struct count branch = job->branches->items[i];
        const struct fragment *from = binary_fragment_at(job->binary, branch.from);
        const struct fragment *to = binary_fragment_at(job->binary, branch.to);
        if (!from || !to)
            continue;
        enum instruction_kind kind = code_kind(&job->binary->code, branch.from);
        branch.owner = EMPTY_PATH;
        if (kind == INSTRUCTION_CALL ||
            (kind == INSTRUCTION_JUMP && from->function != to->function) ||
            (kind == INSTRUCTION_INDIRECT_JUMP && from != to))
            TRY_ALLOC(vec_push(&found->branches, branch));
    }
    return NULL;
}

static int compare_transfers(const void *left, const void *right)
{
    const struct transfer *a = left, *b = right;
    if (a->key != b->key)
        return COMPARE(a->key, b->key);
    return a->instruction != b->instruction ? COMPARE(a->instruction, b->instruction)
                                            : COMPARE(a->callee, b->callee);
}

static void sort_transfers(transfers *list)
{
    size_t count = list->count;
    if (count)
        qsort(list->items, count, sizeof *list->items, compare_transfers);
    list->count = 0;
    for (size_t i = 0; i < count; i++)
        if (!i || compare_transfers(&list->items[i - 1], &list->items[i]))
            list->items[list->count++] = list->items[i];
}

pk_error *tail_call_graph_build(const pk_env *env, const struct binary *binary,
                                const pk_gen_options *options, const count_list *branches,
                                struct tail_call_graph *graph)
{
    graph->max_depth = MIN(setting_or(options->max_tail_calls, UINT32_MAX), MAX_SEARCH_DEPTH);
    TRY_ALLOC(graph->is_target = NEW_ZEROED(bool, binary->functions.count));
    if (options->no_tail_call_frames)
        return NULL;
    SCOPED(counts_free) struct counts found = {0};
    TRY(counts_find(env, branches->count, COUNTS_GRAIN, find_transfers,
                    &(struct graph_building){binary, branches}, &found));
    for (size_t i = 0; i < found.branches.count; i++) {
        code_pos from = found.branches.items[i].from;
        bool is_call = code_kind(&binary->code, from) == INSTRUCTION_CALL;
        struct transfer transfer = {is_call ? from : binary_function_at(binary, from), from,
                                    binary_function_at(binary, found.branches.items[i].to)};
        transfers *list = is_call ? &graph->calls : &graph->jumps;
        TRY_ALLOC(vec_push(list, transfer));
        graph->is_target[transfer.callee] |= !is_call;
    }
    sort_transfers(&graph->calls);
    sort_transfers(&graph->jumps);
    return NULL;
}

void tail_call_graph_free(struct tail_call_graph *graph)
{
    free(graph->calls.items);
    free(graph->jumps.items);
    free(graph->is_target);
}

struct transfer_slice {
    const struct transfer *items;
    size_t count;
};

static struct transfer_slice with_key(const transfers *list, uint32_t key)
{
    size_t first = key ? COUNT_UP_TO(list->items, list->count, key, key - 1) : 0;
    size_t end = COUNT_UP_TO(list->items, list->count, key, key);
    return (struct transfer_slice){end > first ? list->items + first : NULL, end - first};
}

struct routes {
    uint32_t count; /* up to SEVERAL */
    const struct transfer *first;
};

static pk_error *routes_through(struct tail_calls *calls, struct transfer_slice edges,
                                uint32_t goal, uint32_t depth, struct routes *routes);

static pk_error *count_routes(struct tail_calls *calls, uint32_t from, uint32_t goal,
                              uint32_t depth, uint32_t *count)
{
    *count = from == goal;
    if (from == goal)
        return NULL;
    const uint64_t *known = u64_map_find(&calls->routes, from);
    if (known)
        *count = (uint32_t)*known;
    if (known || depth >= calls->graph->max_depth)
        return NULL;
    struct routes routes;
    TRY_ALLOC(u64_map_insert(&calls->routes, from, 0)); /* a cycle back to here is no route */
    TRY(routes_through(calls, with_key(&calls->graph->jumps, from), goal, depth + 1, &routes));
    *count = routes.count;
    uint64_t jump = routes.first ? (uint64_t)(routes.first - calls->graph->jumps.items) : 0;
    *u64_map_find(&calls->routes, from) = jump << 32 | routes.count;
    return NULL;
}

static pk_error *routes_through(struct tail_calls *calls, struct transfer_slice edges,
                                uint32_t goal, uint32_t depth, struct routes *routes)
{
    *routes = (struct routes){0};
    for (size_t i = 0; i < edges.count && routes->count < SEVERAL; i++) {
        uint32_t count;
        TRY(count_routes(calls, edges.items[i].callee, goal, depth, &count));
        if (count)
            *routes = (struct routes){MIN(routes->count + count, SEVERAL), &edges.items[i]};
    }
    return NULL;
}

/* In a cycle the routes depend on where the search began, so each search starts afresh. */
static pk_error *search(struct tail_calls *calls, code_pos call, uint32_t function, path_id *jumps)
{
    struct transfer_slice callees = with_key(&calls->graph->calls, call);
    for (size_t i = 0; i < callees.count; i++)
        if (callees.items[i].callee == function)
            return NULL;
    u64_map_free(&calls->routes);
    struct routes routes;
    TRY(routes_through(calls, callees, function, 0, &routes));
    for (const struct transfer *edge = routes.first;
         routes.count == 1 && edge->callee != function;) {
        edge = &calls->graph->jumps.items[*u64_map_find(&calls->routes, edge->callee) >> 32];
        TRY(paths_extend(&calls->jumps, jumps, edge->instruction));
    }
    return NULL;
}

pk_error *tail_calls_between(const struct tail_call_graph *graph, struct tail_calls *calls,
                             code_pos call, uint32_t function)
{
    calls->graph = graph;
    calls->found.count = 0;
    if (function == NO_INDEX || !graph->is_target[function])
        return NULL;
    uint64_t *answer = u64_map_insert(&calls->answers, (uint64_t)call << 32 | function, NO_INDEX);
    TRY_ALLOC(answer);
    if (*answer == NO_INDEX) {
        path_id found = EMPTY_PATH;
        TRY(search(calls, call, function, &found));
        *answer = found;
    }
    return paths_items(&calls->jumps, (path_id)*answer, &calls->found);
}

void tail_calls_free(struct tail_calls *calls)
{
    free(calls->found.items);
    u64_map_free(&calls->routes);
    u64_map_free(&calls->answers);
    paths_free(&calls->jumps);
}
