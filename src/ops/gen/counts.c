#include "ops/gen/counts.h"

#include "base/parallel.h"
#include "base/search.h"

void counts_free(struct counts *counts)
{
    vec_free(&counts->ranges);
    vec_free(&counts->branches);
}

static pk_error *settle_list(void *context, size_t which, unsigned worker)
{
    struct counts *counts = context;
    count_list *list = which ? &counts->branches : &counts->ranges;
    AUTO_FREE struct keyed *order = NEW_ARRAY(struct keyed, list->count);
    TRY_ALLOC(order);
    for (size_t i = 0; i < list->count; i++)
        order[i] = (struct keyed){list->items[i].to, i};
    TRY_ALLOC(sort_keyed(order, list->count));
    for (size_t i = 0; i < list->count; i++) {
        const struct count *item = &list->items[order[i].value];
        order[i].key = (uint64_t)item->owner << 32 | item->from;
    }
    TRY_ALLOC(sort_keyed(order, list->count));
    count_list sorted = {0};
    TRY_ALLOC(vec_reserve(&sorted, list->count));
    for (size_t i = 0; i < list->count; i++) {
        struct count item = list->items[order[i].value];
        if (i && order[i - 1].key == order[i].key && sorted.items[sorted.count - 1].to == item.to)
            item.count = saturating_add(item.count, sorted.items[--sorted.count].count);
        sorted.items[sorted.count++] = item;
    }
    free(list->items);
    *list = sorted;
    return NULL;
}

pk_error *counts_settle(const pk_env *env, struct counts *counts)
{
    return parallel_for(env, 2, settle_list, counts);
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
