/* One file as data, in which the instances of each function add up, and the totals of that. */
#ifndef MODEL_COVERAGE_LISTING_H
#define MODEL_COVERAGE_LISTING_H

#include "base/buffer.h"
#include "model/coverage/union.h"
#include "model/coverage/view.h"

/* The lines that markers exclude, rising and apart. The runs' counts mean nothing. {0} is none. */
struct cov_exclusions {
    line_runs lines;    /* with all that starts on them */
    line_runs branches; /* just their branches and decisions */
};

/* {0} is empty. Give each thread one, and reuse it: each build replaces the one before. */
struct cov_listing {
    pk_listing data;
    uint32_t file; /* among the map's files */
    struct cov_view view;
    struct cov_exclusions exclusions; /* an input of the build */

    line_runs lines, uncut_lines;
    VEC(pk_function) functions;
    VEC(pk_instance) instances;
    struct cov_union sum;
    VEC(struct keyed) order;
    struct buffer scratch;
};

void cov_listing_free(struct cov_listing *listing);

/* The names must be loaded: they tell the functions of one macro from the instances of a template.
 */
MUST_USE pk_error *cov_listing_build(struct cov_listing *listing, const pk_coverage *coverage,
                                     uint32_t file);

bool line_runs_contain(const line_runs *runs, uint32_t line);

#endif
