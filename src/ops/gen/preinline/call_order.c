/*
 * Tarjan's components, and within each a topological order of its heaviest spanning tree. This
 * gives the order of LLVM's scc_iterator and scc_member_iterator.
 */
#include "ops/gen/preinline/call_order.h"

#include "base/sort.h"

#define FINISHED UINT32_MAX

struct vertex {
    size_t first_edge, next_edge;
    uint32_t number, lowest; /* 0 until visited; `number` is FINISHED once it has a component */
    uint32_t component, group, callers_left;
    bool is_queued;
};

struct ordering {
    const struct call_edge *edges;
    struct vertex *vertices; /* with one more, where the last one's edges end */
    bool *is_in_tree;        /* for each edge */
    uint32_t *path, *open;
    uint32_t path_size, open_size, visits, components;
    uint32_t *order;
    uint32_t unplaced; /* components are found callees first, so the order fills from its end */
    bool sort_cycles;
    VEC(struct keyed) heaviest;
};

static void free_ordering(struct ordering *job)
{
    free(job->vertices);
    free(job->is_in_tree);
    free(job->path);
    free(job->open);
    free(job->heaviest.items);
}

static uint32_t group_of(struct vertex *vertices, uint32_t vertex)
{
    while (vertices[vertex].group != vertex)
        vertex = vertices[vertex].group = vertices[vertices[vertex].group].group;
    return vertex;
}

static pk_error *choose_tree(struct ordering *job, const uint32_t *members, size_t count)
{
    struct vertex *vertices = job->vertices;
    job->heaviest.count = 0;
    for (size_t i = count; i--;)
        for (size_t edge = vertices[members[i]].first_edge;
             edge < vertices[members[i] + 1].first_edge; edge++)
            if (vertices[job->edges[edge].callee].component == job->components)
                TRY_ALLOC(vec_push(&job->heaviest, (struct keyed){~job->edges[edge].weight, edge}));
    TRY_ALLOC(sort_keyed(job->heaviest.items, job->heaviest.count));
    for (size_t i = 0; i < job->heaviest.count; i++) {
        const struct call_edge *edge = &job->edges[job->heaviest.items[i].value];
        uint32_t from = group_of(vertices, edge->caller), to = group_of(vertices, edge->callee);
        if (from == to)
            continue;
        vertices[to].group = from;
        vertices[edge->callee].callers_left++;
        job->is_in_tree[job->heaviest.items[i].value] = true;
    }
    return NULL;
}

/* Rewrites the members in their new order. */
static pk_error *sort_cycle(struct ordering *job, uint32_t *members, size_t count)
{
    TRY(choose_tree(job, members, count));
    size_t queued = 0;
    for (size_t i = 0; i < job->heaviest.count; i++) {
        uint32_t caller = job->edges[job->heaviest.items[i].value].caller;
        struct vertex *vertex = &job->vertices[caller];
        if (!vertex->is_queued && !vertex->callers_left)
            members[queued++] = caller;
        vertex->is_queued = true;
    }
    for (size_t i = 0; i < queued; i++) {
        const struct vertex *vertex = &job->vertices[members[i]];
        for (size_t edge = vertex->first_edge; edge < vertex[1].first_edge; edge++)
            if (job->is_in_tree[edge] && !--job->vertices[job->edges[edge].callee].callers_left)
                members[queued++] = job->edges[edge].callee;
    }
    return NULL;
}

static pk_error *close_component(struct ordering *job, uint32_t first)
{
    uint32_t end = job->unplaced;
    uint32_t size = 1;
    while (job->open[job->open_size - size] != first)
        size++;
    job->open_size -= size;
    job->unplaced -= size;
    job->components++;
    uint32_t *members =
        memcpy(job->order + job->unplaced, job->open + job->open_size, size * sizeof *members);
    for (uint32_t i = job->unplaced; i < end; i++) {
        job->vertices[job->order[i]].number = FINISHED;
        job->vertices[job->order[i]].component = job->components;
    }
    return size > 1 && job->sort_cycles ? sort_cycle(job, members, size) : NULL;
}

static void enter(struct ordering *job, uint32_t vertex)
{
    job->vertices[vertex].number = job->vertices[vertex].lowest = ++job->visits;
    job->path[job->path_size++] = job->open[job->open_size++] = vertex;
}

static pk_error *search_from(struct ordering *job, uint32_t start)
{
    for (enter(job, start); job->path_size;) {
        uint32_t top = job->path[job->path_size - 1];
        struct vertex *vertex = &job->vertices[top];
        if (vertex->next_edge < vertex[1].first_edge) {
            uint32_t callee = job->edges[vertex->next_edge++].callee;
            if (job->vertices[callee].number)
                vertex->lowest = MIN(vertex->lowest, job->vertices[callee].number);
            else
                enter(job, callee);
            continue;
        }
        if (--job->path_size) {
            struct vertex *caller = &job->vertices[job->path[job->path_size - 1]];
            caller->lowest = MIN(caller->lowest, vertex->lowest);
        }
        if (vertex->lowest == vertex->number)
            TRY(close_component(job, top));
    }
    return NULL;
}

pk_error *order_callers_first(const struct call_edge *edges, size_t edge_count, uint32_t count,
                              bool sort_cycles, uint32_t *order)
{
    SCOPED(free_ordering)
    struct ordering job = {
        .edges = edges,
        .vertices = NEW_ZEROED(struct vertex, (size_t)count + 1),
        .is_in_tree = NEW_ZEROED(bool, edge_count),
        .path = NEW_ARRAY(uint32_t, count),
        .open = NEW_ARRAY(uint32_t, count),
        .order = order,
        .unplaced = count,
        .sort_cycles = sort_cycles,
    };
    TRY_ALLOC(job.vertices && job.is_in_tree && job.path && job.open);
    size_t edge = 0;
    for (uint32_t i = 0; i <= count; i++) {
        while (edge < edge_count && edges[edge].caller < i)
            edge++;
        job.vertices[i] = (struct vertex){.first_edge = edge, .next_edge = edge, .group = i};
    }
    for (uint32_t i = 0; i < count; i++)
        if (!job.vertices[i].number)
            TRY(search_from(&job, i));
    return NULL;
}
