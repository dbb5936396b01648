/* A MemProf profile in memory: flat lists of sites in order of arrival, grouped only for output. */
#ifndef MODEL_MEMPROF_PROFILE_H
#define MODEL_MEMPROF_PROFILE_H

#include "base/buffer.h"
#include "base/distribute.h"
#include "model/memprof/data_access.h"
#include "model/memprof/stacks.h"
#include "model/memprof/stats.h"

#include <stdatomic.h>

/* A function that allocates in a context, itself or through code inlined into it. */
struct memprof_allocation {
    uint32_t function, context;
};

/* A call on the way to an allocation. Its stack is the frames inlined at that one place. */
struct memprof_call {
    uint32_t function, stack, first_callee, callee_count;
};

struct memprof {
    bool full;                     /* else only the fields of the brief schema are kept */
    uint32_t version;              /* of the section that was read or is to be written, or 0 */
    atomic_uint other_owners;      /* while it has any, it must not change */
    pk_heap_thresholds thresholds; /* for its summary */
    struct memprof_stacks stacks;
    struct u64_map functions; /* name key to index */
    VEC(uint32_t) context_stacks;
    struct buffer context_stats; /* memprof_stats_size() bytes each */
    VEC(struct memprof_allocation) allocations;
    VEC(struct memprof_call) calls;
    VEC(uint64_t) callees;
    struct hash_index call_index; /* of the first call_index.count calls */
    struct data_access data;
};

#define EMPTY_MEMPROF(is_full)                                                                     \
    ((struct memprof){.full = (is_full), .thresholds = PK_HEAP_THRESHOLDS})

void memprof_free(struct memprof *profile);
/* An empty profile on the heap, or NULL if memory runs out. */
MUST_USE struct memprof *memprof_new(bool full);
/* The same, with the content of another. */
MUST_USE pk_error *memprof_copy(const struct memprof *from, struct memprof **copy);
/* Frees one of those when its last owner calls. Accepts NULL. */
void memprof_delete(struct memprof *profile);

static inline size_t memprof_function_count(const struct memprof *profile)
{
    return profile->functions.entries.count;
}

static inline uint64_t memprof_function_key(const struct memprof *profile, size_t function)
{
    return profile->functions.entries.items[function].key;
}

static inline uint32_t memprof_schema(const struct memprof *profile)
{
    return profile->full ? MEMPROF_FULL_SCHEMA : MEMPROF_BRIEF_SCHEMA;
}

static inline size_t memprof_stats_size(const struct memprof *profile)
{
    return profile->full ? MEMPROF_FULL_SIZE : MEMPROF_BRIEF_SIZE;
}

/* As an indexed file has them. */
static inline char *memprof_packed_stats(const struct memprof *profile, size_t context)
{
    return profile->context_stats.data + context * memprof_stats_size(profile);
}

/* Sets the fields that the profile keeps. */
void memprof_stats(const struct memprof *profile, size_t context, struct memprof_block *block);
/* Threads may set those of different contexts at once. */
void memprof_set_stats(struct memprof *profile, size_t context, const struct memprof_block *block);
/* Drops the fields that the brief schema lacks, or adds them as zeros. */
MUST_USE pk_error *memprof_change_schema(struct memprof *profile, bool full);

MUST_USE pk_error *memprof_add_function(struct memprof *profile, uint64_t key, uint32_t *function);
/* Saves growing by steps, for this many more. */
MUST_USE pk_error *memprof_expect_contexts(struct memprof *profile, size_t count);
/* Its statistics are yet to be set. */
MUST_USE pk_error *memprof_add_context(struct memprof *profile, uint32_t stack, uint32_t *context);
MUST_USE pk_error *memprof_add_allocation(struct memprof *profile, uint32_t function,
                                          uint32_t context);
/* Its callees are those pushed since profile->callees had `first_callee` items. */
MUST_USE pk_error *memprof_add_call(struct memprof *profile, uint32_t function, uint32_t stack,
                                    size_t first_callee);

/*
 * Appends the allocations of `from`, so that the compiler sees how each run behaved, and the calls
 * that are new. Both keep the same fields.
 */
MUST_USE pk_error *memprof_append(struct memprof *profile, const struct memprof *from);
/* The same, keeping repeated calls, for the chunks of one input. */
MUST_USE pk_error *memprof_append_chunk(struct memprof *profile, const struct memprof *from);

/* The indices of the contexts and calls, grouped by function. */
struct memprof_sites {
    struct distribution contexts, calls;
};

MUST_USE pk_error *memprof_sites_group(const struct memprof *profile, struct memprof_sites *sites);
void memprof_sites_free(struct memprof_sites *sites);

#endif
