/* A MemProf profile in memory: flat lists of sites in order of arrival, grouped only for output. */
#ifndef MODEL_MEMPROF_PROFILE_H
#define MODEL_MEMPROF_PROFILE_H

#include "base/buffer.h"
#include "model/memprof/data_access.h"
#include "model/memprof/stacks.h"
#include "model/memprof/stats.h"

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
    uint32_t version;              /* of the section to write; 0 for the default */
    uint32_t other_owners;         /* while it has any, it must not change */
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

/* memprof_free() is needed even if this fails. A zeroed struct may be freed too. */
MUST_USE pk_error *memprof_init(struct memprof *profile, bool full);
void memprof_free(struct memprof *profile);
/* An empty profile on the heap, or NULL if memory runs out. */
MUST_USE struct memprof *memprof_new(bool full);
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

static inline size_t memprof_stats_size(const struct memprof *profile)
{
    return profile->full ? MEMPROF_FULL_SIZE : MEMPROF_BRIEF_SIZE;
}

/* As an indexed file has them. */
static inline const char *memprof_packed_stats(const struct memprof *profile, size_t context)
{
    return profile->context_stats.data + context * memprof_stats_size(profile);
}

/* Sets the fields that the profile keeps. */
void memprof_stats(const struct memprof *profile, size_t context, struct memprof_block *block);

MUST_USE pk_error *memprof_add_function(struct memprof *profile, uint64_t key, uint32_t *function);
MUST_USE pk_error *memprof_add_context(struct memprof *profile, uint32_t stack,
                                       const struct memprof_block *block, uint32_t *context);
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

/* Function f has items[starts[f]] to items[starts[f + 1] - 1]. */
struct memprof_group {
    uint32_t *items, *starts;
};

struct memprof_sites {
    struct memprof_group contexts, calls;
};

MUST_USE pk_error *memprof_sites_group(const struct memprof *profile, struct memprof_sites *sites);
void memprof_sites_free(struct memprof_sites *sites);

/* In the order of the file format. */
enum {
    MEMPROF_CONTEXTS,
    MEMPROF_COLD_CONTEXTS,
    MEMPROF_HOT_CONTEXTS,
    MEMPROF_MAX_COLD_SIZE,
    MEMPROF_MAX_WARM_SIZE,
    MEMPROF_MAX_HOT_SIZE,
    MEMPROF_SUMMARY_FIELDS,
};

struct memprof_summary {
    uint64_t fields[MEMPROF_SUMMARY_FIELDS];
};

/* Counts the first context of each stack. LLVM's listings ignore inlining, and its files do not. */
MUST_USE pk_error *memprof_summarize(const struct memprof *profile, bool ignore_inlining,
                                     struct memprof_summary *summary);

#endif
