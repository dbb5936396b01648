#include "model/sample/settle.h"

#include "base/sort.h"

enum { FRAME_KEY_SIZE = sizeof(name_id) + sizeof(sample_loc), RUNS_PER_TASK = 32 };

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

/* Big-endian frames sort as text, and the text sort skips the long prefixes that contexts share. */
static pk_error *order_by_context(const pk_env *env, const sample_functions *functions,
                                  uint32_t *order)
{
    size_t frames = 0;
    for (size_t i = 0; i < functions->count; i++)
        frames += functions->items[i].frame_count;
    AUTO_FREE char *bytes = mem_alloc(frames, FRAME_KEY_SIZE);
    AUTO_FREE struct str *keys = NEW_ARRAY(struct str, functions->count);
    TRY_ALLOC(bytes && keys);
    char *to = bytes;
    for (size_t i = 0; i < functions->count; i++) {
        const struct sample_function *function = &functions->items[i];
        order[i] = (uint32_t)i;
        keys[i] = (struct str){to, (size_t)function->frame_count * FRAME_KEY_SIZE};
        for (size_t j = 0; j < function->frame_count; j++) {
            store_u32(to, __builtin_bswap32(function->frames[j].name));
            to = put_u64(to + sizeof(name_id), __builtin_bswap64(function->frames[j].site));
        }
    }
    return sort_by_text(env, order, functions->count, keys);
}

static pk_error *sort_functions(const pk_env *env, sample_functions *functions)
{
    size_t count = functions->count;
    TRY(sample_check_function_count(count));
    AUTO_FREE uint32_t *order = NEW_ARRAY(uint32_t, count);
    TRY_ALLOC(order);
    TRY(functions->items[0].frame_count ? order_by_context(env, functions, order)
                                        : order_by_name(functions, order));
    struct sample_function *sorted = NEW_ARRAY(struct sample_function, count);
    TRY_ALLOC(sorted);
    for (size_t i = 0; i < count; i++)
        sorted[i] = functions->items[order[i]];
    free(functions->items);
    *functions = (sample_functions){sorted, count, count};
    return NULL;
}

struct repeats {
    struct sample_function *functions;
    struct sample_work *work;
    VEC(struct keyed) runs; /* first function, and how many */
};

static pk_error *sum_runs(void *context, size_t begin, size_t end, unsigned worker)
{
    const struct repeats *repeats = context;
    struct sample_work *work = &repeats->work[worker];
    for (size_t i = begin; i < end; i++) {
        struct sample_function *first = &repeats->functions[repeats->runs.items[i].key];
        size_t count = repeats->runs.items[i].value;
        first->node = sample_nodes_sum(work, &first->node, count, sizeof *first);
        for (size_t j = 1; j < count; j++)
            first->marks |= first[j].marks;
        TRY(sample_take_marks(work, &first->marks));
    }
    return NULL;
}

static pk_error *sum_repeats(const pk_env *env, sample_functions *functions,
                             struct repeats *repeats)
{
    struct sample_function *items = functions->items;
    for (size_t start = 0, end; start < functions->count; start = end) {
        for (end = start + 1;
             end < functions->count && !sample_function_compare(&items[start], &items[end]);)
            end++;
        if (end - start > 1)
            TRY_ALLOC(vec_push(&repeats->runs, (struct keyed){start, end - start}));
    }
    if (!repeats->runs.count)
        return NULL;
    TRY(parallel_ranges(env, repeats->runs.count, RUNS_PER_TASK, sum_runs, repeats));
    size_t kept = 0;
    for (size_t i = 0, run = 0; i < functions->count;) {
        items[kept++] = items[i];
        bool repeated = run < repeats->runs.count && repeats->runs.items[run].key == i;
        i += repeated ? repeats->runs.items[run++].value : 1;
    }
    functions->count = kept;
    return NULL;
}

bool sample_functions_are_settled(const sample_functions *functions)
{
    for (size_t i = 1; i < functions->count; i++)
        if (sample_function_compare(&functions->items[i - 1], &functions->items[i]) >= 0)
            return false;
    return true;
}

pk_error *sample_functions_settle(const pk_env *env, sample_functions *functions,
                                  struct sample_work *work)
{
    if (sample_functions_are_settled(functions))
        return NULL;
    TRY(sort_functions(env, functions));
    struct repeats repeats = {.functions = functions->items, .work = work};
    pk_error *error = sum_repeats(env, functions, &repeats);
    vec_free(&repeats.runs);
    return error;
}
