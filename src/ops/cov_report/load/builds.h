/* Telling older builds from current ones, and counts that fit the programs from stale ones. */
#ifndef OPS_COV_REPORT_LOAD_BUILDS_H
#define OPS_COV_REPORT_LOAD_BUILDS_H

#include "model/coverage/counts.h"

/* One for each program of the coverage's map. */
struct build {
    uint64_t modified; /* of its oldest copy */
    bool has_run;
    bool surely_never_ran; /* its build id says so */
    bool is_older;         /* the result of find_older_builds() */
};

MUST_USE pk_error *find_older_builds(const pk_coverage *coverage, struct build *builds,
                                     bool trusts_dates);

/*
 * A profile knows a function only by name and hash, so a program without a run may show counts.
 * Those that it has from a namesake, as with main(), are set to zero. Any others are from a build
 * that is missing: *found tells whether a chosen file has such, and `clears` zeroes them too.
 */
MUST_USE pk_error *find_borrowed_counts(pk_coverage *coverage, const struct build *builds,
                                        bool clears, bool *found);

#endif
