/*
 * Readers number names in any order, often by the schedule of threads. Normalizing sorts the names
 * by text, renumbers every tree to match, and sorts the trees and the functions again. From then on
 * comparing ids is comparing names, so writers need no text comparisons, and no output depends on
 * the threads. Two ids may turn out to be one name; whatever then repeats is added up.
 */
#include "model/sample/normalize.h"

#include "base/md5.h"
#include "base/u64_map.h"
#include "model/sample/usage.h"

enum { NAMES_PER_TASK = 1024 };

typedef VEC(uint32_t) indices;

/* Lists the names that exist in LLVM's order; equal ones end up side by side. */
static pk_error *sort_names(const pk_env *env, const pk_sample_profile *profile, indices *order)
{
    AUTO_FREE VEC(struct keyed) keys = {0};
    AUTO_FREE indices plain = {0};
    for (uint32_t i = 0; i < profile->name_count; i++) {
        uint64_t key;
        if (profile->flags & PK_SAMPLE_MD5 &&
            sample_text_is_key(profile->names[i], profile->flags, &key))
            TRY_ALLOC(vec_push(&keys, (struct keyed){key, i}));
        else if (profile->names[i].data)
            TRY_ALLOC(vec_push(&plain, i));
    }
    TRY_ALLOC(sort_keyed(keys.items, keys.count) && vec_reserve(order, keys.count + plain.count));
    TRY(sort_by_text(env, plain.items, plain.count, profile->names));
    for (size_t i = 0; i < keys.count; i++)
        order->items[order->count++] = (uint32_t)keys.items[i].value;
    for (size_t i = 0; i < plain.count; i++)
        order->items[order->count++] = plain.items[i];
    return NULL;
}

static pk_error *hash_names(void *context, size_t begin, size_t end, unsigned worker)
{
    pk_sample_profile *profile = context;
    bool any_plain = false;
    for (size_t i = begin; i < end && !any_plain; i++)
        any_plain = !sample_name_is_key(profile, (name_id)i);
    if (any_plain)
        md5_keys(profile->names + begin, end - begin, profile->keys + begin);
    for (size_t i = begin; i < end; i++) {
        uint64_t key;
        if (sample_text_is_key(profile->names[i], profile->flags, &key))
            profile->keys[i] = key;
    }
    return NULL;
}

static pk_error *compute_keys(const pk_env *env, pk_sample_profile *profile)
{
    free(profile->keys);
    TRY_ALLOC(profile->keys = NEW_ARRAY(uint64_t, profile->name_count));
    return parallel_ranges(env, profile->name_count, NAMES_PER_TASK, hash_names, profile);
}

struct renumbering {
    pk_sample_profile *profile;
    const name_id *new_names;
};

static pk_error *renumber_functions(void *context, size_t begin, size_t end, unsigned worker)
{
    const struct renumbering *job = context;
    struct sample_work *work = sample_work_of(job->profile, worker);
    for (size_t i = begin; i < end; i++) {
        struct sample_function *function = &job->profile->functions.items[i];
        for (size_t j = 0; j < function->frame_count; j++)
            function->frames[j].name = job->new_names[function->frames[j].name];
        sample_node_tidy(work, &function->node, job->new_names);
        TRY(sample_take_flags(work, &function->flags));
    }
    return NULL;
}

pk_error *sample_renumber(const pk_env *env, pk_sample_profile *profile, const name_id *new_names)
{
    struct renumbering job = {profile, new_names};
    return parallel_ranges(env, profile->functions.count, SAMPLE_GRAIN, renumber_functions, &job);
}

static pk_error *order_names(const pk_env *env, pk_sample_profile *profile)
{
    AUTO_FREE indices order = {0};
    TRY(sort_names(env, profile, &order));
    AUTO_FREE name_id *new_names = NEW_ARRAY(name_id, profile->name_count);
    TRY_ALLOC(new_names);
    struct str *names = NEW_ARRAY(struct str, order.count);
    TRY_ALLOC(names);
    size_t count = 0;
    for (size_t i = 0; i < order.count; i++) {
        struct str text = profile->names[order.items[i]];
        if (!count || !str_equal(names[count - 1], text))
            names[count++] = text;
        new_names[order.items[i]] = (name_id)count - 1;
    }
    free(profile->names);
    profile->names = names;
    profile->name_count = count;
    TRY(compute_keys(env, profile));
    return sample_renumber(env, profile, new_names);
}

static bool has_keys_and_plain_names(const pk_sample_profile *profile)
{
    size_t keys = 0;
    for (name_id name = 0; name < profile->name_count; name++)
        keys += sample_name_is_key(profile, name);
    return keys && keys < profile->name_count;
}

/*
 * Gives each MD5-only name the text of its alias. A name that nothing uses is no alias, since it
 * may come from a skipped input, and neither is one of two with the same key.
 */
