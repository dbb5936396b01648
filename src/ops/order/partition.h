/* Recursive balanced partitioning of functions into pages that traces need at one time. */
#ifndef OPS_ORDER_PARTITION_H
#define OPS_ORDER_PARTITION_H

#include "base/error.h"

/* Profiles hold no sizes, so a page is taken to hold this many functions, as in LLVM's score. */
enum { FUNCTIONS_PER_PAGE = 32 };

/* A trace is cut into equal stages. Stage s of trace t has the number t * TRACE_STAGES + s. */
enum { TRACE_STAGES = 8 };

/* Functions that every trace reaches in the same stage or not at all: they move as one. */
struct cohort {
    const uint32_t *stages;
    const uint32_t *members;
    uint32_t stage_count, member_count;
};

struct partition_problem {
    /* Functions are numbered by urgency. Members rise, and so do the cohorts' first members. */
    const struct cohort *cohorts;
    size_t cohort_count, function_count;
    const double *trace_costs; /* of touching a page one stage earlier */
    size_t trace_count;
};

/* Fills `order` with every function's number. */
MUST_USE pk_error *partition_functions(const pk_env *env, const struct partition_problem *problem,
                                       uint32_t *order);

#endif
