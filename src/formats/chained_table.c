#include "formats/chained_table.h"

#include "base/memory.h"

enum { FIRST_BUCKET_COUNT = 64 };

/*
 * LLVM prepends to chains, and each resize walks the old buckets upward and prepends again. Both
 * steps are a stable distribution that reverses, so the chains are replayed on plain arrays.
 */
static void distribute_reversed(const uint32_t *from, size_t count, const uint64_t *hashes,
                                size_t buckets, uint32_t *starts, uint32_t *to)
{
    memset(starts, 0, (buckets + 1) * sizeof *starts);
    for (size_t i = 0; i < count; i++)
        starts[hashes[i] & (buckets - 1)]++;
    for (size_t bucket = 1; bucket <= buckets; bucket++)
        starts[bucket] += starts[bucket - 1];
    for (size_t i = 0; i < count; i++)
        to[--starts[hashes[from[i]] & (buckets - 1)]] = from[i];
}

pk_error *chained_table_plan(struct chained_table *table, const uint64_t *hashes, size_t count)
{
    TRY_ALLOC(count < INT32_MAX);
    size_t final_buckets = count <= 2 ? 1 : power_of_two_at_least((count * 4 / 3) + 1);
    AUTO_FREE uint32_t *waiting = NEW_ARRAY(uint32_t, count);
    *table =
        (struct chained_table){final_buckets, count, NEW_ARRAY(uint32_t, count),
                               NEW_ARRAY(uint32_t, MAX(final_buckets, FIRST_BUCKET_COUNT) + 1)};
    TRY_ALLOC(waiting && table->order && table->starts);
    size_t buckets = FIRST_BUCKET_COUNT;
    for (size_t placed = 0;; buckets *= 2) {
        /* The table doubles just before the item that would make it three quarters full. */
        for (size_t fits = MIN(count, (buckets * 3 / 4) - 1); placed < fits; placed++)
            waiting[placed] = (uint32_t)placed;
        distribute_reversed(waiting, placed, hashes, buckets, table->starts, table->order);
        copy_bytes(waiting, table->order, placed * sizeof *waiting);
        if (placed == count)
            break;
    }
    if (buckets != final_buckets)
        distribute_reversed(waiting, count, hashes, final_buckets, table->starts, table->order);
    return NULL;
}

void chained_table_free(struct chained_table *table)
{
    free(table->order);
    free(table->starts);
    *table = (struct chained_table){0};
}

uint64_t chained_table_finish(const struct chained_table *table, uint64_t start,
                              const uint64_t *item_sizes, struct buffer *to)
{
    uint64_t end = start;
    for (size_t item = 0; item < table->item_count; item++)
        end += item_sizes[item];
    for (size_t bucket = 0; bucket < table->bucket_count; bucket++)
        end += table->starts[bucket] != table->starts[bucket + 1] ? sizeof(uint16_t) : 0;
    buffer_repeat(to, 0, align_up(end, 8) - end);
    buffer_u64(to, table->bucket_count);
    buffer_u64(to, table->item_count);
    char *at = buffer_space(to, table->bucket_count * sizeof(uint64_t));
    for (size_t bucket = 0; at && bucket < table->bucket_count; bucket++) {
        bool is_empty = table->starts[bucket] == table->starts[bucket + 1];
        buffer_advance(to, at = put_u64(at, is_empty ? 0 : start));
        start += is_empty ? 0 : sizeof(uint16_t);
        for (size_t i = table->starts[bucket]; i < table->starts[bucket + 1]; i++)
            start += item_sizes[table->order[i]];
    }
    return align_up(end, 8);
}
