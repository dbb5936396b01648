/* The counts over a stretch of source text: a whole file, or one scope of one function. */
#ifndef MODEL_COVERAGE_VIEW_H
#define MODEL_COVERAGE_VIEW_H

#include "model/coverage/counts.h"
#include "model/coverage/segments.h"

/* {0} is empty. Give each thread one, and reuse it. */
struct cov_view {
    struct cov_segments segments;
    /* The visible functions whose own text is in the file, as `value`, by their start, as `key`. */
    VEC(struct keyed) instances;

    struct cov_segments other;
    struct hash_index span_index;
};

void cov_view_free(struct cov_view *view);

/* In these, `file` is an index into the map's files. This one sets only `instances`. */
MUST_USE pk_error *cov_view_instances(struct cov_view *view, const pk_coverage *coverage,
                                      uint32_t file);
/* Sets `instances` and `segments`, in which all functions and all uses of a macro add up. */
MUST_USE pk_error *cov_view_file(struct cov_view *view, const pk_coverage *coverage, uint32_t file);
/* Its last step, for a caller who has the file's instances and sorted spans, with their counts. */
MUST_USE pk_error *cov_view_segments(struct cov_view *view, const pk_coverage *coverage);

/* The instances that start at one place are a group. This gives the end of the one at `first`. */
static inline size_t cov_group_end(const struct cov_view *view, size_t first)
{
    size_t end = first + 1;
    while (end < view->instances.count &&
           view->instances.items[end].key == view->instances.items[first].key)
        end++;
    return end;
}

/* One instance (its body's main_scope), or one expansion within it. */
MUST_USE pk_error *cov_scope_segments(struct cov_segments *segments, const struct cov_body *body,
                                      const struct cov_counts *counts, uint32_t scope);

/* Whether the regions of the two main scopes cover the same text. */
bool cov_same_outline(const struct cov_body *a, const struct cov_body *b);

#endif
