/* What a merge's name map does to the names of its dictionary. */
#ifndef OPS_INSTR_NEW_NAMES_H
#define OPS_INSTR_NEW_NAMES_H

#include "model/instr/profile.h"

/* {0} renames nothing. */
struct new_names {
    /* The old names that now go by each name, as linked lists. */
    name_id *first_old, *next_old;
    struct u64_map keys; /* from old to new */
};

/* Adds the new names to the dictionary. new_names_free() is needed even if this fails. */
MUST_USE pk_error *new_names_build(const pk_env *env, struct new_names *renaming,
                                   const pk_name_map *map, struct dictionary *dictionary);
void new_names_free(struct new_names *renaming);

/* These give NO_NAME at the end. */
static inline name_id first_old_name(const struct new_names *renaming, name_id name)
{
    return renaming->first_old ? renaming->first_old[name] : name;
}

static inline name_id next_old_name(const struct new_names *renaming, name_id old)
{
    return renaming->first_old ? renaming->next_old[old] : NO_NAME;
}

static inline uint64_t new_key(const struct new_names *renaming, uint64_t key)
{
    const uint64_t *renamed = u64_map_find(&renaming->keys, key);
    return renamed ? *renamed : key;
}

/* The functions of traces, and the vtables. */
void rename_all_but_records(const struct new_names *renaming, pk_instr_profile *profile);

#endif
