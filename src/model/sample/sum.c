#include "model/sample/sum.h"

enum { CHAINS_PER_TASK = 32, MAX_LOPSIDED_ZIPS = 8 };

pk_error *sample_sum_adopt(struct sample_sum *sum, sample_functions *functions,
                           const sample_workers *workers, uint32_t input)
{
    TRY_ALLOC(vec_reserve(&sum->entries, functions->count));
    while (sum->entries.count < functions->count)
        sum->entries.items[sum->entries.count++] =
            (struct sum_entry){.first_input = input, .first_addend = NO_INDEX};
    vec_free(&sum->profile->functions);
    sum->profile->functions = *functions;
    *functions = (sample_functions){0};
    for (unsigned i = 0; i < workers->count; i++)
        arena_adopt(&sample_work_of(sum->profile, i)->arena, &per_worker_at(workers, i)->arena);
    return NULL;
}

static bool find_place(const struct sample_sum *sum, struct sample_addend *addend)
{
    const struct sample_function *functions = sum->profile->functions.items;
    return HASH_FIND(&sum->index, addend->hash, addend->place,
                     !sample_function_compare(&functions[addend->place], addend->function));
}

/* A new function starts without samples, but with the attributes of its first addend. */
static pk_error *make_place(struct sample_sum *sum, struct sample_addend *addend)
{
    const struct sample_function *key = addend->function;
    struct sample_function added = {
        .node = {.name = key->node.name, .attributes = key->node.attributes},
        .frame_count = key->frame_count,
    };
    if (key->frame_count)
        TRY_ALLOC(added.frames = arena_copy(&sample_work_of(sum->profile, 0)->arena, key->frames,
                                            key->frame_count * sizeof *key->frames));
    struct sum_entry entry = {.first_input = addend->input, .first_addend = NO_INDEX};
    addend->place = (uint32_t)sum->entries.count;
    TRY_ALLOC(hash_index_reserve(&sum->index, 1) && vec_push(&sum->entries, entry) &&
              vec_push(&sum->profile->functions, added));
    hash_index_add(&sum->index, addend->hash, addend->place);
    return NULL;
}

/* sample_node_add() for a node in the hash tables. */
static pk_error *add_hashed(struct sample_builder *tables, pk_sample_handle to,
                            const pk_sample_node *from, uint64_t weight)
{
    if (!sample_add_totals(tables->work, sample_builder_node(tables, to), from, weight))
        return NULL;
    for (size_t i = 0; i < from->record_count; i++) {
        uint64_t *count;
        TRY(sample_builder_count(tables, to, from->records[i], &count));
        sample_count_add(tables->work, count, from->records[i].count, weight);
    }
    for (size_t i = 0; i < from->inlinee_count; i++) {
        const pk_sample_node *inlinee = &from->inlinees[i];
        size_t known = tables->nodes.count;
        pk_sample_handle handle;
        TRY(sample_builder_inlinee(tables, to, inlinee->site, inlinee->name, &handle));
        if (handle == known)
            sample_builder_node(tables, handle)->attributes = inlinee->attributes;
        TRY(add_hashed(tables, handle, inlinee, weight));
    }
    return NULL;
}

static pk_error *start_hashing(struct sample_work *work, struct sum_entry *entry,
                               const pk_sample_node *node)
{
    pk_sample_handle root;
    TRY_ALLOC(entry->hashed = NEW_ZEROED(struct sample_builder, 1));
    entry->hashed->work = work;
    TRY(sample_builder_function(entry->hashed, node->name, NULL, 0, &root));
    sample_builder_node(entry->hashed, root)->attributes = node->attributes;
    return add_hashed(entry->hashed, root, node, 1);
}

