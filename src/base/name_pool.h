/* Interning texts from many threads at once. */
#ifndef BASE_NAME_POOL_H
#define BASE_NAME_POOL_H

#include "base/names.h"

/* Ids depend on the schedule and have a few gaps: sort by text before they decide any order. */
struct name_pool;

/* NULL when memory runs out. */
MUST_USE struct name_pool *name_pool_new(void);
/* Accepts NULL. */
void name_pool_free(struct name_pool *pool);

/* Copies a new text. No two threads may pass the same `worker` at once. */
MUST_USE pk_error *name_pool_intern(struct name_pool *pool, unsigned worker, struct str text,
                                    name_id *name);
/* The same for many texts, and faster for each. */
MUST_USE pk_error *name_pool_intern_all(struct name_pool *pool, unsigned worker,
                                        const struct str *texts, size_t count, name_id *names);
/* Not while another thread interns. */
struct str name_pool_text(const struct name_pool *pool, name_id name);

/*
 * Ends the interning: gives the texts by id, with NULL data in the gaps, and moves their memory to
 * `owner`. The caller frees *texts.
 */
MUST_USE pk_error *name_pool_take(struct name_pool *pool, struct arena *owner, struct str **texts,
                                  size_t *count);

/* For SCOPED. */
static inline void name_pool_release(struct name_pool **pool)
{
    name_pool_free(*pool);
}

#endif
