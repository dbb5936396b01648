/* Building one file's listing on a worker, as every writer does. */
#ifndef OPS_COVERAGE_LIST_H
#define OPS_COVERAGE_LIST_H

#include "model/coverage/totals.h"
#include "ops/coverage/source.h"

/* {0} is empty. Give each thread one, and reuse it. */
struct cov_lister {
    struct cov_listing listing;
    struct cov_source source; /* empty if it was not read */
    enum source_state state;  /* SOURCE_FITS if it was not read */
};

void cov_lister_free(struct cov_lister *lister);

/* Sets the source, its state and its exclusions. A source that cannot be read is no error. */
MUST_USE pk_error *cov_lister_read(struct cov_lister *lister, const pk_coverage *coverage,
                                   uint32_t file);
/*
 * Builds the listing of one of the map's files. It reads the source if the caller wants it, or if
 * the coverage honours exclusion markers. A block of those that never ends is an error.
 */
MUST_USE pk_error *cov_list(struct cov_lister *lister, const pk_coverage *coverage, uint32_t file,
                            bool wants_source);
/* The totals of one of the map's files. The listing must be built anew afterwards. */
MUST_USE pk_error *cov_file_totals(struct cov_lister *lister, const pk_coverage *coverage,
                                   uint32_t file, pk_totals_definition definition,
                                   pk_coverage_totals *totals);

/* A small report is over before a thread has started. */
const pk_env *cov_threads(const pk_env *env, const pk_coverage *coverage);

#endif
