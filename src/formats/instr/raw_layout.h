/*
 * The part of a raw profile that all runs of one binary repeat: its function records and names.
 * Decoding it is most of the work of reading a file, so a merge decodes it once and afterwards
 * only compares bytes.
 */
#ifndef FORMATS_INSTR_RAW_LAYOUT_H
#define FORMATS_INSTR_RAW_LAYOUT_H

#include "formats/instr/raw_header.h"

/* What a thread needs to read raw profiles. {0} with the first two set is ready. */
struct raw_reader {
    const pk_env *env;
    struct dictionary *dictionary;
    struct pk_correlator *correlator; /* or NULL */
    struct name_cache *name_cache;    /* or NULL */
    bool tolerates_impossible_counts; /* the caller checks the runs that are marked */
    struct buffer chunk;
    /* Where the functions of the last layout were in its run, if it has value sites. */
    VEC(uint64_t) addresses;
};

struct raw_function {
    uint64_t hash, key;
    name_id name;
    uint32_t first_counter, counter_count; /* a temporal profile's timestamp lies just before */
    uint32_t bitmap_offset, bitmap_size;
    uint16_t site_counts[PK_VALUE_KINDS];
    bool is_rust;
    uint32_t object; /* which of the program's object files it comes from, or NO_INDEX */
};

struct raw_span {
    uint32_t first, count;
};

/* Immutable once it is decoded. */
struct raw_layout {
    struct raw_shape shape;
    struct raw_function *functions;
    size_t function_count;
    uint32_t counter_skew; /* on Windows, the section starts some bytes before its first counter */
    VEC(uint32_t) with_sites; /* the functions that have value data, in order */
    size_t least_value_bytes;
    VEC(struct raw_span) unclaimed; /* counters of no function, in order */
    VEC(name_id) vtable_names;
    struct version_range versions;
    /* To recognise it by. */
    uint64_t *stored_records;
    char *stored_names, *stored_vtable_names;
    const void *correlated_with;
    /* In place of those, for an indexed file (indexed_layout.h). */
    char *stored_table;
    uint32_t *counter_offsets;
    struct arena arena;
};

/* raw_layout_free() is needed even if this fails. */
MUST_USE pk_error *raw_layout_decode(struct raw_reader *reader, const struct input_file *infile,
                                     const struct raw_header *header,
                                     const pk_instr_profile *profile, struct raw_layout *layout);
/* Compares every byte that decoding would use. */
MUST_USE pk_error *raw_layout_matches(struct raw_reader *reader, const struct input_file *infile,
                                      const struct raw_header *header,
                                      const pk_instr_profile *profile,
                                      const struct raw_layout *layout, bool *matches);
void raw_layout_free(struct raw_layout *layout);

/* The function as a record of the model, pointing into a run's counters and bitmap. */
static inline struct instr_record raw_function_record(const struct raw_function *function,
                                                      uint64_t *counters, uint8_t *bitmap)
{
    return (struct instr_record){
        .hash = function->hash,
        .counters = counters + function->first_counter,
        .bitmap = function->bitmap_size ? bitmap + function->bitmap_offset : NULL,
        .name = function->name,
        .counter_count = function->counter_count,
        .bitmap_size = function->bitmap_size,
        .site_counts = {function->site_counts[0], function->site_counts[1],
                        function->site_counts[2]},
    };
}

/* How many counters the timestamp before each function's own takes. */
static inline uint32_t raw_timestamp_slots(const struct raw_header *header)
{
    return header->flags & PK_INSTR_TEMPORAL ? 8U / header->counter_size : 0;
}

#endif
