/* An order of functions in which callers come before their callees. */
#ifndef OPS_GEN_PREINLINE_CALL_ORDER_H
#define OPS_GEN_PREINLINE_CALL_ORDER_H

#include "base/error.h"
#include "base/memory.h"

struct call_edge {
    uint32_t caller, callee;
    uint64_t weight;
};

/*
 * Functions are numbered from 0, and edges are sorted by caller and callee. Fills order[0..count).
 * With `sort_cycles`, mutually recursive functions follow their heaviest calls.
 */
MUST_USE pk_error *order_callers_first(const struct call_edge *edges, size_t edge_count,
                                       uint32_t count, bool sort_cycles, uint32_t *order);

#endif
