/*
 * Sorting counts on all cores: they are dealt into buckets that fit the cache, and each is sorted.
 */
#include "base/parallel.h"
#include "base/search.h"
#include "ops/gen/counts.h"

enum { BUCKET_SIZE = 4096, MAX_BUCKETS = 512, SAMPLES_PER_BUCKET = 8 };

struct settling {
    count_list *list;
    const uint32_t *new_owners;
    size_t bucket_count, share; /* one task deals `share` counts */
    struct keyed *bounds;       /* the least key of each bucket but the first */
    uint16_t *bucket_of;
    size_t (*places)[MAX_BUCKETS]; /* for each share and bucket: how many, and then where to */
    struct count *dealt;
    size_t starts[MAX_BUCKETS + 1], kept[MAX_BUCKETS];
};

static void free_settling(struct settling *job)
{
    free(job->bounds);
    free(job->bucket_of);
    free(job->places);
    free(job->dealt);
}

static struct count renumbered(const struct settling *job, size_t index)
{
    struct count item = job->list->items[index];
    item.owner = job->new_owners ? job->new_owners[item.owner] : item.owner;
    return item;
}

static uint64_t key_of(struct count item)
{
    return (uint64_t)item.owner << 32 | item.from;
}

static pk_error *choose_bounds(struct settling *job)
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

static pk_error *choose_buckets(void *context, size_t begin, size_t end, unsigned worker)
{
    const struct settling *job = context;
    size_t *sizes = job->places[begin / job->share];
    for (size_t i = begin; i < end; i++) {
        size_t bucket =
            COUNT_UP_TO(job->bounds, job->bucket_count - 1, key, key_of(renumbered(job, i)));
        job->bucket_of[i] = (uint16_t)bucket;
        sizes[bucket]++;
    }
    return NULL;
}

static void lay_out_buckets(struct settling *job, size_t share_count)
{
    size_t next = 0;
    for (size_t bucket = 0; bucket < job->bucket_count; bucket++) {
        for (size_t share = 0; share < share_count; share++) {
            size_t size = job->places[share][bucket];
            job->places[share][bucket] = next;
            next += size;
        }
        job->starts[bucket + 1] = next;
    }
}

static pk_error *deal(void *context, size_t begin, size_t end, unsigned worker)
{
    const struct settling *job = context;
    size_t *places = job->places[begin / job->share];
    for (size_t i = begin; i < end; i++)
        job->dealt[places[job->bucket_of[i]]++] = renumbered(job, i);
    return NULL;
}

static pk_error *sort_bucket(void *context, size_t bucket, unsigned worker)
{
    struct settling *job = context;
    const struct count *items = job->dealt + job->starts[bucket];
    size_t count = job->starts[bucket + 1] - job->starts[bucket], kept = 0;
    AUTO_FREE struct keyed *order = NEW_ARRAY(struct keyed, count);
    TRY_ALLOC(order);
    for (size_t i = 0; i < count; i++)
        order[i] = (struct keyed){key_of(items[i]), i};
    TRY_ALLOC(sort_keyed(order, count));
    struct count *sorted = job->list->items + job->starts[bucket];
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

static pk_error *settle_list(const pk_env *env, count_list *list, const uint32_t *new_owners)
{
    size_t count = list->count;
    if (!count)
        return NULL;
    size_t share_count = MIN(parallel_workers(env), 1 + (count / COUNTS_GRAIN));
    SCOPED(free_settling)
    struct settling job = {list,
                           new_owners,
                           .bucket_count = MIN(1 + (count / BUCKET_SIZE), MAX_BUCKETS),
                           .share = (count + share_count - 1) / share_count,
                           .bucket_of = NEW_ARRAY(uint16_t, count),
                           .places = mem_zeroed(share_count, sizeof *job.places),
                           .dealt = NEW_ARRAY(struct count, count)};
    TRY_ALLOC(job.bucket_of && job.places && job.dealt);
    TRY(choose_bounds(&job));
    TRY(parallel_ranges(env, count, job.share, choose_buckets, &job));
    lay_out_buckets(&job, share_count);
    TRY(parallel_ranges(env, count, job.share, deal, &job));
    TRY(parallel_for(env, job.bucket_count, sort_bucket, &job));
    list->count = 0;
    for (size_t i = 0; i < job.bucket_count; list->count += job.kept[i++])
        memmove(list->items + list->count, list->items + job.starts[i],
                job.kept[i] * sizeof *list->items);
    return NULL;
}

pk_error *counts_settle_as(const pk_env *env, struct counts *counts, const uint32_t *new_owners)
{
    TRY(settle_list(env, &counts->ranges, new_owners));
    return settle_list(env, &counts->branches, new_owners);
}
