#include "ops/gen/counts.h"

#include "base/parallel.h"
#include "base/search.h"

void counts_free(struct counts *counts)
{
    vec_free(&counts->ranges);
    vec_free(&counts->branches);
}

pk_error *counts_parts_new(struct counts_parts *parts, size_t count)
{
    TRY_ALLOC(parts->items = NEW_ZEROED(struct counts_part, count));
    parts->count = count;
    return NULL;
}

static void empty_part(struct counts_part *part)
{
    counts_free(&part->counts);
    free(part->new_owners);
    part->new_owners = NULL;
}

void counts_parts_free(struct counts_parts *parts)
{
    for (size_t i = 0; i < parts->count; i++)
        empty_part(&parts->items[i]);
    free(parts->items);
}

struct gathering {
    struct counts *counts;
    struct counts_part *parts;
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

static pk_error *gather_part(void *context, size_t index, unsigned worker)
{
    const struct gathering *job = context;
    struct counts_part *part = &job->parts[index];
    copy_counts(&part->counts.ranges, part->new_owners, &job->counts->ranges,
                job->starts[index].ranges);
    copy_counts(&part->counts.branches, part->new_owners, &job->counts->branches,
                job->starts[index].branches);
    empty_part(part);
    return NULL;
}

pk_error *counts_gather(const pk_env *env, struct counts *counts, const struct counts_parts *parts)
{
    struct gathering job = {counts, parts->items, mem_alloc(parts->count, sizeof *job.starts)};
    AUTO_FREE void *owned = job.starts;
    TRY_ALLOC(owned);
    size_t ranges = 0, branches = 0;
    for (size_t i = 0; i < parts->count; i++) {
        job.starts[i].ranges = counts->ranges.count + ranges;
        job.starts[i].branches = counts->branches.count + branches;
        ranges += parts->items[i].counts.ranges.count;
        branches += parts->items[i].counts.branches.count;
    }
    TRY_ALLOC(vec_reserve(&counts->ranges, ranges) && vec_reserve(&counts->branches, branches));
    counts->ranges.count += ranges;
    counts->branches.count += branches;
    return parallel_for(threads_if(ranges + branches > COUNTS_GRAIN, env), parts->count,
                        gather_part, &job);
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

pk_error *coverage_of(struct coverage *coverage, struct count_slice ranges)
{
    coverage->steps.count = coverage->edges.count = 0;
    TRY_ALLOC(vec_reserve(&coverage->edges, 2 * ranges.count));
    TRY_ALLOC(vec_reserve(&coverage->steps, 2 * ranges.count));
    /* The lowest bit of a key marks where a range has ended. */
    struct keyed *edges = coverage->edges.items;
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
            coverage->steps.items[coverage->steps.count++] = (struct coverage_step){
                (code_pos)(edges[i].key / 2), (uint64_t)MIN(running, UINT64_MAX)};
    }
    return NULL;
}

void coverage_free(struct coverage *coverage)
{
    vec_free(&coverage->steps);
    vec_free(&coverage->edges);
}
