/* Counts from samples without branch records. */
#ifndef OPS_GEN_ESTIMATE_ESTIMATE_H
#define OPS_GEN_ESTIMATE_ESTIMATE_H

#include "ops/gen/binary/binary.h"
#include "ops/gen/counts/counts.h"

/* What one sample counts, so that long blocks with few samples stay apart and above zero. */
enum { ESTIMATE_SCALE = 64 };

/* Turns a sorted list of sampled instructions into sorted ranges and calls. */
MUST_USE pk_error *estimate_counts(const pk_env *env, const struct binary *binary,
                                   const count_list *samples, struct counts *counts);

#endif
