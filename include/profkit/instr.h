/* Instrumentation profiles: load, build, merge, write and show. Include <profkit.h>. */
#ifndef PROFKIT_INSTR_H
#define PROFKIT_INSTR_H

#include "core.h"

/*
 * How a program was instrumented. With none of these it is clang's front end, or rustc's coverage.
 */
#define PK_INSTR_LOOP_ENTRIES (UINT64_C(1) << 55)
#define PK_INSTR_IR (UINT64_C(1) << 56)
#define PK_INSTR_CONTEXT_SENSITIVE (UINT64_C(1) << 57)
#define PK_INSTR_ENTRY_FIRST (UINT64_C(1) << 58)
#define PK_INSTR_BYTE_COVERAGE (UINT64_C(1) << 60)
#define PK_INSTR_ENTRY_ONLY (UINT64_C(1) << 61)
#define PK_INSTR_MEMPROF (UINT64_C(1) << 62)
#define PK_INSTR_TEMPORAL (UINT64_C(1) << 63)

/* Counters saturate here. In a first counter, the two values above mean "warm" and "hot". */
#define PK_INSTR_MAX_COUNT (UINT64_MAX - 2)

typedef enum pk_value_kind {
    PK_VALUE_CALL_TARGET, /* the value is the pk_name_key() of a function; 0 if unknown */
    PK_VALUE_MEMOP_SIZE,
    PK_VALUE_VTABLE, /* the pk_name_key() of a vtable; 0 if unknown */
    PK_VALUE_KINDS,
} pk_value_kind;

/* One value that was seen at a site, and how often. */
typedef struct pk_value {
    uint64_t value, count;
    uint32_t kind; /* pk_value_kind */
    uint32_t site; /* among the function's sites of that kind */
} pk_value;

/* A function is its name and its structural hash. */
typedef struct pk_instr_record {
    const char *name; /* not NUL-terminated */
    size_t name_size;
    uint64_t hash;
    const uint64_t *counters;
    size_t counter_count;
    const uint8_t *bitmap; /* MC/DC */
    size_t bitmap_size;
    uint32_t site_counts[PK_VALUE_KINDS];
    const pk_value *values; /* by kind, then site */
    size_t value_count;
} pk_instr_record;

/* The number that stands for a name in call targets and traces. */
PK_API uint64_t pk_name_key(const char *name, size_t size);

/* ---- A whole profile in memory ---- */

typedef struct pk_instr_profile pk_instr_profile;

/*
 * Reads a raw, indexed or text profile, with its records in the file's order. The caller frees
 * *profile with pk_instr_free(), which accepts NULL; it does not refer to the input.
 */
PK_API pk_error *pk_instr_load(const pk_env *env, const pk_input *input,
                               pk_instr_profile **profile);
/* An empty profile with these PK_INSTR_ flags, freed in the same way. */
PK_API pk_error *pk_instr_new(uint64_t flags, pk_instr_profile **profile);
PK_API void pk_instr_free(pk_instr_profile *profile);

/* Appends a copy. Records of one function add up when the profile is merged or written. */
PK_API pk_error *pk_instr_add(pk_instr_profile *profile, const pk_instr_record *record);

PK_API uint64_t pk_instr_flags(const pk_instr_profile *profile);
PK_API size_t pk_instr_count(const pk_instr_profile *profile);
/* False past the end. What *record points to lives as long as the profile. */
PK_API bool pk_instr_get(const pk_instr_profile *profile, size_t index, pk_instr_record *record);
/* The name with this key, not NUL-terminated and owned by the profile; NULL if it has none. */
PK_API const char *pk_instr_name_of(const pk_instr_profile *profile, uint64_t key, size_t *size);

typedef struct pk_instr_write_options {
    size_t size;

    /* Write the indexed version of this LLVM. 0: the one that the inputs' compiler loads whole. */
    uint32_t target_llvm;
    bool text;
    bool reserved[3];
} pk_instr_write_options;

