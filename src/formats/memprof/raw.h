/*
 * A raw MemProf profile: one or more dumps of a process, back to back. Fields are u64 unless
 * marked, and offsets count from the start of the dump.
 *
 *     header        magic, version, size of the dump, offsets of the next three parts
 *     segments      n, n * (start, end, file offset, size of build id, 32 bytes of build id)
 *     allocations   n, n * (stack id, statistics as in model/memprof/stats.h, histogram)
 *     stacks        n, n * (stack id, depth, depth * return address, innermost first)
 *
 * From version 4 the statistics end in the histogram's length (u32) and a pointer. Its counts are
 * u64 in version 4 and 16-bit floats in version 5.
 */
#ifndef FORMATS_MEMPROF_RAW_H
#define FORMATS_MEMPROF_RAW_H

#include "base/arena.h"
#include "base/error.h"
#include "base/hash.h"
#include "base/memory.h"
#include "model/memprof/stats.h"

/* Executable memory of one loaded object. */
struct raw_segment {
    uint64_t start, end, offset;
    struct str build_id;
};

struct raw_stack {
    uint64_t id;
    const uint8_t *addresses; /* innermost first */
    uint32_t count, context;  /* context may be NO_INDEX */
};

struct raw_context {
    uint32_t stack; /* an index into stacks */
    uint32_t histogram_count;
    const void *stats;   /* the start of a memprof_block; older versions have fewer fields */
    uint64_t *histogram; /* only if they were asked for */
};

/* {0} is empty. It points into the file's bytes. */
struct raw_memprof {
    uint64_t version;
    VEC(struct raw_segment) segments;
    VEC(struct raw_context) contexts;
    VEC(struct raw_stack) stacks;

    struct hash_index stack_index; /* by id, while the file is parsed */
    struct arena arena;
};

bool is_raw_memprof(struct str head);
MUST_USE pk_error *raw_memprof_parse(struct raw_memprof *raw, struct str file, bool histograms);
void raw_memprof_free(struct raw_memprof *raw);

/* The histogram's address is left 0: it meant something only to the profiled process. */
struct memprof_block raw_context_block(const struct raw_context *context);

#endif
