#include "ops/gen/tail_calls.h"

enum { MAX_SEARCH_DEPTH = 1000, SEVERAL = 2 };

struct graph_building {
    const struct gen *gen;
    struct counts_part *found; /* for each worker */
};

static pk_error *add_edge(const struct binary *binary, const struct count *branch,
                          struct counts *edges)
{
    const struct part *from = binary_part_at(binary, branch->from);
    const struct part *to = binary_part_at(binary, branch->to);
    if (!from || !to)
        return NULL;
    struct count edge = {from->function, branch->from, to->function, 0};
    enum instruction_kind kind = code_kind(&binary->code, branch->from);
    if (kind == INSTRUCTION_CALL) {
        edge.owner = branch->from;
        TRY_ALLOC(vec_push(&edges->ranges, edge));
    } else if ((kind == INSTRUCTION_JUMP && from->function != to->function) ||
               (kind == INSTRUCTION_INDIRECT_JUMP && from != to)) {
        TRY_ALLOC(vec_push(&edges->branches, edge));
    }
    return NULL;
}

static pk_error *find_edges(void *context, size_t begin, size_t end, unsigned worker)
{
    const struct graph_building *job = context;
    const struct gen *gen = job->gen;
    for (size_t i = begin; i < end; i++)
        TRY(add_edge(&gen->binary, &gen->by_stack.branches.items[i], &job->found[worker].counts));
    return NULL;
}

pk_error *tail_call_graph_build(struct tail_call_graph *graph)
{
    const struct gen *gen = graph->gen;
    TRY_ALLOC(graph->is_target = NEW_ZEROED(bool, gen->binary.functions.count));
    if (gen->options.no_tail_call_frames)
        return NULL;
    SCOPED(counts_parts_free) struct counts_parts found = {0};
    TRY(counts_parts_new(&found, gen->env->threads));
    struct graph_building job = {gen, found.items};
    TRY(parallel_ranges(gen->env, gen->by_stack.branches.count, COUNTS_GRAIN, find_edges, &job));
    TRY(counts_gather(gen->env, &graph->edges, &found));
    TRY(counts_settle(gen->env, &graph->edges));
    for (size_t i = 0; i < graph->edges.branches.count; i++)
        graph->is_target[graph->edges.branches.items[i].to] = true;
    return NULL;
}

void tail_call_graph_free(struct tail_call_graph *graph)
{
    counts_free(&graph->edges);
    free(graph->is_target);
}

struct routes {
    uint32_t count; /* up to SEVERAL */
    const struct count *first;
};

static pk_error *routes_through(struct tail_calls *calls, struct count_slice edges, uint32_t goal,
                                uint32_t depth, struct routes *routes);

static pk_error *count_routes(struct tail_calls *calls, uint32_t from, uint32_t goal,
                              uint32_t depth, uint32_t *count)
{
    *count = from == goal;
    if (from == goal)
        return NULL;
    const uint64_t *known = u64_map_find(&calls->routes, from);
    if (known)
        *count = (uint32_t)*known;
    uint32_t limit = setting_or(calls->graph->gen->options.max_tail_calls, MAX_SEARCH_DEPTH);
    if (known || depth >= MIN(limit, MAX_SEARCH_DEPTH))
        return NULL;
    struct routes routes;
    TRY_ALLOC(u64_map_insert(&calls->routes, from, 0)); /* a cycle back to here is no route */
    TRY(routes_through(calls, counts_of_owner(&calls->graph->edges.branches, from), goal, depth + 1,
                       &routes));
    *count = routes.count;
    uint64_t jump =
        routes.first ? (uint64_t)(routes.first - calls->graph->edges.branches.items) : 0;
    *u64_map_find(&calls->routes, from) = jump << 32 | routes.count;
    return NULL;
}

static pk_error *routes_through(struct tail_calls *calls, struct count_slice edges, uint32_t goal,
                                uint32_t depth, struct routes *routes)
{
    *routes = (struct routes){0};
    for (size_t i = 0; i < edges.count && routes->count < SEVERAL; i++) {
        uint32_t count;
        TRY(count_routes(calls, edges.items[i].to, goal, depth, &count));
        if (count)
            *routes = (struct routes){MIN(routes->count + count, SEVERAL), &edges.items[i]};
    }
    return NULL;
}

/* In a cycle the routes depend on where the search began, so each search starts afresh. */
static pk_error *search(struct tail_calls *calls, code_pos call, uint32_t function, path_id *jumps)
{
    struct count_slice callees = counts_of_owner(&calls->graph->edges.ranges, call);
    for (size_t i = 0; i < callees.count; i++)
        if (callees.items[i].to == function)
            return NULL;
    u64_map_free(&calls->routes);
    struct routes routes;
    TRY(routes_through(calls, callees, function, 0, &routes));
    for (const struct count *edge = routes.first; routes.count == 1 && edge->to != function;) {
        edge = &calls->graph->edges.branches.items[*u64_map_find(&calls->routes, edge->to) >> 32];
        TRY(paths_extend(&calls->jumps, jumps, edge->from));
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
