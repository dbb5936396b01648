/*
 * Look-ups in an instrumentation profile. Include <profkit.h>.
 *
 * Any number of threads may share a reader. What it hands out belongs to it, and stays valid and
 * unchanged until it is freed.
 */
#ifndef PROFKIT_LOOKUP_INSTR_H
#define PROFKIT_LOOKUP_INSTR_H

#include "instr.h"
#include "remap.h"
#include "symbol.h"

typedef struct pk_instr_reader pk_instr_reader;

/*
 * An indexed file is read only as far as look-ups need it, unless there is a remapper; raw and text
 * profiles are read whole. `remapper` may be NULL. It and any bytes in memory stay borrowed, and a
 * file stays open, until the caller frees *reader with pk_instr_reader_free(), which accepts NULL.
 */
PK_API pk_error *pk_instr_reader_open(const pk_env *env, const pk_input *input,
                                      const pk_remapper *remapper, pk_instr_reader **reader);
PK_API void pk_instr_reader_free(pk_instr_reader *reader);

typedef struct pk_instr_reader_info {
    uint64_t flags;   /* PK_INSTR_ flags */
    uint32_t version; /* of the indexed format, which tells clang's front end how to hash */
    /* These have the maximum function count, and give pk_summary_thresholds() its input. */
    const pk_summary *summary;
    const pk_summary *context_summary; /* NULL without PK_INSTR_CONTEXT_SENSITIVE */
} pk_instr_reader_info;

PK_API pk_instr_reader_info pk_instr_reader_describe(const pk_instr_reader *reader);

typedef enum pk_match {
    PK_UNKNOWN_FUNCTION,
    PK_HASH_MISMATCH,    /* the function has changed since it was profiled */
    PK_COUNTER_MISMATCH, /* the hash is the same, but not the number of counters */
    PK_MATCH,
} pk_match;

/*
 * Counts are handed out where they lie in the file, which does not align them. Other languages
 * cannot say that in a type: a binding calls pk_instr_copy_counters() and pk_instr_copy_values(),
 * and does not read `counters` or `values` itself.
 */
#if defined(__GNUC__)
#define PK_IN_FILE __attribute__((aligned(1), may_alias))
#else
#define PK_IN_FILE /* MSVC assumes neither alignment nor strict aliasing */
#endif
typedef uint64_t pk_stored_count PK_IN_FILE;

typedef struct pk_site_value {
    pk_stored_count value, count;
} PK_IN_FILE pk_site_value;

/* Site i has sizes[i] values, hottest first, which follow those of the sites before it. */
typedef struct pk_value_sites {
    size_t count;
    const uint8_t *sizes;
    const pk_site_value *values;
} pk_value_sites;

/* For PK_UNKNOWN_FUNCTION and PK_HASH_MISMATCH, all from `counters` on is zero. */
typedef struct pk_instr_counts {
    pk_match match;
    uint64_t stale_total; /* for PK_HASH_MISMATCH: the most counts that another version has */
    const pk_stored_count *counters;
    size_t counter_count;
    const uint8_t *bitmap; /* MC/DC; byte i is bitmap[i * bitmap_stride] */
    size_t bitmap_size, bitmap_stride;
    pk_value_sites sites[PK_VALUE_KINDS];
} pk_instr_counts;

/*
 * Finds the record of a function with this structural hash. `counter_count` is how many counters
 * the caller expects, or 0 for any number. Only a file that is damaged, or has been written to
 * since it was opened, gives an error; otherwise nothing is allocated.
 */
PK_API pk_error *pk_instr_find(const pk_instr_reader *reader, pk_symbol function, uint64_t hash,
                               size_t counter_count, pk_instr_counts *counts);

/* These copy at most `capacity` items into an ordinary array, and return how many there are. */
PK_API size_t pk_instr_copy_counters(const pk_instr_counts *counts, uint64_t *counters,
                                     size_t capacity);
/* Values are in order of kind and site, and within a site hottest first. */
PK_API size_t pk_instr_copy_values(const pk_instr_counts *counts, pk_value *values,
                                   size_t capacity);

typedef struct pk_instr_query {
    pk_symbol function;
    uint64_t hash;
    size_t counter_count;
} pk_instr_query;

/* The same for a module's functions, into counts[0] to counts[count - 1], and faster for each. */
PK_API pk_error *pk_instr_find_all(const pk_instr_reader *reader, const pk_instr_query *queries,
                                   size_t count, pk_instr_counts *counts);

#endif
