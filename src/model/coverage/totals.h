/*
 * Totals as llvm-cov defines them, on which users' thresholds rest: function by function, taking
 * each figure from the instance that has the highest. listing.h has the other definition.
 */
#ifndef MODEL_COVERAGE_TOTALS_H
#define MODEL_COVERAGE_TOTALS_H

#include "model/coverage/listing.h"

/* These work in the storage of a listing, which must then be built anew; its segments stay. */
MUST_USE pk_error *cov_instance_totals(struct cov_listing *scratch, const pk_coverage *coverage,
                                       uint32_t function, pk_coverage_totals *totals);
MUST_USE pk_error *cov_llvm_totals(struct cov_listing *scratch, const pk_coverage *coverage,
                                   uint32_t file, pk_coverage_totals *totals);

void cov_totals_add(pk_coverage_totals *sum, const pk_coverage_totals *other);

/* 0 for an empty tally, as in LLVM. */
static inline double tally_percent(pk_tally tally)
{
    return tally.count ? (double)tally.covered / (double)tally.count * 100.0 : 0.0;
}

#endif
