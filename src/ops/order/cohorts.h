/* From a profile's traces to the problem that partition.h solves. */
#ifndef OPS_ORDER_COHORTS_H
#define OPS_ORDER_COHORTS_H

#include "base/distribute.h"
#include "model/instr/profile.h"
#include "ops/order/partition.h"

/* {0} is empty. */
struct cohorts {
    struct partition_problem problem;
    uint64_t *keys; /* of each function's name, by its number */
    struct distribution members;
    struct arena arena;
};

MUST_USE pk_error *cohorts_build(const pk_env *env, struct cohorts *cohorts,
                                 const struct instr_trace *traces, size_t count);

static inline void cohorts_free(struct cohorts *cohorts)
{
    distribution_free(&cohorts->members);
    arena_free(&cohorts->arena);
}

#endif
