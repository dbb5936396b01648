/* Which tests ran each line. */
#ifndef OPS_COV_REPORT_LOAD_TESTS_H
#define OPS_COV_REPORT_LOAD_TESTS_H

#include "model/coverage/segments.h"
#include "ops/cov_report/load/load.h"

/* The lines of one file that one test ran, encoded; see test_lines_decode(). */
struct test_lines {
    uint32_t test, file; /* the file is one of the map's */
    struct str runs;
};

/* {0} has no tests. */
struct tests {
    VEC(const char *) names;      /* in bytewise order */
    VEC(struct test_lines) lines; /* by file, then test */
    uint32_t *file_starts;        /* into `lines`, for each of the map's files and one more */
    struct arena arena;
};

/* tests_free() is needed even if this fails. */
MUST_USE pk_error *tests_load(const pk_env *env, const struct project *project,
                              struct tests *tests);
void tests_free(struct tests *tests);

/* Replaces the runs with those of the test that are also within `covered`. */
MUST_USE pk_error *test_lines_decode(const struct test_lines *lines, const pk_line_run *covered,
                                     size_t covered_count, line_runs *runs);

#endif
