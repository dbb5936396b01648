#include "model/sample/sum.h"

enum { SLACK_BEFORE_COMPACTING = 64 << 20, CHAINS_PER_TASK = 32 };

static size_t arena_bytes(const pk_sample_profile *profile)
{
    size_t bytes = 0;
    for (size_t i = 0; i < MAX_WORKERS; i++)
        bytes += profile->work[i].arena.reserved;
    return bytes;
}

static void plan_compacting(struct sample_sum *sum)
{
    sum->compact_at = (2 * arena_bytes(sum->profile)) + SLACK_BEFORE_COMPACTING;
}

pk_error *sample_sum_adopt(struct sample_sum *sum, sample_functions *functions,
                           struct sample_work *work, uint32_t input)
{
    TRY_ALLOC(vec_reserve(&sum->first_inputs, functions->count));
    while (sum->first_inputs.count < functions->count)
        sum->first_inputs.items[sum->first_inputs.count++] = input;
    vec_free(&sum->profile->functions);
    sum->profile->functions = *functions;
    *functions = (sample_functions){0};
    for (size_t i = 0; i < MAX_WORKERS; i++)
        arena_adopt(&sum->profile->work[i].arena, &work[i].arena);
    plan_compacting(sum);
    return NULL;
}

static pk_error *copy_frames(struct sample_work *work, struct sample_function *function)
{
    if (function->frame_count)
        TRY_ALLOC(function->frames = arena_copy(&work->arena, function->frames,
                                                function->frame_count * sizeof *function->frames));
    return NULL;
}

/* Sets the addend's place, or NO_INDEX. Gives the probe as it ended. */
static struct hash_probe search(const struct sample_sum *sum, struct sample_addend *addend)
{
    const struct sample_function *functions = sum->profile->functions.items;
    struct hash_probe probe = hash_index_probe(&sum->index, addend->hash);
    do
        addend->place = hash_probe_next(&probe);
    while (addend->place != NO_INDEX &&
           sample_function_compare(&functions[addend->place], addend->function));
    return probe;
}

/* A new function starts without samples, but with the attributes of its first addend. */
static pk_error *find_or_make_place(struct sample_sum *sum, struct sample_addend *addend)
{
    sample_functions *functions = &sum->profile->functions;
    const struct sample_function *key = addend->function;
    TRY_ALLOC(hash_index_reserve(&sum->index, 1));
    struct hash_probe probe = search(sum, addend);
    if (addend->place != NO_INDEX)
        return NULL;

    struct sample_function added = {
        .node = {.name = key->node.name, .attributes = key->node.attributes},
        .frames = key->frames,
        .frame_count = key->frame_count,
    };
    addend->place = (uint32_t)functions->count;
    TRY(copy_frames(sum->profile->work, &added));
    TRY_ALLOC(vec_push(&sum->first_inputs, addend->input) && vec_push(functions, added));
    hash_index_insert(&sum->index, &probe, addend->place);
    return NULL;
}

struct adding {
    struct sample_sum *sum;
    struct sample_addend *addends;
    const uint32_t *places; /* that have addends */
};

static pk_error *find_places(void *context, size_t begin, size_t end, unsigned worker)
{
    const struct adding *job = context;
    for (size_t i = begin; i < end; i++)
        job->addends[i].hash = sample_function_hash(job->addends[i].function);
    for (size_t i = begin; i < end; i++)
        search(job->sum, &job->addends[i]);
    return NULL;
}

static pk_error *add_chains(void *context, size_t begin, size_t end, unsigned worker)
{
    const struct adding *job = context;
    struct sample_work *work = &job->sum->profile->work[worker];
    for (size_t chain = begin; chain < end; chain++) {
        uint32_t place = job->places[chain];
        pk_sample_node *node = &job->sum->profile->functions.items[place].node;
        uint32_t first = job->sum->first_addends.items[place];
        job->sum->first_addends.items[place] = NO_INDEX;
        for (uint32_t i = first; i != NO_INDEX; i = job->addends[i].next) {

            struct sample_function *function = job->addends[i].function;
            sample_node_add(work, node, &function->node, job->addends[i].weight);
            TRY(sample_take_flags(work, &function->flags));
        }
    }
    return NULL;
}

