/*
 * Sorting counts on all cores: they are dealt into buckets that fit the cache, and each is sorted.
 */
#include "base/distribute.h"
#include "base/parallel.h"
#include "base/search.h"
#include "ops/gen/counts/counts.h"

enum { BUCKET_SIZE = 4096, MAX_BUCKETS = 512, SAMPLES_PER_BUCKET = 8 };

struct sorting {
    count_list *list;
    const uint32_t *new_owners;
    size_t bucket_count;
    struct keyed *bounds; /* the least key of each bucket but the first */
    struct distribution buckets;
    struct count *sorted;
    size_t kept[MAX_BUCKETS];
};

static void free_sorting(struct sorting *job)
{
    free(job->bounds);
    distribution_free(&job->buckets);
    free(job->sorted);
}

static struct count renumbered(const struct sorting *job, size_t index)
{
    struct count item = job->list->items[index];
    item.owner = job->new_owners ? job->new_owners[item.owner] : item.owner;
    return item;
}

static uint64_t key_of(struct count item)
{
    return (uint64_t)item.owner << 32 | item.from;
}

static pk_error *choose_bounds(struct sorting *job)
{
    size_t count = job->bucket_count * SAMPLES_PER_BUCKET;
    TRY_ALLOC(job->bounds = NEW_ARRAY(struct keyed, count));
    for (size_t i = 0; i < count; i++)
        job->bounds[i] = (struct keyed){key_of(renumbered(job, i * job->list->count / count)), 0};
    TRY_ALLOC(sort_keyed(job->bounds, count));
    for (size_t i = 1; i < job->bucket_count; i++)
        job->bounds[i - 1] = job->bounds[i * SAMPLES_PER_BUCKET];
    return NULL;
}

/* Also gives the counts their new owners. */
static void choose_buckets(const void *context, size_t begin, size_t end, uint16_t *buckets)
{
    const struct sorting *job = context;
    for (size_t i = begin; i < end; i++) {
        struct count item = job->list->items[i] = renumbered(job, i);
        buckets[i] = (uint16_t)COUNT_UP_TO(job->bounds, job->bucket_count - 1, key, key_of(item));
    }
}

static pk_error *sort_bucket(void *context, size_t bucket, unsigned worker)
{
    struct sorting *job = context;
    const struct count *items = job->list->items;
    const uint32_t *members = job->buckets.items + job->buckets.starts[bucket];
    size_t count = job->buckets.starts[bucket + 1] - job->buckets.starts[bucket], kept = 0;
    AUTO_FREE struct keyed *order = NEW_ARRAY(struct keyed, count);
    TRY_ALLOC(order);
    for (size_t i = 0; i < count; i++)
        order[i] = (struct keyed){key_of(items[members[i]]), members[i]};
    TRY_ALLOC(sort_keyed(order, count));
    struct count *sorted = job->sorted + job->buckets.starts[bucket];
    for (size_t start = 0, end; start < count; start = end) {
        uint64_t key = order[start].key;
        for (end = start; end < count && order[end].key == key; end++)
            order[end].key = items[order[end].value].to;
        TRY_ALLOC(end - start < 2 || sort_keyed(order + start, end - start));
        for (size_t i = start; i < end; i++) {
            struct count item = items[order[i].value];
            if (i > start && order[i - 1].key == order[i].key)
                item.count = saturating_add(item.count, sorted[--kept].count);
            sorted[kept++] = item;
        }
    }
    job->kept[bucket] = kept;
    return NULL;
}

static pk_error *sort_list(const pk_env *env, count_list *list, const uint32_t *new_owners)
{
    size_t count = list->count;
    if (!count)
        return NULL;
    SCOPED(free_sorting)
    struct sorting job = {list, new_owners, MIN(1 + (count / BUCKET_SIZE), MAX_BUCKETS),
                          .sorted = NEW_ARRAY(struct count, count)};
    TRY_ALLOC(job.sorted);
    TRY(choose_bounds(&job));
    TRY(distribute(env, count, job.bucket_count, choose_buckets, &job, &job.buckets));
    TRY(parallel_for(env, job.bucket_count, sort_bucket, &job));
    list->count = 0;
    for (size_t i = 0; i < job.bucket_count; list->count += job.kept[i++])
        memcpy(list->items + list->count, job.sorted + job.buckets.starts[i],
               job.kept[i] * sizeof *list->items);
    return NULL;
}

pk_error *counts_sort_and_sum_as(const pk_env *env, struct counts *counts,
                                 const uint32_t *new_owners)
{
    TRY(sort_list(env, &counts->ranges, new_owners));
    return sort_list(env, &counts->branches, new_owners);
}