static pk_error *add_function(struct sample_work *work, struct sum_entry *entry,
                              pk_sample_node *node, const struct sample_addend *addend)
{
    if (!entry->hashed && entry->lopsided_zips >= MAX_LOPSIDED_ZIPS)
        TRY(start_hashing(work, entry, node));
    if (entry->hashed) {
        entry->hashed->work = work;
        TRY(add_hashed(entry->hashed, 0, &addend->function->node, addend->weight));
        node->checksum = sample_builder_node(entry->hashed, 0)->checksum;
    } else {
        work->excess_steps = 0;
        sample_node_add(work, node, &addend->function->node, addend->weight);
        entry->lopsided_zips += work->excess_steps > SAMPLE_STEPS_PER_LOOKUP;
    }
    return sample_take_flags(work, &addend->function->flags);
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
        find_place(job->sum, &job->addends[i]);
    return NULL;
}

static pk_error *add_chains(void *context, size_t begin, size_t end, unsigned worker)
{
    const struct adding *job = context;
    pk_sample_profile *profile = job->sum->profile;
    for (size_t chain = begin; chain < end; chain++) {
        uint32_t place = job->places[chain];
        struct sum_entry *entry = &job->sum->entries.items[place];
        for (uint32_t i = entry->first_addend; i != NO_INDEX; i = job->addends[i].next)
            TRY(add_function(sample_work_of(profile, worker), entry,
                             &profile->functions.items[place].node, &job->addends[i]));
        entry->first_addend = NO_INDEX;
    }
    return NULL;
}

pk_error *sample_sum_add(const pk_env *env, struct sample_sum *sum, struct sample_addend *addends,
                         size_t count)
{
    if (!count)
        return NULL;
    TRY(sample_check_function_count(sum->entries.count + count));
    TRY_ALLOC(hash_index_reserve(&sum->index, sum->entries.count - sum->index.count));
    for (uint32_t i = (uint32_t)sum->index.count; i < sum->entries.count; i++)
        hash_index_add(&sum->index, sample_function_hash(&sum->profile->functions.items[i]), i);
    struct adding job = {.sum = sum, .addends = addends};
    TRY(parallel_ranges(env, count, SAMPLE_LIGHT_GRAIN, find_places, &job));
    for (size_t i = 0; i < count; i++)
        if (addends[i].place == NO_INDEX && !find_place(sum, &addends[i]))
            TRY(make_place(sum, &addends[i]));
    AUTO_FREE VEC(uint32_t) places = {0};
    for (size_t i = count; i--;) {
        uint32_t *first = &sum->entries.items[addends[i].place].first_addend;
        if (*first == NO_INDEX)
            TRY_ALLOC(vec_push(&places, addends[i].place));
        addends[i].next = *first;
        *first = (uint32_t)i;
    }
    job.places = places.items;
    return parallel_ranges(env, places.count, CHAINS_PER_TASK, add_chains, &job);
}

static void stop_hashing(struct sum_entry *entry)
{
    if (!entry->hashed)
        return;
    sample_builder_free(entry->hashed);
    free(entry->hashed);
    entry->hashed = NULL;
}

static pk_error *flush_function(void *context, size_t index, unsigned worker)
{
    const struct adding *job = context;
    pk_sample_profile *profile = job->sum->profile;
    struct sum_entry *entry = &job->sum->entries.items[job->places[index]];
    AUTO_FREE sample_functions built = {0};
    entry->hashed->work = sample_work_of(profile, worker);
    TRY(sample_builder_take(entry->hashed, &built));
    profile->functions.items[job->places[index]].node = built.items->node;
    stop_hashing(entry);
    return NULL;
}

pk_error *sample_sum_flush(const pk_env *env, struct sample_sum *sum)
{
    AUTO_FREE VEC(uint32_t) places = {0};
    for (uint32_t i = 0; i < sum->entries.count; i++)
        if (sum->entries.items[i].hashed)
            TRY_ALLOC(vec_push(&places, i));
    return parallel_for(env, places.count, flush_function,
                        &(struct adding){.sum = sum, .places = places.items});
}

void sample_sum_free(struct sample_sum *sum)
{
    for (size_t i = 0; i < sum->entries.count; i++)
        stop_hashing(&sum->entries.items[i]);
    vec_free(&sum->entries);
    hash_index_free(&sum->index);
}
