#include "ops/gen/counts/counts.h"

#include "base/parallel.h"
#include "base/search.h"

void counts_free(struct counts *counts)
{
    vec_free(&counts->ranges);
    vec_free(&counts->branches);
}

pk_error *counts_chunks_new(struct counts_chunks *chunks, size_t count)
{
    TRY_ALLOC(chunks->items = NEW_ZEROED(struct counts_chunk, count));
    chunks->count = count;
    return NULL;
}

static void empty_chunk(struct counts_chunk *chunk)
{
    counts_free(&chunk->counts);
    free(chunk->new_owners);
    chunk->new_owners = NULL;
}

void counts_chunks_free(struct counts_chunks *chunks)
{
    for (size_t i = 0; i < chunks->count; i++)
        empty_chunk(&chunks->items[i]);
    free(chunks->items);
}

struct gathering {
    struct counts *counts;
    struct counts_chunk *chunks;
    struct {
        size_t ranges, branches;
    } *starts;
};

static void copy_counts(const count_list *from, const uint32_t *new_owners, count_list *to,
                        size_t start)
{
    for (size_t i = 0; i < from->count; i++) {
        struct count item = from->items[i];
        item.owner = new_owners ? new_owners[item.owner] : item.owner;
        to->items[start + i] = item;
    }
}

static pk_error *gather_chunk(void *context, size_t index, unsigned worker)
{
    const struct gathering *job = context;
    struct counts_chunk *chunk = &job->chunks[index];
    copy_counts(&chunk->counts.ranges, chunk->new_owners, &job->counts->ranges,
                job->starts[index].ranges);
    copy_counts(&chunk->counts.branches, chunk->new_owners, &job->counts->branches,
                job->starts[index].branches);
    empty_chunk(chunk);
    return NULL;
}

pk_error *counts_gather(const pk_env *env, struct counts *counts,
                        const struct counts_chunks *chunks)
{
    struct gathering job = {counts, chunks->items, mem_alloc(chunks->count, sizeof *job.starts)};
    AUTO_FREE void *owned = job.starts;
    TRY_ALLOC(owned);
    size_t ranges = 0, branches = 0;
    for (size_t i = 0; i < chunks->count; i++) {
        job.starts[i].ranges = counts->ranges.count + ranges;
        job.starts[i].branches = counts->branches.count + branches;
        ranges += chunks->items[i].counts.ranges.count;
        branches += chunks->items[i].counts.branches.count;
    }
    TRY_ALLOC(vec_reserve(&counts->ranges, ranges) && vec_reserve(&counts->branches, branches));
    counts->ranges.count += ranges;
    counts->branches.count += branches;
    return parallel_for(threads_if(ranges + branches > COUNTS_GRAIN, env), chunks->count,
                        gather_chunk, &job);
}

pk_error *counts_append(const pk_env *env, struct counts *counts, struct counts *added)
{
    struct counts_chunk chunk = {.counts = *added};
    pk_error *error = NULL;
    if (counts_longest(counts)) {
        error = counts_gather(env, counts, &(struct counts_chunks){&chunk, 1});
    } else {
        chunk.counts = *counts;
        *counts = *added;
    }
    *added = chunk.counts;
    return error;
}

struct finding {
    counts_finder *find;
    void *context;
    size_t grain;
    struct counts_chunks chunks;
};

static pk_error *find_chunk(void *context, size_t begin, size_t end, unsigned worker)
{
    const struct finding *job = context;
    struct counts found = {0}; /* not in place, where neighbours would share its cache line */
    pk_error *error = job->find(job->context, begin, end, &found);
    job->chunks.items[begin / job->grain].counts = found;
    return error;
}

pk_error *counts_find(const pk_env *env, size_t count, size_t grain, counts_finder *find,
                      void *context, struct counts *counts)
{
    SCOPED(counts_chunks_free) struct counts_chunks chunks = {0};
    TRY(counts_chunks_new(&chunks, 1 + (count / grain)));
    TRY(parallel_ranges(env, count, grain, find_chunk,
                        &(struct finding){find, context, grain, chunks}));
    TRY(counts_gather(env, counts, &chunks));
    return counts_sort_and_sum(env, counts);
}

struct count_slice counts_from_owner(const count_list *list, uint32_t owner)
{
    size_t first = owner ? COUNT_UP_TO(list->items, list->count, owner, owner - 1) : 0;
    return (struct count_slice){list->count ? list->items + first : NULL, list->count - first};
}

struct count_slice counts_take_owner(struct count_slice *rest, uint32_t owner)
{
    struct count_slice own = {rest->items, 0};
    for (; rest->count && rest->items->owner == owner; rest->items++, rest->count--)
        own.count++;
    return own;
}

struct count_slice counts_of_owner(const count_list *list, uint32_t owner)
{
    struct count_slice rest = counts_from_owner(list, owner);
    return counts_take_owner(&rest, owner);
}

pk_error *run_counts_of(struct run_counts *runs, struct count_slice ranges)
{
    runs->steps.count = runs->edges.count = 0;
    TRY_ALLOC(vec_reserve(&runs->edges, 2 * ranges.count));
    TRY_ALLOC(vec_reserve(&runs->steps, 2 * ranges.count));
    /* The lowest bit of a key marks where a range has ended. */
    struct keyed *edges = runs->edges.items;
    for (size_t i = 0; i < ranges.count; i++) {
        const struct count *range = &ranges.items[i];
        edges[2 * i] = (struct keyed){2 * (uint64_t)range->from, range->count};
        edges[(2 * i) + 1] = (struct keyed){(2 * ((uint64_t)range->to + 1)) + 1, range->count};
    }
    TRY_ALLOC(sort_keyed(edges, 2 * ranges.count));
    uint128 running = 0;
    for (size_t i = 0; i < 2 * ranges.count; i++) {
        running = edges[i].key & 1 ? running - edges[i].value : running + edges[i].value;
        if (i + 1 == 2 * ranges.count || edges[i + 1].key / 2 != edges[i].key / 2)
            runs->steps.items[runs->steps.count++] =
                (struct run_step){(code_pos)(edges[i].key / 2), (uint64_t)MIN(running, UINT64_MAX)};
    }
    return NULL;
}

void run_counts_free(struct run_counts *runs)
{
    vec_free(&runs->steps);
    vec_free(&runs->edges);
}