/* Appends the profile to an output, which the caller commits. */
PK_API pk_error *pk_instr_write(const pk_env *env, const pk_instr_profile *profile,
                                const pk_instr_write_options *options, pk_output *output);

/* ---- Merging ---- */

typedef struct pk_instr_merge pk_instr_merge;

/* What these point to must outlive the merge. */
typedef struct pk_instr_merge_options {
    size_t size;
    const char *function, *no_function; /* regular expressions: keep only these, and drop those */
    const pk_name_map *renames;
    const pk_merge_events *events;
    struct pk_correlator *correlator; /* supplies the names of raw profiles that have none */
    const struct pk_memprof_options *memprof;
    uint64_t max_traces, max_trace_length; /* with the flags below; otherwise 100 and 10000 */
    pk_failure_mode failure_mode;
    bool has_max_traces, has_max_trace_length;
    bool sparse; /* leave out functions that never ran */
    bool keep_vtable_names;
    bool reserved[8];
} pk_instr_merge_options;

/* *env is copied. The caller frees *merge with pk_instr_merge_free(), which accepts NULL. */
PK_API pk_error *pk_instr_merge_new(const pk_env *env, const pk_instr_merge_options *options,
                                    pk_instr_merge **merge);
PK_API void pk_instr_merge_free(pk_instr_merge *merge);

/*
 * Reads inputs of any version on all cores; call it as often as you like. Each input counts whole
 * or not at all: a bad one gets a warning, and the failure mode says whether the call then fails.
 * Inputs that were instrumented in different ways always fail it. A merge that failed can only be
 * freed.
 */
PK_API pk_error *pk_instr_merge_add(pk_instr_merge *merge, const pk_input *inputs, size_t count);
/* Adds a profile in memory. Weight 0 means 1. */
PK_API pk_error *pk_instr_merge_add_profile(pk_instr_merge *merge, const pk_instr_profile *profile,
                                            uint64_t weight);

/*
 * The sum so far, sorted by name; warns of conflicts and overflows. More may be added afterwards.
 * The caller frees *profile, before or after the merge. The two share their names, so for threads
 * they count as one object.
 */
PK_API pk_error *pk_instr_merge_result(pk_instr_merge *merge, pk_instr_profile **profile);

/* ---- Listing ---- */

typedef enum pk_instr_listing {
    PK_INSTR_LIST_SUMMARY, /* the chosen functions, then the summary */
    PK_INSTR_LIST_TEXT,    /* the chosen functions in the text format */
    PK_INSTR_LIST_COVERED, /* the names of the functions that ran */
    PK_INSTR_LIST_JSON,    /* the summary and the chosen functions, or all if none is chosen */
    PK_INSTR_LIST_FOLDED,  /* "NAME TOTAL" lines, for flame-graph viewers */
} pk_instr_listing;

typedef struct pk_instr_show_options {
    size_t size;
    const char *function; /* choose the functions whose names contain this */
    const uint32_t *cutoffs;
    size_t cutoff_count;
    uint64_t value_cutoff; /* leave out functions whose largest count is below this... */
    uint32_t top;
    pk_instr_listing listing;
    bool list_below_cutoff; /* ...or list just those */
    bool all_functions, counts, call_targets, memop_sizes, vtables;
    bool context_sensitive; /* the context-sensitive records instead of the others */
    bool detailed_summary, binary_ids, version, traces;
    bool reserved[5];
} pk_instr_show_options;

/* Appends what llvm-profdata show prints to an output, which the caller commits. */
PK_API pk_error *pk_instr_show(const pk_env *env, const pk_input *input,
                               const pk_instr_show_options *options, pk_output *output);
/* The same, but PK_INSTR_LIST_SUMMARY also names the hot functions. `hotness` may be NULL. */
PK_API pk_error *pk_instr_show_hot(const pk_env *env, const pk_input *input,
                                   const pk_instr_show_options *options, const pk_hotness *hotness,
                                   pk_output *output);

#endif
