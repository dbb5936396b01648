/* Reading all inputs, each once, into counts by address for each binary. */
#ifndef OPS_GEN_INPUT_INPUTS_H
#define OPS_GEN_INPUT_INPUTS_H

#include "ops/gen/input/counting.h"

/* Sets each report's mode and samples, and leaves by_stack sorted. */
MUST_USE pk_error *inputs_read(struct counting *binaries, size_t binary_count,
                               const pk_input *inputs, size_t count);

#endif
