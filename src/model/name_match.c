#include "model/name_match.h"

#include "base/parallel.h"

enum { NAMES_PER_TASK = 8192 };

struct matching {
    struct name_list from, to;
    struct hash_index index;
    name_id *matches;
};

static bool spells_key(struct str text, uint64_t key)
{
    uint64_t number;
    return str_to_u64(text, &number) && number == key;
}

static name_id find(const struct matching *matching, struct str text, uint64_t key)
{
    struct hash_probe probe = hash_index_probe(&matching->index, key);
    for (name_id i; (i = hash_probe_next(&probe)) != NO_INDEX;) {
        struct str other = matching->to.texts[i];
        if (matching->to.keys[i] == key &&
            (str_equal(text, other) || spells_key(text, key) || spells_key(other, key)))
            return i;
    }
    return NO_NAME;
}

static pk_error *match_range(void *context, size_t begin, size_t end, unsigned worker)
{
    struct matching *matching = context;
    for (size_t i = begin; i < end; i++) {
        matching->matches[i] = find(matching, matching->from.texts[i], matching->from.keys[i]);
    }
    return NULL;
}

pk_error *match_names(const pk_env *env, struct name_list from, struct name_list to,
                      name_id **matches)
{
    struct matching matching = {from, to, {0}, *matches = NEW_ARRAY(name_id, from.count)};
    TRY_ALLOC(*matches && hash_index_reserve(&matching.index, to.count));
    for (name_id i = 0; i < to.count; i++)
        hash_index_add(&matching.index, to.keys[i], i);
    pk_error *error = parallel_ranges(env, from.count, NAMES_PER_TASK, match_range, &matching);
    hash_index_free(&matching.index);
    return error;
}
