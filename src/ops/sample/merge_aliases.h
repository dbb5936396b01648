/*
 * Giving an MD5-only name and its plain alias one id while a merge runs. Normalizing would join
 * them too, but checksums must meet in the order of the inputs: the first wins, and the files are
 * named.
 */
#ifndef OPS_SAMPLE_MERGE_ALIASES_H
#define OPS_SAMPLE_MERGE_ALIASES_H

#include "base/name_pool.h"
#include "base/u64_map.h"
#include "model/sample/sum.h"

/* Start as {.pool = ...}. The ids are that pool's. */
struct aliases {
    const struct name_pool *pool;
    bool met_keys, met_plain; /* among the names of functions; it does nothing until both are set */
    struct u64_map stand_ins; /* for each id met, the one to use */
    struct u64_map by_key;    /* the first id with each key */
    struct u64_map plain_for; /* for an MD5-only id that stands in for its alias, that alias */
};

/*
 * Renames within the addends, whose trees grow in `work`, and the first time also within the sum.
 */
MUST_USE pk_error *aliases_join(struct aliases *aliases, struct sample_sum *sum,
                                const struct sample_addend *addends, size_t count,
                                struct sample_work *work);
/* Gives each stand-in its plain text, among the texts that were taken from the pool. */
void aliases_spell_out(const struct aliases *aliases, struct str *names);
void aliases_free(struct aliases *aliases);

#endif
