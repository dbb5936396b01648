/* One file's lines by test, in the forms that the outputs need. */
#ifndef OPS_COV_REPORT_BY_TEST_H
#define OPS_COV_REPORT_BY_TEST_H

#include "base/json.h"
#include "ops/cov_report/load/tests.h"
#include "ops/coverage/html/site.h"

#include <stdatomic.h>

/* {0} is empty. Give each thread one, and reuse it. */
struct test_scratch {
    line_runs runs;
    VEC(uint32_t) bounds, starts, members;
    VEC(struct tested_lines) tested;
    struct hash_index set_index;
};

void test_scratch_free(struct test_scratch *scratch);

struct tested_file {
    const struct tests *tests;
    const struct cov_listing *listing;
    struct test_scratch *scratch;
};

/* lcov allows only letters, digits and "_" in a test's name. The arena gets an array of such. */
MUST_USE pk_error *name_tests_for_lcov(const struct tests *tests, struct arena *arena,
                                       struct str **names);
/* A section for each test that ran a line of the file. */
MUST_USE pk_error *write_lcov_tests(struct buffer *to, struct tested_file file, struct str path,
                                    const struct str *names);

/* Sets the scratch's `tested`. */
MUST_USE pk_error *find_tests_of_lines(struct tested_file file);
/* Those, as the field "tests". */
void write_json_tests(struct json *json, const struct test_scratch *scratch);

/* Sets chosen[test] for each test that ran one of the lines. */
MUST_USE pk_error *choose_tests(struct tested_file file, const line_runs *wanted,
                                atomic_bool *chosen);

#endif
