/*
 * A project's coverage report: from files and directories to tables, reports and gates. It builds
 * on coverage.h, and docs/coverage.md has the rules. Include <profkit.h>.
 */
#ifndef PROFKIT_COV_REPORT_H
#define PROFKIT_COV_REPORT_H

#include "coverage.h"

/* ---- Opening ---- */

/* Use one on one thread at a time. */
typedef struct pk_cov pk_cov;

typedef struct pk_cov_options {
    size_t size;
    const char *const *inputs; /* profiles, programs and directories, told apart by content */
    size_t input_count;
    /* The profile of a command that has just run. Directories then give only their programs. */
    const char *run_profile;
    const char *const *run_paths; /* where its programs may be: see pk_collect_paths() */
    size_t run_path_count;

    const char *root;           /* of the project; else the current directory */
    const char *const *include; /* globs */
    size_t include_count;
    const char *const *exclude;
    size_t exclude_count;
    const char *const *exclude_function; /* regular expressions for demangled names */
    size_t exclude_function_count;
    const pk_path_pair *path_pairs;
    size_t path_pair_count;
    const char *architecture; /* the slice of universal files */

    const char *changed_since; /* a git revision; git must be on PATH */
    const pk_input *diff;      /* instead: a unified diff */

    bool by_test;      /* each profile, or each directory of them, is a test */
    bool llvm_totals;  /* PK_TOTALS_LLVM, and no exclusion markers */
    bool ignore_dates; /* the files' modification times say nothing about what is stale */
    bool reserved[5];
} pk_cov_options;

/* *env is copied. The caller frees *cov with pk_cov_free(), which accepts NULL. */
PK_API pk_error *pk_cov_open(const pk_env *env, const pk_cov_options *options, pk_cov **cov);
PK_API void pk_cov_free(pk_cov *cov);

/* Finds the mistakes in globs, patterns, revision and diff, before a long command is run. */
PK_API pk_error *pk_cov_check_options(const pk_cov_options *options);
/* Whether a file is a program or a binary profile, which no report should replace. */
PK_API bool pk_cov_is_input(const char *path);

/* The model behind the report, for listings as data. The report owns it. */
PK_API const pk_coverage *pk_cov_coverage(const pk_cov *cov);

/* ---- Reports ---- */

/* Any of these may be NULL. The caller commits the outputs. */
typedef struct pk_cov_outputs {
    size_t size;
    pk_output *table, *text, *markdown, *lcov, *cobertura, *json;
    pk_output *changed_tests; /* the names of the tests that run a changed line */
    const char *html;         /* a directory */
    uint32_t table_width;     /* in columns; 0 means 100 */
    bool all_files;           /* the table does not stop at the 40 least covered files */
    bool color;               /* in the table */
    bool reserved[2];
} pk_cov_outputs;

/* Goes through the sources once, on all cores, and writes all the reports. */
PK_API pk_error *pk_cov_write(pk_cov *cov, const pk_cov_outputs *outputs);

/* ---- Figures and gates, after pk_cov_write() ---- */

/* The report owns what this points to. */
typedef struct pk_cov_figures {
    const char *path; /* relative to the root if it is beneath it; NULL for the sum of all files */
    pk_coverage_totals totals;
    pk_coverage_totals excluded; /* by markers */
    pk_tally changed_lines;
} pk_cov_figures;

PK_API pk_cov_figures pk_cov_total(const pk_cov *cov);
/* Files are in bytewise order of their paths. False past the end. */
PK_API bool pk_cov_file(const pk_cov *cov, size_t index, pk_cov_figures *figures);

typedef enum pk_cov_gate {
    PK_GATE_LINES,
    PK_GATE_FUNCTIONS,
    PK_GATE_REGIONS,
    PK_GATE_BRANCHES,
    PK_GATE_MCDC,
    PK_GATE_FILE_LINES, /* the lines of each file */
    PK_GATE_CHANGED_LINES,
} pk_cov_gate;

/*
 * Fails with PK_LIMIT if less than `percent` is covered, if there is nothing to measure, or if the
 * build is stale. A change that touches no line of code passes.
 */
PK_API pk_error *pk_cov_check(const pk_cov *cov, pk_cov_gate gate, double percent);

#endif
