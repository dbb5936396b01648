/*
 * The fast path of a merge. Decoding a raw profile's records and names, its layout, costs far more
 * than adding its counters, yet every run of one binary repeats the same layout. So the layouts are
 * kept, each with the sum of its runs. A run of a known binary then takes one comparison and one
 * vector addition. The sum reaches the totals when the layout is evicted, or the merge ends.
 *
 * - A build id only picks candidates. Every byte is compared, since a rebuild may keep its id.
 * - One thread decodes a new layout, and the others that need it help with its names, then wait.
 * - A layout is immutable once it is ready, and stays while any thread holds it.
 * - Each thread has a sum of its own as long as the memory budget allows. The rest share one.
 */
#ifndef OPS_INSTR_LAYOUT_CACHE_H
#define OPS_INSTR_LAYOUT_CACHE_H

#include "formats/instr/raw.h"
#include "ops/instr/memory_budget.h"
#include "ops/instr/totals.h"

/* Start with the first three set. */
struct layout_cache {
    const pk_env *env;
    unsigned workers;
    struct memory_budget *memory;

    struct os_mutex lock;
    struct os_condition decoded;
    VEC(struct cached_layout *) layouts; /* oldest first */
    uint64_t last_serial, clock;
    size_t bytes, extra_room;
    atomic_size_t own_sum_bytes, decoding;
    struct u64_map evicted;       /* fingerprints of the layouts that had to leave */
    struct u64_map indexed_files; /* how many have had each fingerprint, or NEVER_A_LAYOUT */
};

/* One thread's use of the cache. Start as {cache, worker}. */
struct layout_user {
    struct layout_cache *cache;
    unsigned worker;
    VEC(struct cached_layout *) held;
};

void layout_cache_free(struct layout_cache *cache);

/* A raw_layout_finder whose context is a layout_user, who holds the layout until it lets go. */
raw_layout_finder layout_cache_find;
/*
 * Reads and checks an indexed file. It becomes the one run of the empty `runs` if it has a known
 * layout, or is worth making one of. Otherwise its records go to the profile.
 */
MUST_USE pk_error *layout_cache_read_indexed(struct layout_user *user, struct raw_reader *reader,
                                             const struct input_file *infile, struct raw_runs *runs,
                                             pk_instr_profile *profile, uint64_t *memprof_offset);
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
MUST_USE pk_error *layout_cache_flush(struct layout_cache *cache, struct totals *totals);

#endif
