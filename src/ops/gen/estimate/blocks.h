/*
 * The basic blocks of one function, and the edges between them.
 *
 * Where indirect jumps lead is not written in the code. They all lead to one block without code,
 * the hub, and from there to each block that a jump table names or that nothing else reaches.
 */
#ifndef OPS_GEN_ESTIMATE_BLOCKS_H
#define OPS_GEN_ESTIMATE_BLOCKS_H

#include "base/u64_map.h"
#include "ops/gen/binary/binary.h"
#include "ops/gen/estimate/flow.h"

struct code_block {
    code_pos first, last;
    bool is_indirect_target, is_reached;
};

/* {0} is empty. */
struct blocks {
    VEC(struct code_block) all;  /* by address, without padding that cannot run */
    VEC(struct flow_edge) edges; /* the index after the last block is the hub's */

    struct u64_map starts; /* instruction -> whether an indirect jump may lead there */
    struct u64_map tables; /* the addresses that were tried */
};

/* Replaces the content. */
MUST_USE pk_error *blocks_find(struct blocks *blocks, const struct binary *binary,
                               uint32_t function);
void blocks_free(struct blocks *blocks);

#endif
