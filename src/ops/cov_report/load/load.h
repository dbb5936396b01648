/* From the inputs to one coverage that holds the current programs and the runs that fit them. */
#ifndef OPS_COV_REPORT_LOAD_LOAD_H
#define OPS_COV_REPORT_LOAD_LOAD_H

#include "ops/cov_report/load/inputs.h"
#include "ops/cov_report/load/sources.h"

/* {0} is empty. */
struct project {
    struct source_filter filter;
    struct inputs inputs; /* its profiles are those that count */
    pk_coverage *coverage;
    VEC(bool) has_run; /* for each program of the coverage */
    size_t older_programs, older_profiles;
    uint64_t excluded_functions;
    const char *staleness; /* why the counts may not be those of the sources, or NULL */
};

/* project_free() is needed even if this fails. */
MUST_USE pk_error *project_load(const pk_env *env, const pk_cov_options *options,
                                struct project *project);
void project_free(struct project *project);

#endif
