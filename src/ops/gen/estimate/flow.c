#include "ops/gen/estimate/flow.h"

#include "base/distribute.h"
#include "base/memory.h"

#include <math.h>

/* These were fitted to callgrind's counts. Half or twice any of them does nearly as well. */
enum { SWEEPS = 32 };
#define FIRST_STEP (1.0 / 6)
#define STEP_DECAY 0.91
#define MAX_WEIGHT 18.0 /* with more, a step would overshoot */
#define FIRST_FLOW 0.02 /* of a block without samples, in samples per instruction */
#define NEGLIGIBLE 0.01 /* of the hottest block of the function */

struct side {
    const uint32_t *edges;
    size_t count;
};

static struct side side_of(const struct distribution *groups, size_t block)
{
    return (struct side){groups->items + groups->starts[block],
                         groups->starts[block + 1] - groups->starts[block]};
}

static double sum_of(const struct flow_edge *edges, struct side side)
{
    double sum = 0;
    for (size_t i = 0; i < side.count; i++)
        sum += edges[side.edges[i]].flow;
    return sum;
}

static void scale(struct flow_edge *edges, struct side side, double factor)
{
    for (size_t i = 0; i < side.count; i++)
        edges[side.edges[i]].flow *= factor;
}

/* Of the loss. Having no sample counts the more against a flow, the more samples that predicts. */
static double slope_at(const struct flow_block *block, double flow)
{
    if (block->measure > 0)
        return MAX(1 - sqrt(sqrt(block->measure / flow)), -3);
    return 0.7 + MIN(flow * block->weight / 10, 2);
}

static void visit(struct flow_block *block, struct flow_edge *edges, struct side in,
                  struct side out, double step)
{
    double entering = sum_of(edges, in), leaving = sum_of(edges, out);
    if (!(entering > 0 && leaving > 0))
        return;
    double flow = sqrt(entering * leaving);
    double change = step * MIN(block->weight, MAX_WEIGHT) * slope_at(block, flow);
    block->flow = flow = change > 0 ? flow / (1 + change) : flow * (1 - change);
    scale(edges, in, flow / entering);
    scale(edges, out, flow / sum_of(edges, out)); /* an edge to itself has changed */
}

/*
 * The search only approaches zero, and what never ran must get none. Nor may unsampled neighbours
 * talk a block out of all the time that it took.
 */
static void trim(struct flow_block *blocks, size_t count)
{
    double most = 0;
    for (size_t i = 0; i < count; i++)
        most = MAX(most, blocks[i].flow);
    for (struct flow_block *block = blocks; block < blocks + count; block++)
        if (block->measure > 0)
            block->flow = MAX(block->flow, block->measure / 16);
        else if (block->flow < most * NEGLIGIBLE)
            block->flow = 0;
}

pk_error *flow_fit(struct flow_block *blocks, size_t block_count, struct flow_edge *edges,
                   size_t edge_count)
{
    SCOPED(distribution_free) struct distribution in = {0};
    SCOPED(distribution_free) struct distribution out = {0};
    TRY(counting_sort(&edges->to, sizeof *edges, edge_count, block_count, &in));
    TRY(counting_sort(&edges->from, sizeof *edges, edge_count, block_count, &out));
    for (struct flow_edge *edge = edges; edge < edges + edge_count; edge++) {
        double from = blocks[edge->from == NO_INDEX ? edge->to : edge->from].measure;
        double to = blocks[edge->to == NO_INDEX ? edge->from : edge->to].measure;
        edge->flow = sqrt((from + FIRST_FLOW) * (to + FIRST_FLOW));
    }
    double step = FIRST_STEP;
    for (int sweep = 0; sweep < SWEEPS; sweep++) {
        for (size_t i = 0; i < block_count; i++) {
            size_t block = sweep % 2 ? block_count - 1 - i : i;
            visit(&blocks[block], edges, side_of(&in, block), side_of(&out, block), step);
        }
        step *= STEP_DECAY;
    }
    trim(blocks, block_count);
    return NULL;
}