static pk_error *copy_functions(void *context, size_t begin, size_t end, unsigned worker)
{
    pk_sample_profile *profile = context;
    for (size_t i = begin; i < end; i++) {
        struct sample_function *function = &profile->functions.items[i];
        function->node = sample_node_copy(&profile->work[worker], &function->node, 1);
        TRY(sample_take_flags(&profile->work[worker], &function->flags));
        TRY(copy_frames(&profile->work[worker], function));
    }
    return NULL;
}

/* An array that grows leaves its old copy behind in the arena. */
static pk_error *compact(const pk_env *env, struct sample_sum *sum)
{
    SCOPED(arena_free) struct arena old = {0};
    for (size_t i = 0; i < MAX_WORKERS; i++)
        arena_adopt(&old, &sum->profile->work[i].arena);
    TRY(parallel_ranges(env, sum->profile->functions.count, SAMPLE_GRAIN, copy_functions,
                        sum->profile));
    plan_compacting(sum);
    return NULL;
}

struct hashing {
    const struct sample_function *functions;
    uint32_t *hashes;
};

static pk_error *hash_functions(void *context, size_t begin, size_t end, unsigned worker)
{
    const struct hashing *job = context;
    for (size_t i = begin; i < end; i++)
        job->hashes[i] = sample_function_hash(&job->functions[i]);
    return NULL;
}

static pk_error *update_index(const pk_env *env, struct sample_sum *sum)
{
    size_t first = sum->index.count;
    size_t count = sum->profile->functions.count - first;
    if (!count)
        return NULL;
    AUTO_FREE uint32_t *hashes = NEW_ARRAY(uint32_t, count);
    TRY_ALLOC(hashes && hash_index_reserve(&sum->index, count));
    struct hashing job = {sum->profile->functions.items + first, hashes};
    TRY(parallel_ranges(env, count, SAMPLE_LIGHT_GRAIN, hash_functions, &job));
    for (size_t i = 0; i < count; i++)
        hash_index_add(&sum->index, hashes[i], (uint32_t)(first + i));
    return NULL;
}

pk_error *sample_sum_add(const pk_env *env, struct sample_sum *sum, struct sample_addend *addends,
                         size_t count)
{
    if (!count)
        return NULL;
    if (arena_bytes(sum->profile) > MAX(sum->compact_at, SLACK_BEFORE_COMPACTING))
        TRY(compact(env, sum));
    const sample_functions *functions = &sum->profile->functions;
    TRY(sample_check_function_count(functions->count + count));
    TRY(update_index(env, sum));
    struct adding job = {.sum = sum, .addends = addends};
    TRY(parallel_ranges(env, count, SAMPLE_LIGHT_GRAIN, find_places, &job));
    for (size_t i = 0; i < count; i++)
        if (addends[i].place == NO_INDEX)
            TRY(find_or_make_place(sum, &addends[i]));
    while (sum->first_addends.count < functions->count)
        TRY_ALLOC(vec_push(&sum->first_addends, NO_INDEX));
    AUTO_FREE VEC(uint32_t) places = {0};
    for (size_t i = count; i--;) {
        uint32_t *first = &sum->first_addends.items[addends[i].place];
        if (*first == NO_INDEX)
            TRY_ALLOC(vec_push(&places, addends[i].place));
        addends[i].next = *first;
        *first = (uint32_t)i;
    }
    job.places = places.items;
    return parallel_ranges(env, places.count, CHAINS_PER_TASK, add_chains, &job);
}

void sample_sum_free(struct sample_sum *sum)
{
    vec_free(&sum->first_inputs);
    vec_free(&sum->first_addends);
    hash_index_free(&sum->index);
}
