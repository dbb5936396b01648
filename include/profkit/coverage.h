/*
 * Source-based coverage: the coverage mappings of programs, joined to the counts of a profile.
 * Include <profkit.h>.
 *
 * Lines and columns count from 1, columns in bytes, and a range ends before its end column.
 */
#ifndef PROFKIT_COVERAGE_H
#define PROFKIT_COVERAGE_H

#include "instr.h"

/* ---- Opening ---- */

/* Any number of threads may read one. */
typedef struct pk_coverage pk_coverage;

/* The sources that were recorded beneath `from` are now beneath `to`. */
typedef struct pk_path_pair {
    const char *from, *to;
} pk_path_pair;

typedef struct pk_coverage_options {
    size_t size;
    const pk_input *programs; /* programs, libraries, objects and archives */
    size_t program_count;
    const pk_input *profiles; /* of any format; they add up. With none, nothing has run */
    size_t profile_count;
    const pk_instr_profile *profile; /* instead of `profiles` */

    const char *const *architectures; /* one for all programs, or one for each */
    size_t architecture_count;
    const char *const *debug_file_directories; /* where to find the profile's other programs */
    size_t debug_file_directory_count;
    const char *compilation_dir; /* replaces the directory that relative paths were recorded in */
    const pk_path_pair *path_pairs; /* the first that fits is used; reported paths do not change */
    size_t path_pair_count;

    /*
     * Chooses the files to report, which saves decoding the others. It is called once for each
     * recorded path, on the calling thread. `local_path` is where that file is now.
     */
    bool (*keeps_file)(void *user, const char *path, const char *local_path);
    void *user;

    bool debuginfod;       /* also ask the servers of $DEBUGINFOD_URLS for the other programs */
    bool check_binary_ids; /* fail if a program of the profile is neither given nor found */
    bool skip_names;       /* leave the functions' names empty, which is faster */
    bool exclude_markers;  /* leave what LCOV_EXCL_ and GCOVR_EXCL_ comments mark out of listings */
    bool reserved[4];
} pk_coverage_options;

/*
 * Warns of programs and profiles that do not belong together. A damaged function record gets a
 * warning and is left out. The caller frees *coverage with pk_coverage_free(), which accepts NULL.
 */
PK_API pk_error *pk_coverage_open(const pk_env *env, const pk_coverage_options *options,
                                  pk_coverage **coverage);
/* The same programs with the counts of other profiles. `coverage` must outlive *other. */
PK_API pk_error *pk_coverage_recount(const pk_env *env, const pk_coverage *coverage,
                                     const pk_input *profiles, size_t count, pk_coverage **other);
PK_API void pk_coverage_free(pk_coverage *coverage);

/* ---- Programs ---- */

typedef struct pk_coverage_program {
    const char *path;
    pk_bytes binary_id;  /* empty if it has none */
    bool is_in_profile;  /* the profile lists that id */
    uint64_t functions;  /* 0 for a program without a coverage mapping */
    uint64_t matched;    /* those that have a record in the profile... */
    uint64_t executed;   /* ...with a count above 0 */
    uint64_t mismatched; /* those of which the profile has only another version */
} pk_coverage_program;

/* The programs that were given, in their order, then those that were found by their ids. */
PK_API size_t pk_coverage_program_count(const pk_coverage *coverage);
PK_API pk_coverage_program pk_coverage_program_at(const pk_coverage *coverage, size_t index);

/* ---- Totals ---- */

typedef struct pk_tally {
    uint64_t count, covered;
} pk_tally;

typedef struct pk_coverage_totals {
    pk_tally lines, functions, instances, regions;
    pk_tally branches;   /* two for each condition, less the sides that cannot be taken */
    pk_tally conditions; /* of MC/DC decisions */
} pk_coverage_totals;

typedef enum pk_totals_definition {
    PK_TOTALS_LLVM,    /* the best instance of each function, added up */
    PK_TOTALS_LISTING, /* what a file's listing holds, in which instances add up */
} pk_totals_definition;

/* Files are in bytewise order of their paths. Two recorded names of one file count as one. */
PK_API size_t pk_coverage_file_count(const pk_coverage *coverage);
PK_API const char *pk_coverage_file_path(const pk_coverage *coverage, size_t file);
/* Where the file is now, by the path pairs. */
PK_API const char *pk_coverage_file_local_path(const pk_coverage *coverage, size_t file);

/* Sets totals[file] for every file, on all cores. `sum` may be NULL. */
PK_API pk_error *pk_coverage_sum(const pk_env *env, const pk_coverage *coverage,
                                 pk_totals_definition definition, pk_coverage_totals *totals,
                                 pk_coverage_totals *sum);

/* ---- One file as data ---- */

typedef struct pk_source_range {
    uint32_t line, column, end_line, end_column;
} pk_source_range;

/* Consecutive lines of code that have one count. */
typedef struct pk_line_run {
    uint32_t first, last;
    uint64_t count;
} pk_line_run;

/* From here to the next segment, the text has this count. */
typedef struct pk_segment {
    uint32_t line, column;
    uint64_t count;
    bool has_count; /* false outside functions, and in code that the preprocessor skipped */
    bool is_entry;  /* a region starts here */
    bool is_gap;    /* the space between two statements */
} pk_segment;

/* In regions, branches and decisions, `range` is where the macro is used if they come from one. */
typedef struct pk_region {
    pk_source_range range;
    uint64_t count;
} pk_region;

