#include "model/memprof/summary.h"

#include "base/parallel.h"

enum { STACKS_PER_TASK = 8192 };

struct hashing {
    const struct memprof_stacks *stacks;
    struct keyed *hashes;
};

static pk_error *hash_places(void *context, size_t begin, size_t end, unsigned worker)
{
    const struct hashing *job = context;
    for (size_t i = begin; i < end; i++) {
        struct memprof_stack stack = job->stacks->all.items[i];
        uint64_t hash = 0;
        for (size_t depth = 0; depth < stack.depth; depth++)
            hash =
                hash_pair(hash, memprof_place_hash(job->stacks->frames.items[stack.frames[depth]]));
        job->hashes[i] = (struct keyed){hash, i};
    }
    return NULL;
}

/* Fills `first` with the first stack that differs from each only in what is inlined. */
static pk_error *find_equal_stacks(const pk_env *env, const struct memprof_stacks *stacks,
                                   uint32_t *first)
{
    size_t count = stacks->all.count;
    AUTO_FREE struct keyed *hashes = NEW_ARRAY(struct keyed, count);
    TRY_ALLOC(hashes);
    TRY(parallel_ranges(env, count, STACKS_PER_TASK, hash_places,
                        &(struct hashing){stacks, hashes}));
    TRY_ALLOC(sort_keyed(hashes, count));
    for (size_t i = 0, run = 0; i < count; i++) {
        run = hashes[i].key == hashes[run].key ? run : i;
        first[hashes[i].value] = (uint32_t)hashes[run].value;
    }
    return NULL;
}

static void count_context(const struct memprof *profile, size_t context,
                          struct memprof_summary *summary)
{
    static const size_t size_fields[] = {MEMPROF_MAX_COLD_SIZE, MEMPROF_MAX_WARM_SIZE,
                                         MEMPROF_MAX_HOT_SIZE};
    struct memprof_block block;
    memprof_stats(profile, context, &block);
    enum memprof_heat heat = memprof_heat(&block, &profile->thresholds);
    summary->fields[MEMPROF_CONTEXTS]++;
    summary->fields[MEMPROF_COLD_CONTEXTS] += heat == MEMPROF_COLD;
    summary->fields[MEMPROF_HOT_CONTEXTS] += heat == MEMPROF_HOT;
    uint64_t *largest = &summary->fields[size_fields[heat]];
    *largest = MAX(*largest, memprof_get(&block, MEMPROF_TOTAL_SIZE));
}

pk_error *memprof_summarize(const pk_env *env, const struct memprof *profile, bool ignore_inlining,
                            struct memprof_summary *summary)
{
    AUTO_FREE bool *is_counted = NEW_ZEROED(bool, profile->stacks.all.count);
    AUTO_FREE uint32_t *first_equal = NULL;
    TRY_ALLOC(is_counted);
    if (ignore_inlining) {
        TRY_ALLOC(first_equal = NEW_ARRAY(uint32_t, profile->stacks.all.count));
        TRY(find_equal_stacks(env, &profile->stacks, first_equal));
    }
    *summary = (struct memprof_summary){0};
    for (size_t i = 0; i < profile->context_stacks.count; i++) {
        uint32_t stack = profile->context_stacks.items[i];
        bool *counted = &is_counted[first_equal ? first_equal[stack] : stack];
        if (!*counted)
            count_context(profile, i, summary);
        *counted = true;
    }
    return NULL;
}
