/*
 * The MemProf section of an indexed profile. Fields are u64 unless marked, offsets count from the
 * file's start, and a table is one of formats/chained_table.h.
 *
 *     version 2                  version 3                  version 4
 *     5 offsets                  3 offsets                  4 offsets, summary (u32 n, n fields)
 *     schema                     schema                     schema
 *     table of records           array of frames            array of frames
 *     table of frames, by id     radix tree of stacks       radix tree of stacks
 *     table of stacks, by id     table of records           table of records
 *                                                           data accesses (section_data.c)
 *
 *     schema   n, n * the number of a statistic
 *     frame    function's key, u32 line offset, u32 column, u8 is inline
 *     record   n, n * (stack, the schema's statistics)           allocations
 *              n, n * (stack, from version 4: m, m * callee)     call sites
 *
 * Records are keyed by function. A stack is an id in version 2, and later a u32 position in the
 * tree.
 */
#ifndef FORMATS_MEMPROF_SECTION_H
#define FORMATS_MEMPROF_SECTION_H

#include "base/cursor.h"
#include "base/input_file.h"
#include "model/memprof/summary.h"

enum {
    MEMPROF_FIRST_VERSION = 2,
    MEMPROF_RADIX_VERSION = 3,
    MEMPROF_DATA_VERSION = 4, /* adds the summary, callees and data accesses */
    MEMPROF_LAST_VERSION = 4,
};

/* The first release that reads a version. */
static inline uint32_t oldest_llvm_for_memprof(uint32_t version)
{
    return version < MEMPROF_DATA_VERSION ? 19 : 21;
}

/* Each cursor starts at its part and ends where the part must. */
struct memprof_section {
    uint64_t version;
    struct memprof_summary summary; /* from MEMPROF_DATA_VERSION on */
    uint32_t schema;                /* as a set */
    uint8_t fields[MEMPROF_FIELD_COUNT];
    size_t field_count;
    struct cursor frames, stacks, records, data;
    uint64_t frame_count, stack_count, record_count; /* of the parts that are hash tables */
};

/* `bytes` runs from the section, which is at `offset`, to the end of the file. */
MUST_USE pk_error *memprof_section_open(struct memprof_section *section, struct str bytes,
                                        uint64_t offset);
/* The same for an indexed file, whose bytes the section then borrows. */
MUST_USE pk_error *memprof_section_open_in(const pk_env *env, struct memprof_section *section,
                                           struct input_file *infile, uint64_t offset);
/*
 * Fills an empty profile, which becomes a full one if the section has more than the brief schema.
 */
MUST_USE pk_error *memprof_section_read(const pk_env *env, const struct memprof_section *section,
                                        struct memprof *profile);

/* Opens and reads it. The caller ends *profile with memprof_delete(), even if this fails. */
MUST_USE pk_error *memprof_section_load(const pk_env *env, struct input_file *infile,
                                        uint64_t offset, struct memprof **profile);

/* Appends the section as it will lie at `offset`. target_llvm may be 0. */
MUST_USE pk_error *memprof_section_write(const pk_env *env, const struct memprof *profile,
                                         uint32_t target_llvm, uint64_t offset, struct buffer *to);

/* The part for data accesses. */
MUST_USE pk_error *data_access_read(const pk_env *env, struct cursor cursor,
                                    struct data_access *data);
MUST_USE pk_error *data_access_write(const struct data_access *data, struct buffer *to);

ERROR_MAKER pk_error *memprof_section_damaged(const char *part);

#endif
