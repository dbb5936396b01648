#include "model/sample/normalize.h"

#include "base/sort.h"

#include <stdatomic.h>

enum { RUNS_PER_TASK = 32 };

static pk_error *order_by_name(const sample_functions *functions, uint32_t *order)
{
    AUTO_FREE struct keyed *names = NEW_ARRAY(struct keyed, functions->count);
    TRY_ALLOC(names);
    for (size_t i = 0; i < functions->count; i++)
        names[i] = (struct keyed){functions->items[i].node.name, i};
    TRY_ALLOC(sort_keyed(names, functions->count));
    for (size_t i = 0; i < functions->count; i++)
        order[i] = (uint32_t)names[i].value;
    return NULL;
}

struct key_writing {
    const sample_functions *functions;
    sample_key_writer *write;
    const void *context;
    char *bytes;
    struct str *keys; /* at first, each size is where the key starts */
};

static pk_error *write_keys(void *context, size_t begin, size_t end, unsigned worker)
{
    const struct key_writing *job = context;
    for (size_t i = begin; i < end; i++) {
        char *start = job->bytes + job->keys[i].size;
        const char *stop = job->write(job->context, &job->functions->items[i], start);
        job->keys[i] = (struct str){start, (size_t)(stop - start)};
    }
    return NULL;
}

/* The text sort skips the long prefixes that contexts share. */
pk_error *sample_order_contexts(const pk_env *env, const sample_functions *contexts,
                                sample_key_writer *write, const void *context, uint32_t *order)
{
    AUTO_FREE struct str *keys = NEW_ARRAY(struct str, contexts->count);
    TRY_ALLOC(keys);
    size_t size = 0;
    for (size_t i = 0; i < contexts->count; i++) {
        order[i] = (uint32_t)i;
        keys[i].size = size;
        size += (size_t)contexts->items[i].frame_count * SAMPLE_FRAME_KEY_SIZE;
    }
    AUTO_FREE char *bytes = NEW_ARRAY(char, size);
    TRY_ALLOC(bytes);
    struct key_writing job = {contexts, write, context, bytes, keys};
    TRY(parallel_ranges(env, contexts->count, SAMPLE_LIGHT_GRAIN, write_keys, &job));
    return sort_by_text(env, order, contexts->count, keys);
}

/* Big-endian numbers sort as text. */
static char *put_frames(const void *unused, const struct sample_function *function, char *to)
{
    for (size_t i = 0; i < function->frame_count; i++) {
        store_u32(to, __builtin_bswap32(function->frames[i].name));
        to = put_u64(to + sizeof(name_id), __builtin_bswap64(function->frames[i].site));
    }
    return to;
}

struct summing {
    struct sample_function *items, *sorted;
    const uint32_t *order;
    bool *repeats;              /* whether each sorted function is the same as the one before */
    const uint32_t *run_starts; /* and the end of the last run */
    const sample_workers *workers;
};

static pk_error *gather(void *context, size_t begin, size_t end, unsigned worker)
{
    const struct summing *job = context;
    for (size_t i = begin; i < end; i++)
        job->sorted[i] = job->items[job->order[i]];
    for (size_t i = begin; i < end; i++)
        job->repeats[i] =
            i && !sample_function_compare(&job->items[job->order[i - 1]], &job->sorted[i]);
    return NULL;
}

static pk_error *sum_runs(void *context, size_t begin, size_t end, unsigned worker)
{
    const struct summing *job = context;
    struct sample_work *work = per_worker_at(job->workers, worker);
    for (size_t run = begin; run < end; run++) {
        const struct sample_function *first = &job->sorted[job->run_starts[run]];
        size_t count = job->run_starts[run + 1] - job->run_starts[run];
        struct sample_function *sum = &job->items[run];
        *sum = *first;
        sum->node = sample_nodes_sum(work, &first->node, count, sizeof *first);
        for (size_t i = 1; i < count; i++)
            sum->flags |= first[i].flags;
        TRY(sample_take_flags(work, &sum->flags));
    }
    return NULL;
}

static pk_error *sort_and_sum(const pk_env *env, sample_functions *functions,
                              const sample_workers *workers)
{
    size_t count = functions->count;
    TRY(sample_check_function_count(count));
    AUTO_FREE uint32_t *order = NEW_ARRAY(uint32_t, count + 1);
    TRY_ALLOC(order);
    TRY(functions->items[0].frame_count
            ? sample_order_contexts(env, functions, put_frames, NULL, order)
            : order_by_name(functions, order));
    AUTO_FREE struct sample_function *sorted = NEW_ARRAY(struct sample_function, count);
    AUTO_FREE bool *repeats = NEW_ARRAY(bool, count);
    TRY_ALLOC(sorted && repeats);
    uint32_t *run_starts = order; /* in its place, once it has served */
    struct summing job = {functions->items, sorted, order, repeats, run_starts, workers};
    TRY(parallel_ranges(env, count, SAMPLE_LIGHT_GRAIN, gather, &job));
    size_t runs = 0;
    for (uint32_t i = 0; i < count; i++) {
        run_starts[runs] = i;
        runs += !repeats[i];
    }
    run_starts[runs] = (uint32_t)count;
    functions->count = runs;
    return parallel_ranges(env, runs, runs < count ? RUNS_PER_TASK : SAMPLE_LIGHT_GRAIN, sum_runs,
                           &job);
}

struct order_check {
    const struct sample_function *items;
    atomic_bool disordered;
};

static pk_error *check_order(void *context, size_t begin, size_t end, unsigned worker)
{
    struct order_check *check = context;
    for (size_t i = MAX(begin, 1); i < end && !check->disordered; i++)
        if (sample_function_compare(&check->items[i - 1], &check->items[i]) >= 0)
            check->disordered = true;
    return NULL;
}

pk_error *sample_functions_check_sorted(const pk_env *env, const sample_functions *functions,
                                        bool *is_sorted)
{
    struct order_check check = {.items = functions->items};
    bool has_contexts = functions->count && functions->items[0].frame_count;
    TRY(parallel_ranges(threads_if(has_contexts, env), functions->count, SAMPLE_LIGHT_GRAIN,
                        check_order, &check));
    *is_sorted = !check.disordered;
    return NULL;
}

pk_error *sample_functions_sort_and_sum(const pk_env *env, sample_functions *functions,
                                        const sample_workers *workers)
{
    bool is_sorted;
    TRY(sample_functions_check_sorted(env, functions, &is_sorted));
    return is_sorted ? NULL : sort_and_sum(env, functions, workers);
}
