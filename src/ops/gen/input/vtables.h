/* Counting which vtables each instruction loads from. */
#ifndef OPS_GEN_INPUT_VTABLES_H
#define OPS_GEN_INPUT_VTABLES_H

#include "ops/gen/input/counting.h"

/* Fills the vtable uses from the files of data accesses that the options name. */
MUST_USE pk_error *vtables_count_uses(const struct counting *binaries,
                                      const struct perf_selection *wanted);

#endif
