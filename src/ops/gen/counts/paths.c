#include "ops/gen/counts/paths.h"

static pk_error *extend_by_index(struct paths *paths, path_id *path, uint32_t item)
{
    uint32_t at;
    TRY_ALLOC(HASH_FIND_OR_PUSH(
        &paths->index, &paths->steps, hash_u64((uint64_t)*path << 32 | item), at,
        paths->steps.items[at].parent == *path && paths->steps.items[at].item == item,
        (struct path_step){*path, item, EMPTY_PATH}));
    *path = at + 1;
    return NULL;
}

/* Most paths go on in only one way, which then costs no cache miss in the index. */
pk_error *paths_extend(struct paths *paths, path_id *path, uint32_t item)
{
    path_id parent = *path;
    if (parent == EMPTY_PATH)
        return extend_by_index(paths, path, item);
    path_id first = paths_last(paths, parent).first_extension;
    if (first == EMPTY_PATH) {
        TRY_ALLOC(vec_push(&paths->steps, (struct path_step){parent, item, EMPTY_PATH}));
        *path = paths->steps.items[parent - 1].first_extension = (path_id)paths->steps.count;
        return NULL;
    }
    if (paths_last(paths, first).item != item)
        return extend_by_index(paths, path, item);
    *path = first;
    return NULL;
}

pk_error *paths_items(const struct paths *paths, path_id path, path_items *items)
{
    for (items->count = 0; path != EMPTY_PATH; path = paths_last(paths, path).parent)
        TRY_ALLOC(vec_push(items, paths_last(paths, path).item));
    for (size_t low = 0, high = items->count; low + 1 < high; low++) {
        uint32_t item = items->items[--high];
        items->items[high] = items->items[low];
        items->items[low] = item;
    }
    return NULL;
}

/* A repeat covers one of every `period` items, so looking at those rules most periods out. */
static bool may_repeat(const uint32_t *items, size_t count, size_t period)
{
    for (size_t i = period - 1; i + period < count; i += period)
        if (items[i] == items[i + period])
            return true;
    return false;
}

/* Drops, from the left, each run of `period` items that equals the run before it. */
static size_t drop_repeats(uint32_t *items, size_t count, size_t period)
{
    size_t kept = period, matched = 0;
    for (size_t i = period; i < count; i++) {
        matched = items[i] == items[kept - period] ? matched + 1 : 0;
        items[kept++] = items[i];
        if (matched == period) {
            kept -= period;
            matched = 0;
        }
    }
    return kept;
}

/* Gives what CSProfileGenerator::compressRecursionContext gives. */
size_t path_items_shorten(uint32_t *items, size_t count, struct path_limits limits)
{
    for (size_t period = 1; period <= limits.repeat && 2 * period <= count; period++)
        if (may_repeat(items, count, period))
            count = drop_repeats(items, count, period);
    if (count <= limits.depth)
        return count;
    memmove(items, items + count - limits.depth, limits.depth * sizeof *items);
    return limits.depth;
}

pk_error *paths_shorten(struct paths *paths, path_id *path, struct path_limits limits)
{
    TRY(paths_items(paths, *path, &paths->scratch));
    size_t count = path_items_shorten(paths->scratch.items, paths->scratch.count, limits);
    if (count == paths->scratch.count)
        return NULL;
    *path = EMPTY_PATH;
    for (size_t i = 0; i < count; i++)
        TRY(paths_extend(paths, path, paths->scratch.items[i]));
    return NULL;
}

pk_error *paths_sort(struct paths *paths, path_id *new_ids)
{
    path_id count = (path_id)paths_count(paths);
    /* First how many paths extend each, and from its turn on the id of its next extension. */
    AUTO_FREE path_id *next = NEW_ZEROED(path_id, count);
    AUTO_FREE struct path_step *sorted = NEW_ARRAY(struct path_step, count);
    TRY_ALLOC(next && sorted);
    for (path_id i = count; --i;)
        next[paths_last(paths, i).parent] += next[i] + 1;
    new_ids[EMPTY_PATH] = EMPTY_PATH;
    next[EMPTY_PATH] = 1;
    for (path_id i = 1; i < count; i++) {
        struct path_step step = paths_last(paths, i);
        new_ids[i] = next[step.parent];
        next[step.parent] += next[i] + 1;
        next[i] = new_ids[i] + 1;
        sorted[new_ids[i] - 1] = (struct path_step){new_ids[step.parent], step.item, EMPTY_PATH};
    }
    copy_bytes(paths->steps.items, sorted, paths->steps.count * sizeof *sorted);
    hash_index_free(&paths->index);
    return NULL;
}

void paths_free(struct paths *paths)
{
    vec_free(&paths->steps);
    vec_free(&paths->scratch);
    hash_index_free(&paths->index);
}
