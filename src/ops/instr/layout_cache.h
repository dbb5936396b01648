/*
 * The layouts that a merge has met, each with every thread's sum of its runs. Adding a run of a
 * known binary is then one vector addition; the sums reach the totals when a layout leaves.
 */
#ifndef OPS_INSTR_LAYOUT_CACHE_H
#define OPS_INSTR_LAYOUT_CACHE_H

#include "formats/instr/raw.h"
#include "ops/instr/totals.h"

struct layout_cache {
    pthread_mutex_t lock;
    pthread_cond_t decoded;
    VEC(struct cached_layout *) layouts; /* oldest first */
    uint64_t next_serial, clock;
    size_t bytes, budget;
    struct u64_map evicted; /* fingerprints of the layouts that had to leave */
    unsigned workers;
};

/* One thread's use of the cache. Start as {cache, worker}. */
struct layout_user {
    struct layout_cache *cache;
    unsigned worker;
    VEC(struct cached_layout *) held;
};

void layout_cache_init(struct layout_cache *cache, unsigned workers);
void layout_cache_free(struct layout_cache *cache);

/* A raw_layout_finder whose context is a layout_user, who holds the layout until it lets go. */
raw_layout_finder layout_cache_find;
/*
 * Adds the counters and bitmap of a run whose layout the user holds. The counters may be changed.
 */
MUST_USE pk_error *layout_cache_add(const struct layout_user *user, const struct raw_run *run,
                                    uint64_t *counters, uint64_t weight, struct origin origin);
/* Lets go of all, and moves the sums of layouts that no longer fit into the totals. */
MUST_USE pk_error *layout_cache_let_go(struct layout_user *user, struct totals *totals);
/*
 * Moves all sums into the totals. No thread may be adding. Layouts that take much memory are
 * dropped, and decoded again if they come back.
 */
MUST_USE pk_error *layout_cache_flush(const pk_env *env, struct layout_cache *cache,
                                      struct totals *totals);

#endif
