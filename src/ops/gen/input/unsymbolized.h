/* Counts by address, to and from llvm-profgen's text. */
#ifndef OPS_GEN_INPUT_UNSYMBOLIZED_H
#define OPS_GEN_INPUT_UNSYMBOLIZED_H

#include "ops/gen/input/counting.h"

MUST_USE pk_error *unsymbolized_read(const struct counting *to, struct input_file *file,
                                     uint64_t weight, bool *has_contexts);
/* Ends the interning of names. */
MUST_USE pk_error *unsymbolized_write(const struct counting *from, pk_output *output);

#endif
