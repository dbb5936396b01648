#include "ops/gen/tail_calls.h"

enum { MAX_SEARCH_DEPTH = 1000, SEVERAL = 2 };

static pk_error *add_edge(struct tail_calls *calls, const struct count *branch)
{
    const struct binary *binary = &calls->gen->binary;
    const struct part *from = binary_part_at(binary, branch->from);
    const struct part *to = binary_part_at(binary, branch->to);
    if (!from || !to)
        return NULL;
    struct count edge = {from->function, branch->from, to->function, 0};
    enum instruction_kind kind = code_kind(&binary->code, branch->from);
    if (kind == INSTRUCTION_CALL) {
        edge.owner = branch->from;
        TRY_ALLOC(vec_push(&calls->edges.ranges, edge));
    } else if ((kind == INSTRUCTION_JUMP && from->function != to->function) ||
               (kind == INSTRUCTION_INDIRECT_JUMP && from != to)) {
        TRY_ALLOC(vec_push(&calls->edges.branches, edge));
        calls->is_target[to->function] = true;
    }
    return NULL;
}

pk_error *tail_calls_start(struct tail_calls *calls)
{
    const struct gen *gen = calls->gen;
    TRY_ALLOC(calls->is_visiting = NEW_ZEROED(bool, gen->binary.functions.count));
    TRY_ALLOC(calls->is_target = NEW_ZEROED(bool, gen->binary.functions.count));
    for (size_t i = 0; i < gen->by_stack.branches.count && !gen->options.no_tail_call_frames; i++)
        TRY(add_edge(calls, &gen->by_stack.branches.items[i]));
    return counts_settle(gen->env, &calls->edges);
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
    if (from == goal || calls->is_visiting[from])
        return NULL;
    const uint64_t *known = u64_map_find(&calls->routes, from);
    if (known)
        *count = (uint32_t)*known;
    uint32_t limit = setting_or(calls->gen->options.max_tail_calls, MAX_SEARCH_DEPTH);
    if (known || depth >= MIN(limit, MAX_SEARCH_DEPTH))
        return NULL;
    struct routes routes;
    calls->is_visiting[from] = true;
    TRY(routes_through(calls, counts_of_owner(&calls->edges.branches, from), goal, depth + 1,
                       &routes));
    calls->is_visiting[from] = false;
    *count = routes.count;
    uint64_t jump = routes.first ? (uint64_t)(routes.first - calls->edges.branches.items) : 0;
    TRY_ALLOC(u64_map_insert(&calls->routes, from, jump << 32 | routes.count));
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
    struct count_slice callees = counts_of_owner(&calls->edges.ranges, call);
    for (size_t i = 0; i < callees.count; i++)
        if (callees.items[i].to == function)
            return NULL;
    u64_map_free(&calls->routes);
    struct routes routes;
    TRY(routes_through(calls, callees, function, 0, &routes));
    for (const struct count *edge = routes.first; routes.count == 1 && edge->to != function;) {
        edge = &calls->edges.branches.items[*u64_map_find(&calls->routes, edge->to) >> 32];
        TRY(paths_extend(&calls->jumps, jumps, edge->from));
    }
    return NULL;
}

pk_error *tail_calls_between(struct tail_calls *calls, code_pos call, uint32_t function,
                             path_items *jumps)
{
    jumps->count = 0;
    if (function == NO_INDEX || !calls->is_target[function])
        return NULL;
    uint64_t *answer = u64_map_insert(&calls->answers, (uint64_t)call << 32 | function, NO_INDEX);
    TRY_ALLOC(answer);
    if (*answer == NO_INDEX) {
        path_id found = EMPTY_PATH;
        TRY(search(calls, call, function, &found));
        *answer = found;
    }
    return paths_items(&calls->jumps, (path_id)*answer, jumps);
}

void tail_calls_free(struct tail_calls *calls)
{
    counts_free(&calls->edges);
    u64_map_free(&calls->routes);
    u64_map_free(&calls->answers);
    paths_free(&calls->jumps);
    free(calls->is_visiting);
    free(calls->is_target);
}
