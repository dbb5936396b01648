#include "ops/remap/equivalents.h"

#include "base/input_file.h"
#include "base/parallel.h"

enum { NAMES_PER_TASK = 1024 };

struct keying {
    const struct mangling_rules *rules;
    const struct str *names;
    struct symbol_key *keys;
};

static pk_error *make_keys(void *context, size_t begin, size_t end, unsigned worker)
{
    const struct keying *job = context;
    for (size_t i = begin; i < end; i++)
        job->keys[i] = mangling_key(job->rules, job->names[i]);
    return NULL;
}

pk_error *equivalents_build(struct equivalents *equivalents, const pk_env *env,
                            const pk_remapper *remapper, const struct str *names, size_t count)
{
    if (!remapper)
        return NULL;
    equivalents->remapper = remapper;
    AUTO_FREE struct symbol_key *keys = NEW_ARRAY(struct symbol_key, count);
    TRY_ALLOC(keys);
    uint32_t *next = equivalents->next = NEW_ARRAY(uint32_t, count);
    TRY_ALLOC(next);
    struct keying job = {&remapper->rules, names, keys};
    TRY(parallel_ranges(env, count, NAMES_PER_TASK, make_keys, &job));
    struct shape_map *indices = &equivalents->indices;
    TRY_ALLOC(vec_reserve(&indices->entries, 2 * count));
    TRY_ALLOC(hash_index_reserve(&indices->index, 2 * count));
    for (uint32_t i = 0; i < count; i++) {
        TRY_ALLOC(shape_map_insert(indices, keys[i].strict, i));
        const uint32_t *first = shape_map_insert(indices, keys[i].loose, i);
        TRY_ALLOC(first);
        next[i] = *first == i ? i : next[*first];
        next[*first] = i;
    }
    return NULL;
}

uint32_t equivalents_find(const struct equivalents *equivalents, struct str name)
{
    if (!equivalents->remapper)
        return NO_INDEX;
    struct symbol_key key = mangling_key(&equivalents->remapper->rules, name);
    const uint32_t *index = shape_map_find(&equivalents->indices, key.strict);
    if (!index)
        index = shape_map_find(&equivalents->indices, key.loose);
    return index ? *index : NO_INDEX;
}

void equivalents_free(struct equivalents *equivalents)
{
    shape_map_free(&equivalents->indices);
    free(equivalents->next);
}

pk_error *pk_remapper_open(const pk_input *rules, pk_remapper **remapper)
{
    *remapper = NULL;
    SCOPED(input_file_close) struct input_file infile = {0};
    struct str text;
    TRY(input_file_open(&infile, rules));
    TRY(input_file_view(&infile, 0, infile.size, &text));
    pk_remapper *made = NEW_ZEROED(pk_remapper, 1);
    TRY_ALLOC(made);
    pk_error *error = error_in_file(mangling_rules_parse(&made->rules, text), infile.path);
    if (error)
        pk_remapper_free(made);
    else
        *remapper = made;
    return error;
}

void pk_remapper_free(pk_remapper *remapper)
{
    if (remapper)
        mangling_rules_free(&remapper->rules);
    free(remapper);
}

bool pk_remapper_equivalent(const pk_remapper *remapper, const char *first, const char *second)
{
    return shape_equal(mangling_key(&remapper->rules, str_of(first)).loose,
                       mangling_key(&remapper->rules, str_of(second)).loose);
}

pk_error *remap_needs_names(pk_code code)
{
    return error_remedy(error_new(code, "Profile data remapping cannot be applied to profile data "
                                        "using MD5 names"),
                        "use the profile from before it was written with " SETTING(md5));
}
