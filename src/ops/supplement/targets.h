/* Which record of an instrumentation profile each name of a sample profile stands for. */
#ifndef OPS_SUPPLEMENT_TARGETS_H
#define OPS_SUPPLEMENT_TARGETS_H

#include "ops/weights/load.h"

/* Static functions of several files have the name. */
#define AMBIGUOUS_TARGET (NO_INDEX - 1)

/*
 * For each sample name: a record's index, AMBIGUOUS_TARGET or NO_INDEX. A name that has several
 * records is no target. The caller frees *targets.
 */
MUST_USE pk_error *find_targets(const pk_env *env, const pk_instr_profile *profile,
                                const pk_sample_profile *samples, uint32_t **targets);

#endif
