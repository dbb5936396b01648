/* An open report: open.c makes it, write.c goes through its files, and gates.c judges the sums. */
#ifndef OPS_COV_REPORT_REPORT_H
#define OPS_COV_REPORT_REPORT_H

#include "ops/cov_report/changes/changes.h"
#include "ops/cov_report/load/tests.h"
#include "ops/cov_report/writers/summary.h"

struct pk_cov {
    pk_env env;
    bool llvm_totals, ignores_dates;
    struct project project;
    struct changed_files changes;
    struct tests tests;

    /* For each reported file, in the order of the shown paths. */
    struct file_summary *files;
    uint32_t *indices; /* into the coverage's `files` */
    const struct file_diff **diffs;

    struct summary summary;
    bool is_measured; /* the summary is whole */
    struct arena arena;
};

#endif
