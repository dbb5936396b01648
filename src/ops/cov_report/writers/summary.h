/* What the writers are given: one file in full while the pass is at it, and all files in brief. */
#ifndef OPS_COV_REPORT_WRITERS_SUMMARY_H
#define OPS_COV_REPORT_WRITERS_SUMMARY_H

#include "ops/coverage/source.h"
#include "profkit/cov_report.h"

struct line_list {
    const pk_line_run *runs;
    size_t count;
};

/* In both lists, a run goes on across lines without code. */
struct file_summary {
    pk_cov_figures figures;
    struct line_list uncovered, uncovered_changes;
};

struct summary {
    const char *root;
    uint64_t run_time; /* of the newest profile, in seconds since 1970 */
    const struct file_summary *files;
    size_t file_count;
    pk_cov_figures total;
    bool has_changes;
    const char *const *unmapped; /* changed source files that no program has code of */
    size_t unmapped_count;
    uint64_t excluded_functions, excluded_files, outside_files, older_programs, older_profiles;
    const char *staleness; /* or NULL */
};

/* The first instance of each function has the function's demangled name, unique in the file. */
struct file_view {
    const struct file_summary *summary;
    const struct cov_listing *listing;
    const struct cov_source *source;
    struct line_list changed;
};

#endif
