#include "ops/gen/input/stacks.h"

#include "base/per_worker.h"

/* The compiler sees no context beyond a frame outside the binary, so a stack starts anew there. */
static pk_error *move_stacks(struct paths *from, struct paths *to, path_id **new_ids)
{
    path_id *ids = *new_ids = NEW_ZEROED(path_id, paths_count(from));
    TRY_ALLOC(ids);
    for (path_id i = 1; i < paths_count(from); i++) {
        struct path_step step = paths_last(from, i);
        ids[i] = step.item == OUTSIDE_FRAME ? EMPTY_PATH : ids[step.parent];
        if (step.item != OUTSIDE_FRAME && step.item != UNKNOWN_CALL)
            TRY(paths_extend(to, &ids[i], step.item));
    }
    paths_free(from);
    return NULL;
}

struct pool {
    struct paths stacks;
    size_t own_count; /* of the stacks that its chunk had */
    path_id *moved_to;
};

/* Pools join in pairs, round after round: pool N moves into N without its lowest bit. */
struct pooling {
    struct paths *stacks;
    struct counts_chunk *chunks;
    size_t distance; /* between the two of a pair */
    PER_WORKER(struct pool) pools;
};

static void free_pool(struct pool *pool)
{
    paths_free(&pool->stacks);
    free(pool->moved_to);
}

static void free_pooling(struct pooling *job)
{
    per_worker_free(&job->pools, free_pool);
}

static pk_error *start_pool(void *context, size_t index, unsigned worker)
{
    struct pooling *job = context;
    per_worker_at(&job->pools, index)->own_count = paths_count(&job->stacks[index]);
    return move_stacks(&job->stacks[index], &per_worker_at(&job->pools, index)->stacks,
                       &job->chunks[index].new_owners);
}

static pk_error *join_pair(void *context, size_t begin, size_t end, unsigned worker)
{
    struct pooling *job = context;
    size_t other = begin + job->distance;
    return other < end ? move_stacks(&per_worker_at(&job->pools, other)->stacks,
                                     &per_worker_at(&job->pools, begin)->stacks,
                                     &per_worker_at(&job->pools, other)->moved_to)
                       : NULL;
}

static pk_error *follow_moves(void *context, size_t index, unsigned worker)
{
    const struct pooling *job = context;
    path_id *ids = job->chunks[index].new_owners;
    for (size_t pool = index; pool; pool &= pool - 1)
        for (size_t i = 0; i < per_worker_at(&job->pools, index)->own_count; i++)
            ids[i] = per_worker_at(&job->pools, pool)->moved_to[ids[i]];
    return NULL;
}

pk_error *stacks_pool(const pk_env *env, struct paths *all, struct paths *stacks,
                      const struct counts_chunks *chunks)
{
    SCOPED(free_pooling) struct pooling job = {stacks, .chunks = chunks->items};
    TRY_ALLOC(per_worker_reserve_count(&job.pools, (unsigned)chunks->count));
    per_worker_at(&job.pools, 0)->stacks = *all;
    *all = (struct paths){0};
    TRY(parallel_for(env, chunks->count, start_pool, &job));
    for (job.distance = 1; job.distance < chunks->count; job.distance *= 2)
        TRY(parallel_ranges(env, chunks->count, 2 * job.distance, join_pair, &job));
    *all = per_worker_at(&job.pools, 0)->stacks;
    per_worker_at(&job.pools, 0)->stacks = (struct paths){0};
    return parallel_for(env, chunks->count, follow_moves, &job);
}

/* Each task lists what it has shortened: the stack, its new length, and the frames. */
struct shortening {
    const struct counting *counting;
    struct path_limits limits;
    bool *has_counts;
    path_items *found;
    size_t task_count;
};

enum { STACKS_PER_TASK = 2048 };

static void free_shortening(struct shortening *job)
{
    for (size_t i = 0; job->found && i < job->task_count; i++)
        free(job->found[i].items);
    free(job->found);
    free(job->has_counts);
}

static pk_error *find_shorter(void *context, size_t begin, size_t end, unsigned worker)
{
    const struct shortening *job = context;
    path_items *found = &job->found[begin / STACKS_PER_TASK];
    AUTO_FREE path_items frames = {0};
    for (path_id stack = (path_id)begin; stack < end; stack++) {
        if (!job->has_counts[stack])
            continue;
        TRY(paths_items(&job->counting->counts->stacks, stack, &frames));
        size_t count = path_items_shorten(frames.items, frames.count, job->limits);
        if (count == frames.count)
            continue;
        TRY_ALLOC(vec_push(found, stack) && vec_push(found, (uint32_t)count));
        for (size_t i = 0; i < count; i++)
            TRY_ALLOC(vec_push(found, frames.items[i]));
    }
    return NULL;
}

/* Replaces the ids of the stacks that have counts and are too long. */
static pk_error *shorten_stacks(const struct counting *counting, path_id *ids)
{
    const pk_gen_options *options = counting->options;
    size_t count = paths_count(&counting->counts->stacks);
    SCOPED(free_shortening)
    struct shortening job = {counting,
                             {setting_or(options->max_recursion, UINT32_MAX),
                              MIN(setting_or(options->max_context_depth, UINT32_MAX),
                                  setting_or(options->max_stack_depth, UINT32_MAX))},
                             .has_counts = NEW_ZEROED(bool, count),
                             .task_count = 1 + (count / STACKS_PER_TASK)};
    TRY_ALLOC(job.has_counts && (job.found = NEW_ZEROED(path_items, job.task_count)));
    const count_list *lists[] = {&counting->counts->by_stack.ranges,
                                 &counting->counts->by_stack.branches};
    for (size_t list = 0; list < COUNT_OF(lists); list++)
        for (size_t i = 0; i < lists[list]->count; i++)
            job.has_counts[lists[list]->items[i].owner] = true;
    TRY(parallel_ranges(counting->env, count, STACKS_PER_TASK, find_shorter, &job));
    for (const path_items *found = job.found; found < job.found + job.task_count; found++) {
        for (size_t at = 0; at < found->count;) {
            path_id *stack = &ids[found->items[at++]];
            *stack = EMPTY_PATH;
            for (uint32_t left = found->items[at++]; left; left--)
                TRY(paths_extend(&counting->counts->stacks, stack, found->items[at++]));
        }
    }
    return NULL;
}

pk_error *stacks_normalize(const struct counting *counting)
{
    size_t count = paths_count(&counting->counts->stacks);
    AUTO_FREE path_id *ids = NEW_ARRAY(path_id, count);
    TRY_ALLOC(ids);
    for (path_id i = 0; i < count; i++)
        ids[i] = i;
    if (counting->binary->has_probes)
        TRY(shorten_stacks(counting, ids));
    AUTO_FREE path_id *sorted = NEW_ARRAY(path_id, paths_count(&counting->counts->stacks));
    TRY_ALLOC(sorted);
    TRY(paths_sort(&counting->counts->stacks, sorted));
    for (size_t i = 0; i < count; i++)
        ids[i] = sorted[ids[i]];
    return counts_sort_and_sum_as(counting->env, &counting->counts->by_stack, ids);
}
