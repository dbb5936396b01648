/*
 * LLVM writes a name's records, and vtable names, in the order in which it walks its in-memory hash
 * tables: a SmallDenseMap keyed by function hash, and a StringSet. That order means nothing, but
 * the same bytes need it. So the insertions are replayed into a table of the same size, hash,
 * probing and growth, and the slots are read off in order.
 */
#ifndef MODEL_INSTR_TABLE_ORDER_H
#define MODEL_INSTR_TABLE_ORDER_H

#include "base/sort.h"

/* Each reorders distinct items from their order of insertion. False when memory runs out. */

/* The keys are function hashes. */
MUST_USE bool order_as_hash_table(struct keyed *items, size_t count);
/* The keys are hash_bytes() of names. */
MUST_USE bool order_as_name_table(struct keyed *items, size_t count);

#endif
