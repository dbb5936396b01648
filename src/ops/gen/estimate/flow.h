/*
 * The flow through a function's blocks that best fits their samples.
 *
 * A block's samples per instruction measure time, which is its count times a factor that stalls
 * vary tenfold. But as much flows out of a block as into it, so the errors of blocks that must run
 * equally often can cancel. This looks for the conserved flow f with the least loss, where a block
 * with the measure m adds its weight times the integral of 1 - (m / f)^(1/4) over f. That loss
 * grows slowly, so a few very slow blocks count for little.
 *
 * The search is a mirror descent. It visits each block, makes what enters and what leaves equal to
 * their geometric mean, and moves that towards the measure. Steps multiply, so flows stay positive
 * and a loop can outweigh its entry by any factor. The number of sweeps is fixed, which keeps the
 * time linear. Flow is then nearly conserved, and compilers infer the rest.
 */
#ifndef OPS_GEN_ESTIMATE_FLOW_H
#define OPS_GEN_ESTIMATE_FLOW_H

#include "base/error.h"
#include "base/hash.h"

struct flow_block {
    double measure; /* its samples, divided by its weight */
    double weight;  /* the number of its instructions, or so */
    double flow;
};

/* An end that lies outside the function is NO_INDEX. */
struct flow_edge {
    uint32_t from, to;
    double flow;
};

/* Fills in the flows. */
MUST_USE pk_error *flow_fit(struct flow_block *blocks, size_t block_count, struct flow_edge *edges,
                            size_t edge_count);

#endif