static pk_error *join_aliases(const pk_env *env, pk_sample_profile *profile)
{
    SCOPED(sample_usage_free) struct sample_usage usage = {.with_vtables = true};
    TRY(sample_find_usage(env, &profile->functions, profile->name_count, &usage));
    SCOPED(u64_map_free) struct u64_map aliases = {0};
    for (name_id name = 0; name < profile->name_count; name++) {
        if (!usage.names[name]) {
            profile->names[name] = (struct str){0};
        } else if (!sample_name_is_key(profile, name)) {
            uint64_t *alias = u64_map_insert(&aliases, profile->keys[name], name);
            TRY_ALLOC(alias);
            *alias = *alias == name ? name : NO_NAME;
        }
    }
    for (name_id name = 0; name < profile->name_count; name++) {
        const uint64_t *alias = u64_map_find(&aliases, profile->keys[name]);
        if (alias && *alias != NO_NAME)
            profile->names[name] = profile->names[*alias];
    }
    return order_names(env, profile);
}

static pk_error *normalize_named(const pk_env *env, pk_sample_profile *profile)
{
    if (has_keys_and_plain_names(profile))
        TRY(join_aliases(env, profile));
    return sample_functions_sort_and_sum(env, &profile->functions, &profile->workers);
}

pk_error *sample_normalize(const pk_env *env, pk_sample_profile *profile)
{
    TRY(order_names(env, profile));
    return normalize_named(env, profile);
}

struct order_check {
    const pk_sample_profile *profile;
    atomic_bool disordered;
};

static pk_error *check_order(void *context, size_t begin, size_t end, unsigned worker)
{
    struct order_check *check = context;
    const struct str *names = check->profile->names;
    for (size_t i = MAX(begin, 1); i < end && !check->disordered; i++)
        if (sample_name_compare(names[i - 1], names[i], check->profile->flags) >= 0)
            check->disordered = true;
    return NULL;
}

pk_error *sample_normalize_tidy(const pk_env *env, pk_sample_profile *profile)
{
    struct order_check check = {.profile = profile};
    TRY(parallel_ranges(env, profile->name_count, (size_t)4 * NAMES_PER_TASK, check_order, &check));
    TRY(check.disordered ? order_names(env, profile) : compute_keys(env, profile));
    return normalize_named(env, profile);
}

pk_error *sample_normalize_with_pool(const pk_env *env, pk_sample_profile *profile,
                                     struct name_pool *pool)
{
    TRY(name_pool_take(pool, &profile->texts, &profile->names, &profile->name_count));
    return sample_normalize(env, profile);
}

pk_error *sample_sort_symbols(const pk_env *env, pk_sample_profile *profile)
{
    struct str *symbols = profile->symbols.items;
    size_t count = profile->symbols.count;
    size_t rising = 1;
    while (rising < count && str_compare(symbols[rising - 1], symbols[rising]) < 0)
        rising++;
    if (rising >= count)
        return NULL;
    if (count >= NO_INDEX)
        return error_new(PK_LIMIT, "there are more symbols than the limit of four billion");
    AUTO_FREE uint32_t *order = NEW_ARRAY(uint32_t, count);
    AUTO_FREE struct str *unsorted = NEW_ARRAY(struct str, count);
    TRY_ALLOC(order && unsorted);
    for (uint32_t i = 0; i < count; i++) {
        order[i] = i;
        unsorted[i] = symbols[i];
    }
    TRY(sort_by_text(env, order, count, unsorted));
    size_t kept = 0;
    for (size_t i = 0; i < count; i++)
        if (!kept || !str_equal(symbols[kept - 1], unsorted[order[i]]))
            symbols[kept++] = unsorted[order[i]];
    profile->symbols.count = kept;
    return NULL;
}

pk_error *sample_rename(const pk_env *env, pk_sample_profile *profile, sample_renamer *rename,
                        void *context)
{
    profile->has_stored_summary = false;
    for (size_t i = 0; i < profile->name_count; i++) {
        struct str text = profile->names[i];
        TRY(rename(context, &text, profile->keys[i]));
        if (str_equal(text, profile->names[i]))
            continue;
        TRY_ALLOC(text.data = arena_copy(&profile->texts, text.data, text.size));
        TRY(sample_origins_add(
            &profile->origins, text,
            sample_origin_of(&profile->origins, profile->names[i], profile->keys[i])));
        profile->names[i] = text;
    }
    return sample_normalize(env, profile);
}

static pk_error *drop_file_suffix(void *context, struct str *text, uint64_t key)
{
    const struct sample_origins *origins = context;
    struct str plain = sample_unqualified(origins, *text, key);
    if (!sample_file_compare(sample_origin_of(origins, *text, key).file,
                             sample_origin_of(origins, plain, md5_key(plain)).file))
        *text = plain;
    return NULL;
}

pk_error *sample_join_namesakes(const pk_env *env, pk_sample_profile *profile)
{
    return profile->origins.has_files
               ? sample_rename(env, profile, drop_file_suffix, &profile->origins)
               : NULL;
}
