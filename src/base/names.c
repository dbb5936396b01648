#include "base/names.h"

pk_error *name_check_size(struct str text)
{
    if (LIKELY(text.size <= MAX_NAME_SIZE))
        return NULL;
    return error_new(PK_LIMIT, "a name of %zu bytes is over the limit of %d", text.size,
                     MAX_NAME_SIZE);
}

bool names_reserve(struct names *names, size_t extra)
{
    return vec_reserve(&names->texts, extra) && vec_reserve(&names->keys, extra) &&
           hash_index_reserve(&names->index, extra);
}

pk_error *names_intern(struct names *names, struct str text, uint64_t key, struct arena *copy_to,
                       name_id *name)
{
    TRY_ALLOC(names_reserve(names, 1));
    struct hash_probe probe = hash_index_probe(&names->index, key);
    if (HASH_SEARCH(&probe, *name, str_equal(names_text(names, *name), text)))
        return NULL;
    TRY(name_check_size(text));
    if (copy_to)
        TRY_ALLOC(text.data = arena_string(copy_to, text.data, text.size));
    *name = (name_id)names_count(names);
    names->texts.items[names->texts.count++] = text;
    names->keys.items[names->keys.count++] = key;
    hash_index_insert(&names->index, &probe, *name);
    return NULL;
}

name_id names_find(const struct names *names, struct str text, uint64_t key)
{
    name_id name;
    return HASH_FIND(&names->index, key, name, str_equal(names_text(names, name), text)) ? name
                                                                                         : NO_NAME;
}

name_id names_find_key(const struct names *names, uint64_t key)
{
    struct hash_probe probe = hash_index_probe(&names->index, key);
    name_id first = NO_NAME;
    for (name_id name; (name = hash_probe_next(&probe)) != NO_NAME;)
        if (names_key(names, name) == key &&
            (first == NO_NAME ||
             str_compare(names_text(names, name), names_text(names, first)) < 0))
            first = name;
    return first;
}

void names_free(struct names *names)
{
    vec_free(&names->texts);
    vec_free(&names->keys);
    hash_index_free(&names->index);
}
