#include "ops/instr/new_names.h"

#include "model/name_map.h"

pk_error *new_names_build(const pk_env *env, struct new_names *renaming, const pk_name_map *map,
                          struct dictionary *dictionary)
{
    size_t count = map->new_names.count;
    AUTO_FREE uint64_t *keys = NEW_ARRAY(uint64_t, count);
    AUTO_FREE name_id *new_ids = NEW_ARRAY(name_id, count);
    AUTO_FREE name_id *old_ids = NEW_ARRAY(name_id, count);
    TRY_ALLOC(keys && new_ids && old_ids && u64_map_reserve(&renaming->keys, count));
    dictionary_find(dictionary, (struct name_batch){map->old_names.texts.items,
                                                    map->old_names.keys.items, old_ids, count});
    TRY(dictionary_intern(env, dictionary, map->new_names.items, count, NULL, keys, new_ids));

    size_t name_count = names_count(&dictionary->names);
    TRY_ALLOC((renaming->first_old = NEW_ARRAY(name_id, name_count)) &&
              (renaming->next_old = NEW_ARRAY(name_id, name_count)));
    /* Until the lists are linked, next_old holds each name's new one. */
    for (name_id name = 0; name < name_count; name++) {
        renaming->first_old[name] = NO_NAME;
        renaming->next_old[name] = name;
    }
    for (name_id i = 0; i < count; i++) {
        if (!map->new_names.items[i].size)
            continue;
        TRY_ALLOC(u64_map_insert(&renaming->keys, names_key(&map->old_names, i), keys[i]));
        if (old_ids[i] != NO_NAME)
            renaming->next_old[old_ids[i]] = new_ids[i];
    }
    for (name_id old = 0; old < name_count; old++) {
        name_id *first = &renaming->first_old[renaming->next_old[old]];
        renaming->next_old[old] = *first;
        *first = old;
    }
    return NULL;
}

void new_names_free(struct new_names *renaming)
{
    free(renaming->first_old);
    free(renaming->next_old);
    u64_map_free(&renaming->keys);
}

void rename_all_but_records(const struct new_names *renaming, pk_instr_profile *profile)
{
    if (!renaming->first_old)
        return;
    for (size_t t = 0; t < profile->traces.count; t++) {
        struct instr_trace trace = profile->traces.items[t];
        for (size_t i = 0; i < trace.count; i++)
            trace.keys[i] = new_key(renaming, trace.keys[i]);
    }
    const struct names *names = &profile->dictionary->names;
    for (size_t i = 0; i < profile->vtable_names.count; i++) {
        name_id *name = &profile->vtable_names.items[i];
        uint64_t key = new_key(renaming, names_key(names, *name));
        if (key != names_key(names, *name))
            *name = names_find_key(names, key);
    }
}
