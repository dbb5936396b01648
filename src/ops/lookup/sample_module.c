#include "ops/lookup/sample_module.h"

#include "base/md5.h"

enum { MAX_REMEMBERED_KEYS = 1 << 14 };

pk_error *module_index_names(const pk_env *env, pk_sample_module *module,
                             const pk_remapper *remapper)
{
    pk_sample_profile *profile = module->profile;
    bool has_nameless = false;
    TRY_ALLOC(hash_index_reserve(&module->names_by_key, profile->name_count));
    for (name_id name = 0; name < profile->name_count; name++) {
        struct str text = profile->names[name];
        hash_index_add(&module->names_by_key, profile->keys[name], name);
        if (sample_name_is_key(profile, name)) {
            has_nameless = true;
            continue;
        }
        TRY_ALLOC(hash_index_reserve(&module->names_by_text,
                                     module->names_by_text.count ? 1 : profile->name_count - name));
        hash_index_add(&module->names_by_text, hash_bytes(text.data, text.size), name);
    }

    if (has_nameless) {
        module->remembered_count =
            MIN(power_of_two_at_least(2 * profile->name_count), MAX_REMEMBERED_KEYS);
        TRY_ALLOC(module->remembered =
                      ARENA_ZEROED(&sample_work_of(profile, 0)->arena, struct remembered_key,
                                   module->remembered_count));
    }
    return equivalents_build(&module->renamed, env, remapper, profile->names, profile->name_count);
}

void pk_sample_module_free(pk_sample_module *module)
{
    if (!module)
        return;
    pk_sample_free(module->profile);
    hash_index_free(&module->names_by_text);
    hash_index_free(&module->names_by_key);
    equivalents_free(&module->renamed);
    free(module);
}

const pk_sample_profile *pk_sample_module_profile(const pk_sample_module *module)
{
    return module->profile;
}

static name_id name_with_key(const pk_sample_module *module, uint64_t key)
{
    name_id name;
    return HASH_FIND(&module->names_by_key, key, name, module->profile->keys[name] == key)
               ? name
               : NO_NAME;
}

/* A compiler asks for the same few names again and again, and an MD5 costs ten look-ups. */
static uint64_t key_of(const pk_sample_module *module, struct str text, uint64_t hash)
{
    struct remembered_key *slot = &module->remembered[hash & (module->remembered_count - 1)];
    uint64_t key = atomic_load_explicit(&slot->key, memory_order_relaxed);
    if ((key ^ hash) == atomic_load_explicit(&slot->check, memory_order_relaxed))
        return key;
    key = md5_key(text);
    atomic_store_explicit(&slot->key, key, memory_order_relaxed);
    atomic_store_explicit(&slot->check, key ^ hash, memory_order_relaxed);
    return key;
}

static name_id name_with_text(const pk_sample_module *module, struct str text)
{
    uint64_t hash = hash_bytes(text.data, text.size);
    name_id name;
    if (HASH_FIND(&module->names_by_text, hash, name,
                  str_equal(module->profile->names[name], text)))
        return name;
    if (!module->remembered)
        return NO_NAME;
    uint64_t key;
    if (!sample_text_is_key(text, module->profile->flags, &key))
        key = key_of(module, text, hash);
    name_id alias = name_with_key(module, key);
    return alias != NO_NAME && sample_name_is_key(module->profile, alias) ? alias : NO_NAME;
}

void *module_search(const pk_sample_module *module, pk_symbol symbol, name_probe *probe,
                    const void *place)
{
    struct str text = symbol_text(symbol_stripped(module->suffixes, symbol));
    name_id own = symbol.text ? name_with_text(module, text) : name_with_key(module, symbol.md5);
    void *result = own == NO_NAME ? NULL : probe(place, own);
    if (result || !symbol.text)
        return result;
    name_id closest = equivalents_find(&module->renamed, text);
    for (name_id name = closest; !result && name != NO_NAME;
         name = equivalents_next(&module->renamed, closest, name))
        result = probe(place, name);
    return result;
}
