/* One file's counts as the JSON that page/listing.js reads. */
#ifndef OPS_COVERAGE_HTML_LISTING_DATA_H
#define OPS_COVERAGE_HTML_LISTING_DATA_H

#include "base/json.h"
#include "base/u64_map.h"
#include "ops/coverage/html/site.h"

/* {0} is empty. Give each thread one, and reuse it. */
struct listing_scratch {
    struct buffer details, strings, compressed;
    struct cov_segments segments;
    line_runs lines;
    struct arena arena;
    struct u64_map numbers; /* of the macros' texts, or of the sets of tests, by address */
    size_t string_count;
};

void listing_scratch_free(struct listing_scratch *scratch);

/* Into an open object. */
MUST_USE pk_error *render_listing_data(const pk_coverage *coverage, const struct html_style *style,
                                       const struct html_file *file,
                                       struct listing_scratch *scratch, struct json *json);

#endif
