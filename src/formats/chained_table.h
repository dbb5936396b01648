/*
 * The hash table inside indexed and MemProf profiles, which is LLVM's
 * OnDiskChainedHashTable. Each non-empty bucket is a u16 count and
 * that many items; then, aligned to 8, come the numbers of buckets and items and each bucket's
 * file offset, or 0.
 */
#ifndef FORMATS_CHAINED_TABLE_H
#define FORMATS_CHAINED_TABLE_H

#include "base/buffer.h"

/* {0} is empty. Bucket b holds order[starts[b]] up to order[starts[b + 1]]. */
struct chained_table {
    size_t bucket_count, item_count;
    uint32_t *order, *starts;
};

/* Arranges items exactly as LLVM does when they are inserted in this order. */
MUST_USE pk_error *chained_table_plan(const pk_env *env, struct chained_table *table,
                                      const uint64_t *hashes, size_t count);
void chained_table_free(struct chained_table *table);

/* Starts a bucket, unless it is empty. Its items follow. */
static inline void chained_table_begin_bucket(const struct chained_table *table, size_t bucket,
                                              struct buffer *to)
{
    uint16_t count = (uint16_t)(table->starts[bucket + 1] - table->starts[bucket]);
    if (count)
        buffer_bytes(to, &count, sizeof count);
}

/*
 * Appends the padding and the bucket array for buckets that start at file offset *offset, where
 * item i takes item_sizes[i] bytes. Sets *offset to that of the bucket array.
 */
MUST_USE pk_error *chained_table_finish(const pk_env *env, const struct chained_table *table,
                                        const uint64_t *item_sizes, uint64_t *offset,
                                        struct buffer *to);

#endif
