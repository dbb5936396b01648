/* Which source files and functions a report has, and the paths that it shows for them. */
#ifndef OPS_COV_REPORT_LOAD_SOURCES_H
#define OPS_COV_REPORT_LOAD_SOURCES_H

#include "base/buffer.h"
#include "model/coverage/counts.h"
#include "profkit/cov_report.h"

struct glob {
    const char *text;
    struct os_regex *regex;
    bool excludes, reaches_outside, has_matched;
};

/* {0} is closed. */
struct source_filter {
    char *root;    /* a real path with forward slashes */
    char *current; /* likewise */
    VEC(struct glob) globs;
    size_t include_count;
    bool lacks_memory;

    /* Of the paths that source_filter_keeps() has seen. */
    size_t kept, excluded, outside;
    bool has_kept_outside, has_moved;
    struct buffer common; /* the deepest directory that holds all those outside the root */

    struct buffer absolute, scratch;
};

MUST_USE pk_error *source_filter_open(struct source_filter *filter, const pk_cov_options *options);
void source_filter_close(struct source_filter *filter);

/* For pk_coverage_options, with the filter as `user`. */
bool source_filter_keeps(void *user, const char *path, const char *local_path);
void source_filter_restart(struct source_filter *filter);
MUST_USE pk_error *source_filter_warn_of_unused_globs(const pk_env *env,
                                                      const struct source_filter *filter);
/* Relative to the root if it is beneath it, else absolute. Valid until the filter's next call. */
struct str source_filter_shown_path(struct source_filter *filter, const char *local_path);

/* Hides the functions whose demangled names match a pattern, and gives their number. */
MUST_USE pk_error *exclude_functions(const pk_env *env, pk_coverage *coverage,
                                     const char *const *patterns, size_t count, uint64_t *excluded);

#endif
