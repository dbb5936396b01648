/* The lines that a change touched, file by file. */
#ifndef OPS_COV_REPORT_CHANGES_CHANGES_H
#define OPS_COV_REPORT_CHANGES_CHANGES_H

#include "base/u64_map.h"
#include "formats/coverage/unified_diff.h"
#include "ops/coverage/source.h"
#include "profkit/cov_report.h"

/* {0} is empty. */
struct changed_files {
    struct unified_diff diff;
    struct u64_map by_identity;
    bool are_of_the_sources; /* git has compared the very files that the report reads */
};

/* `root` is the project's directory. changed_files_free() is needed even if this fails. */
MUST_USE pk_error *changed_files_load(const pk_cov_options *options, const char *root,
                                      struct changed_files *changes);
void changed_files_free(struct changed_files *changes);

/* NULL if the file has not changed. */
const struct file_diff *changed_files_find(const struct changed_files *changes, const char *path);

/* Whether the source has the lines that the diff adds, where it adds them. */
bool diff_fits(const struct file_diff *diff, const struct cov_source *source);

#endif
