/*
 * Keeps a merge's memory from growing with its threads. Reading an input takes about twice the
 * input's size, so each thread reserves that much first, and waits while the others hold too much.
 * The allowance is 256 MiB or four such inputs, whichever is more, but at most a quarter of the
 * memory that the process may use. One input is always let in.
 */
#ifndef OPS_INSTR_MEMORY_BUDGET_H
#define OPS_INSTR_MEMORY_BUDGET_H

#include "base/common.h"
#include "os/thread.h"

/* {0} is ready. */
struct memory_budget {
    struct os_mutex lock;
    struct os_condition freed;
    uint64_t in_use;
    uint64_t last_cost; /* 0 until an input has been opened */
    _Atomic uint64_t limit;
};

/* Whether so many bytes fit into the allowance, where one item takes `cost` bytes. */
bool budget_allows(struct memory_budget *budget, uint64_t bytes, uint64_t cost);

/* Opening may decompress an input, so this reserves what the last input took, and returns that. */
uint64_t budget_reserve_to_open(struct memory_budget *budget);
/* Exchanges a reservation for the one that an open input of this size needs, and returns that. */
uint64_t budget_reserve_to_read(struct memory_budget *budget, uint64_t reserved, uint64_t size);
void budget_release(struct memory_budget *budget, uint64_t reserved);

#endif