typedef struct pk_branch {
    pk_source_range range;
    uint64_t counts[2]; /* true, then false */
    bool is_folded[2];  /* that side cannot be taken */
    bool is_in_macro;
} pk_branch;

typedef struct pk_condition {
    pk_source_range range; /* where it is spelled, which may be in a macro */
    uint32_t pair[2];      /* two test vectors, from 1, that show its effect; 0 if there are none */
    bool is_folded;
} pk_condition;

enum { PK_CONDITION_FALSE, PK_CONDITION_TRUE, PK_CONDITION_SKIPPED };

/* An MC/DC decision. */
typedef struct pk_decision {
    pk_source_range range;
    const pk_condition *conditions;
    const uint8_t *vectors; /* those that ran: condition_count PK_CONDITION_ values for each */
    uint32_t condition_count, vector_count;
    uint32_t false_vector_count; /* those that made the decision false come first */
} pk_decision;

/* One compiled function, such as a template's instance. */
typedef struct pk_instance {
    const char *name; /* mangled until pk_coverage_demangle(); not NUL-terminated */
    size_t name_size;
    uint64_t count;
    uint32_t id;        /* the same in all files, and after a recount */
    bool is_mismatched; /* the profile has only another version, so it reads as never run */
} pk_instance;

/* One function of the source. */
typedef struct pk_function {
    pk_source_range range;
    uint64_t count;
    const pk_instance *instances;
    size_t instance_count;
} pk_function;

/* Each array is in source order; regions are so within each function. */
typedef struct pk_listing {
    const char *path, *local_path;
    const pk_line_run *lines;
    size_t line_run_count;
    const pk_segment *segments;
    size_t segment_count;
    const pk_function *functions;
    size_t function_count;
    const pk_region *regions;
    size_t region_count;
    const pk_branch *branches;
    size_t branch_count;
    const pk_decision *decisions;
    size_t decision_count;
    pk_coverage_totals totals;   /* of the above: PK_TOTALS_LISTING */
    pk_coverage_totals excluded; /* what the markers took out */
} pk_listing;

/* The caller frees *listing with pk_listing_free(), which accepts NULL, before `coverage`. */
PK_API pk_error *pk_coverage_list(const pk_coverage *coverage, size_t file, pk_listing **listing);
PK_API void pk_listing_free(pk_listing *listing);

/* ---- Changing what is reported. These need the names. ---- */

/* Leaves out each instance for which `keeps`, given its own totals, says false. The files stay. */
PK_API pk_error *pk_coverage_filter(pk_coverage *coverage,
                                    bool (*keeps)(void *user, const pk_instance *instance,
                                                  const pk_coverage_totals *totals),
                                    void *user);

/*
 * Gets the mangled names, each on a line, and sets *demangled to as many lines, which must stay
 * valid until pk_coverage_demangle() returns. Gives false on failure.
 */
typedef bool pk_demangler(void *user, pk_bytes mangled, pk_bytes *demangled);

/* Gives the instances their source names. With NULL, profkit demangles C++ and Rust itself. */
PK_API pk_error *pk_coverage_demangle(const pk_env *env, pk_coverage *coverage,
                                      pk_demangler *demangler, void *user);

/* ---- What llvm-cov prints ---- */

typedef enum pk_coverage_format {
    PK_COVERAGE_TABLE,          /* report */
    PK_COVERAGE_FUNCTION_TABLE, /* report -show-functions */
    PK_COVERAGE_JSON,           /* export */
    PK_COVERAGE_LCOV,           /* export -format=lcov */
    PK_COVERAGE_TEXT,           /* show; after pk_coverage_filter(), function by function */
    PK_COVERAGE_HTML,           /* show -format=html */
} pk_coverage_format;

typedef enum pk_branch_style {
    PK_BRANCHES_HIDDEN,
    PK_BRANCHES_COUNT,
    PK_BRANCHES_PERCENT,
} pk_branch_style;

typedef struct pk_coverage_write_options {
    size_t size;
    const size_t
        *order; /* all file numbers, in the order to print them in; JSON is always sorted */
    const char *directory; /* for text and HTML: write an index and a file for each source there */
    const char *title, *created, *footer; /* lines of those files */
    pk_output *trace;                     /* gets the lines of llvm-cov's -dump */
    double high_percent, low_percent;     /* where HTML's colors change; both 0 mean 100 and 80 */
    pk_coverage_format format;
    pk_totals_definition totals;
    pk_branch_style branches;
    uint32_t target_llvm; /* write the JSON version of this LLVM */
    uint32_t tab_size;    /* in HTML; 0 means 2 */

    /* Tables. */
    bool colors, no_region_totals, no_branch_totals, condition_totals, instance_totals;
    bool directory_totals; /* an index for each directory */
    /* Exports. */
    bool summary_only, skip_functions, skip_expansions, skip_branches;
    bool separate_instances; /* in lcov, each instance has its own branches */
    /* Text and HTML; lcov also takes `decisions`. */
    bool no_line_counts, region_counts, binary_counts, expansions, no_instances, decisions;
    bool reserved[3];
} pk_coverage_write_options;

/* Appends to an output, which the caller commits. With a directory, `output` may be NULL. */
PK_API pk_error *pk_coverage_write(const pk_env *env, const pk_coverage *coverage,
                                   const pk_coverage_write_options *options, pk_output *output);

#endif
