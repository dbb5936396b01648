/* The counts of one profile over a map. Any number of these may share the map. */
#ifndef MODEL_COVERAGE_COUNTS_H
#define MODEL_COVERAGE_COUNTS_H

#include "model/coverage/map.h"
#include "model/instr/profile.h"

enum cov_match {
    COV_ABSENT,      /* the profile has nothing for it, so it never ran */
    COV_MISMATCHED,  /* the profile has only another version */
    COV_RAN_OUTSIDE, /* a placeholder for a function that only other programs have code for */
    COV_MATCHED,
};

/* What one function has counted. {0} never ran. */
struct cov_counts {
    const uint64_t *values; /* NULL if all are 0 */
    uint64_t entries;       /* how often the function was entered */
    const uint8_t *bitmap;
    uint32_t bitmap_size;
    uint8_t match; /* enum cov_match */
    bool has_run;
    bool went_negative; /* a derived count was below 0, and reads 0 */
    bool is_hidden;     /* reports leave it out: a filter says so, or it is COV_RAN_OUTSIDE */
};

/* A function that seemed mismatched or went negative, with its name from the profile. */
struct cov_suspect {
    uint32_t function;
    struct str name;
};

typedef VEC(struct cov_suspect) cov_suspects;

struct pk_coverage {
    const struct cov_map *map;
    struct cov_counts *counts; /* for each function of the map */
    VEC(uint32_t) files;       /* the map's files that are reported, rising */
    VEC(pk_bytes) binary_ids;  /* of the profile */
    cov_suspects suspects;
    bool is_boolean;         /* the counters only tell whether code ran */
    bool excludes_marked;    /* listings honour exclusion markers */
    bool is_filtered;        /* pk_coverage_filter() has hidden functions */
    struct str *shown_names; /* for each function, if they have been demangled */
    struct cov_map *own_map; /* or NULL if it is borrowed */
    struct arena arena;
};

/* One in which nothing has run, and whose `files` are still empty. */
MUST_USE pk_error *coverage_new(const struct cov_map *map, pk_coverage **coverage);

/* For SCOPED. */
static inline void coverage_release(pk_coverage **coverage)
{
    pk_coverage_free(*coverage);
}

/*
 * Takes one record of a profile, for the name whose first function is `first`, and keeps no pointer
 * into the record. Threads may add different names at once, each with an arena of its own.
 */
MUST_USE pk_error *coverage_add_record(pk_coverage *coverage, uint32_t first,
                                       const struct instr_record *record, struct arena *arena);
/* Whether one of the map's files is chosen, and a visible function has a scope in it. */
bool cov_file_is_visible(const pk_coverage *coverage, uint32_t file);
/* Sets `files` to all such. */
MUST_USE pk_error *coverage_find_files(pk_coverage *coverage);

bool coverage_has_binary_id(const pk_coverage *coverage, pk_bytes id);

static inline bool cov_is_visible(const pk_coverage *coverage, uint32_t function)
{
    return coverage->map->functions.items[function].body && !coverage->counts[function].is_hidden;
}

/* For a loop over a list of functions, whose bodies and values lie scattered. `index` is the
 * present one. */
static ALWAYS_INLINE void cov_prefetch(const pk_coverage *coverage, const uint32_t *functions,
                                       size_t index, size_t count)
{
    if (index + 12 >= count)
        return;
    __builtin_prefetch(&coverage->counts[functions[index + 12]]);
    __builtin_prefetch(&coverage->map->functions.items[functions[index + 12]].body);
    __builtin_prefetch(coverage->counts[functions[index + 6]].values);
    __builtin_prefetch(coverage->map->functions.items[functions[index + 6]].body);
    const struct cov_body *body = coverage->map->functions.items[functions[index + 3]].body;
    __builtin_prefetch(body->scopes);
    __builtin_prefetch(body->regions);
}

static inline uint64_t cov_value(const struct cov_counts *counts, uint32_t value)
{
    return counts->values ? counts->values[value] : 0;
}

static inline struct str cov_shown_name(const pk_coverage *coverage, uint32_t function)
{
    return coverage->shown_names ? coverage->shown_names[function]
                                 : coverage->map->functions.items[function].name;
}

/* Whether it is visible, and its own text is in a chosen file. */
static inline bool cov_is_reported(const pk_coverage *coverage, uint32_t function)
{
    return cov_is_visible(coverage, function) &&
           coverage->map->files[coverage->map->functions.items[function].file].is_chosen;
}

static inline uint64_t cov_entry_count(const pk_coverage *coverage, uint32_t function)
{
    return coverage->counts[function].entries;
}

static inline pk_instance cov_instance(const pk_coverage *coverage, uint32_t function)
{
    struct str name = cov_shown_name(coverage, function);
    return (pk_instance){name.data, name.size, cov_entry_count(coverage, function), function,
                         coverage->counts[function].match == COV_MISMATCHED};
}

#endif
