/* The names of all inputs of a merge, which many threads add to at once. */
#ifndef BASE_DICTIONARY_H
#define BASE_DICTIONARY_H

#include "base/names.h"
#include "os/thread.h"

#include <stdatomic.h>

/* Read `names` directly only while no thread is adding. Ids depend on the schedule. */
struct dictionary {
    struct names names;
    struct arena arena;
    struct os_rwlock lock;
    atomic_size_t references;
};

/* Names side by side, to take the lock once for all. */
struct name_batch {
    const struct str *texts;
    const uint64_t *keys;
    name_id *ids;
    size_t count;
};

/* NULL when memory runs out. */
MUST_USE struct dictionary *dictionary_new(void);
struct dictionary *dictionary_retain(struct dictionary *dictionary);
void dictionary_release(struct dictionary *dictionary);

/* Makes room for so many names in all, which saves growing step by step. */
MUST_USE pk_error *dictionary_expect(struct dictionary *dictionary, size_t count);
/* Sets the ids, to NO_NAME for new names, and returns how many are new. */
size_t dictionary_find(struct dictionary *dictionary, struct name_batch batch);
/*
 * Adds the names whose id is NO_NAME. It copies them, unless given their arena, which it empties.
 */
MUST_USE pk_error *dictionary_add(struct dictionary *dictionary, struct name_batch batch,
                                  struct arena *owner);
/* Hashes on all cores, then finds and adds. Give `owner` for names that are mostly new. */
MUST_USE pk_error *dictionary_intern(const pk_env *env, struct dictionary *dictionary,
                                     const struct str *texts, size_t count, struct arena *owner,
                                     uint64_t *keys, name_id *ids);
size_t dictionary_count(struct dictionary *dictionary);
struct str dictionary_text(struct dictionary *dictionary, name_id name);

#endif
