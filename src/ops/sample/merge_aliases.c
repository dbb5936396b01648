#include "ops/sample/merge_aliases.h"

#include "base/md5.h"

struct joining {
    struct aliases *aliases;
    uint32_t flags;
    struct sample_work *work;
};

/* Two plain names with one key stay two. */
static pk_error *choose_stand_in(const struct joining *job, name_id *name)
{
    struct aliases *aliases = job->aliases;
    struct str text = name_pool_text(aliases->pool, *name);
    uint64_t key;
    bool is_key = sample_text_is_key(text, job->flags, &key);
    const uint64_t *first = u64_map_insert(&aliases->by_key, is_key ? key : md5_key(text), *name);
    TRY_ALLOC(first);
    if (!is_key) {
        if (!sample_text_is_key(name_pool_text(aliases->pool, (name_id)*first), job->flags, &key) ||
            u64_map_find(&aliases->plain_for, *first))
            return NULL;
        TRY_ALLOC(u64_map_insert(&aliases->plain_for, *first, *name));
    }
    *name = (name_id)*first;
    return NULL;
}

static pk_error *replace_name(const struct joining *job, name_id *name)
{
    uint64_t *stand_in = u64_map_insert(&job->aliases->stand_ins, *name, NO_NAME);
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
    return sample_take_flags(job->work, &function->flags);
}

static void meet(struct aliases *aliases, const struct sample_function *function, uint32_t flags)
{
    uint64_t key;
    bool is_key =
        sample_text_is_key(name_pool_text(aliases->pool, function->node.name), flags, &key);
    *(is_key ? &aliases->met_keys : &aliases->met_plain) = true;
}

pk_error *aliases_join(struct aliases *aliases, struct sample_sum *sum,
                       const struct sample_addend *addends, size_t count, struct sample_work *work)
{
    pk_sample_profile *profile = sum->profile;
    bool was_mixed = aliases->met_keys && aliases->met_plain;
    if (profile->functions.count)
        meet(aliases, profile->functions.items, profile->flags);
    for (size_t i = 0; i < count; i++)
        meet(aliases, addends[i].function, profile->flags);
    if (!aliases->met_keys || !aliases->met_plain)
        return NULL;
    struct joining job = {aliases, profile->flags, sample_work_of(profile, 0)};
    if (!was_mixed) {
        TRY(sample_sum_flush(&ONE_THREAD, sum));
        for (size_t i = 0; i < profile->functions.count; i++)
            TRY(rename_function(&job, &profile->functions.items[i]));
        hash_index_clear(&sum->index);
    }
    job.work = work;
    for (size_t i = 0; i < count; i++)
        TRY(rename_function(&job, addends[i].function));
    return NULL;
}

void aliases_spell_out(const struct aliases *aliases, struct str *names)
{
    for (size_t i = 0; i < aliases->plain_for.entries.count; i++) {
        struct keyed pair = aliases->plain_for.entries.items[i];
        names[pair.key] = names[pair.value];
    }
}

void aliases_free(struct aliases *aliases)
{
    u64_map_free(&aliases->stand_ins);
    u64_map_free(&aliases->by_key);
    u64_map_free(&aliases->plain_for);
}
