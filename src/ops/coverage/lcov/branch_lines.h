/*
 * genhtml refuses a line that ran if none of its branches was evaluated, as with a "} else if"
 * whose first arm was always taken. It also refuses a line that never ran if one was, as with a
 * "case" that never matched. Such branches are recorded on a nearby line that agrees with them.
 */
#ifndef OPS_COVERAGE_LCOV_BRANCH_LINES_H
#define OPS_COVERAGE_LCOV_BRANCH_LINES_H

#include "base/sort.h"
#include "profkit/coverage.h"

/* For each branch: its line as `key` and its index as `value`, by line. False if memory runs out.
 */
MUST_USE bool place_branches(const pk_listing *listing, struct keyed *places);

#endif
