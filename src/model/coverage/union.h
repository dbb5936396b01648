/* Adding up the instances of a function: regions, branches and decisions at one place become one.
 */
#ifndef MODEL_COVERAGE_UNION_H
#define MODEL_COVERAGE_UNION_H

#include "base/sort.h"
#include "base/u64_map.h"
#include "model/coverage/mcdc.h"

/* {0} is empty. */
struct cov_union {
    VEC(pk_region) regions; /* of code */
    VEC(pk_branch) branches;
    VEC(pk_decision) decisions;
    struct arena arena; /* what the decisions point to */

    struct u64_map places;
    VEC(uint32_t) slots;
    VEC(struct pending_decision) pending;
};

void cov_union_clear(struct cov_union *sum);
void cov_union_free(struct cov_union *sum);

/* Appends the sum of the functions that the `value`s name. */
MUST_USE pk_error *cov_union_add(struct cov_union *sum, const pk_coverage *coverage,
                                 const struct keyed *instances, size_t count);
/* Adds to the regions, branches and conditions of the totals. */
void cov_union_tally(const struct cov_union *sum, pk_coverage_totals *totals);

/* Where the function's own file shows something that is at start..end in a scope. */
pk_source_range cov_shown_range(const struct cov_map *map, const struct cov_body *body,
                                uint32_t scope, cov_place start, cov_place end);

#endif
