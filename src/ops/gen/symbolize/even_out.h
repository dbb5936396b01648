/* Making the counts of one function or context agree with each other. */
#ifndef OPS_GEN_SYMBOLIZE_EVEN_OUT_H
#define OPS_GEN_SYMBOLIZE_EVEN_OUT_H

#include "model/sample/node.h"
#include "profkit/gen.h"

/* Raises each line to the sum of its calls, and makes the totals what the options ask for. */
void even_out(const pk_gen_options *options, bool has_contexts, pk_sample_node *node);

#endif
