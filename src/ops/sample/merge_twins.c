#include "ops/sample/merge_twins.h"

#include "base/md5.h"

struct joining {
    struct twins *twins;
    uint32_t flags;
    struct sample_work *work;
};

/* Two plain names with one key stay two. */
static pk_error *choose_stand_in(const struct joining *job, name_id *name)
{
    struct twins *twins = job->twins;
    struct str text = name_pool_text(twins->pool, *name);
    uint64_t key;
    bool is_key = sample_text_is_key(text, job->flags, &key);
    const uint64_t *first = u64_map_insert(&twins->by_key, is_key ? key : md5_key(text), *name);
    TRY_ALLOC(first);
    if (!is_key) {
        if (!sample_text_is_key(name_pool_text(twins->pool, (name_id)*first), job->flags, &key) ||
            u64_map_find(&twins->plain_for, *first))
            return NULL;
        TRY_ALLOC(u64_map_insert(&twins->plain_for, *first, *name));
    }
    *name = (name_id)*first;
    return NULL;
}

static pk_error *replace_name(const struct joining *job, name_id *name)
{
    uint64_t *stand_in = u64_map_insert(&job->twins->stand_ins, *name, NO_NAME);
    TRY_ALLOC(stand_in);
    if (*stand_in == NO_NAME) {
        TRY(choose_stand_in(job, name));
        *stand_in = *name;
    }
    *name = (name_id)*stand_in;
    return NULL;
}

/* Call targets have no checksums, and can wait. */
static pk_error *rename_tree(const struct joining *job, pk_sample_node *node)
{
    TRY(replace_name(job, &node->name));
    for (size_t i = 0; i < node->inlinee_count; i++)
        TRY(rename_tree(job, &node->inlinees[i]));
    sample_node_tidy_top(job->work, node);
    return NULL;
}

static pk_error *rename_function(const struct joining *job, struct sample_function *function)
{
    for (size_t i = 0; i < function->frame_count; i++)
        TRY(replace_name(job, &function->frames[i].name));
    TRY(rename_tree(job, &function->node));
    return sample_take_marks(job->work, &function->marks);
}

static void meet(struct twins *twins, const struct sample_function *function, uint32_t flags)
{
    uint64_t key;
    bool is_key = sample_text_is_key(name_pool_text(twins->pool, function->node.name), flags, &key);
    *(is_key ? &twins->met_keys : &twins->met_plain) = true;
}

pk_error *twins_join(struct twins *twins, struct sample_sum *sum,
                     const struct sample_addend *addends, size_t count, struct sample_work *work)
{
    pk_sample_profile *profile = sum->profile;
    bool was_mixed = twins->met_keys && twins->met_plain;
    if (profile->functions.count)
        meet(twins, profile->functions.items, profile->flags);
    for (size_t i = 0; i < count; i++)
        meet(twins, addends[i].function, profile->flags);
    if (!twins->met_keys || !twins->met_plain)
        return NULL;
    struct joining job = {twins, profile->flags, profile->work};
    for (size_t i = 0; !was_mixed && i < profile->functions.count; i++)
        TRY(rename_function(&job, &profile->functions.items[i]));
    if (!was_mixed)
        hash_index_clear(&sum->index);
    job.work = work;
    for (size_t i = 0; i < count; i++)
        TRY(rename_function(&job, addends[i].function));
    return NULL;
}

void twins_spell_out(const struct twins *twins, struct str *names)
{
    for (size_t i = 0; i < twins->plain_for.entries.count; i++) {
        struct keyed pair = twins->plain_for.entries.items[i];
        names[pair.key] = names[pair.value];
    }
}

void twins_free(struct twins *twins)
{
    u64_map_free(&twins->stand_ins);
    u64_map_free(&twins->by_key);
    u64_map_free(&twins->plain_for);
}
