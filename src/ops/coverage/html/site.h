/*
 * The HTML report of coverage, in llvm-cov's layout: index.html, and coverage/PATH.html for each
 * source file. A page holds the source as text and the counts as JSON, and control.js draws it.
 */
#ifndef OPS_COVERAGE_HTML_SITE_H
#define OPS_COVERAGE_HTML_SITE_H

#include "model/coverage/listing.h"

/* All that it points to must outlive the site. */
struct html_style {
    const char *directory;       /* made if it is missing */
    pk_output *stream;           /* instead: one page with all files, which needs no other file */
    const char *title, *created; /* either may be NULL */
    uint32_t tab_size;
    double high, low; /* percentages from which a figure is green, and yellow */

    bool line_counts, region_counts, binary_counts, branch_percentages;
    bool opens_branches, opens_decisions; /* these start unfolded; they are always there */
    bool instances;                       /* each instance's own counts, on demand */
    bool region_totals, branch_totals, condition_totals, instance_totals;
    bool demangles;   /* the names of all instances but each function's first */
    bool has_changes; /* the files give their changed lines */

    /* If set, macros unfold. Gives the text of one of the map's files, or none; on any thread. */
    pk_error *(*read_source)(void *context, uint32_t file, struct str *text);
    void *context;

    const char *const *tests; /* their names */
    size_t test_count;
};

/* Lines that the same tests ran. Equal sets should share their array. */
struct tested_lines {
    uint32_t first, last;
    const uint32_t *tests; /* rising */
    size_t test_count;
};

struct html_file {
    const struct cov_listing *listing; /* its instances' names are shown as they are */
    struct str source;                 /* if .data is NULL, the file is only in the index */
    pk_coverage_totals totals;
    const pk_line_run *changed; /* rising; the counts mean nothing */
    size_t changed_count;
    pk_tally changed_lines;
    const struct tested_lines *tested; /* rising */
    size_t tested_count;
};

struct html_site;

/* `paths` are shown, and name the pages. They must outlive the site. */
MUST_USE pk_error *html_site_open(const pk_env *env, const pk_coverage *coverage,
                                  const struct html_style *style, const char *const *paths,
                                  size_t count, struct html_site **site);
/* For env's workers at once. A path that is never added stays out of the index. */
MUST_USE pk_error *html_site_add(struct html_site *site, size_t path, unsigned worker,
                                 const struct html_file *file);
MUST_USE pk_error *html_site_finish(struct html_site *site);
/* For SCOPED. */
void html_site_release(struct html_site **site);

#endif
