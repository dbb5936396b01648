#include "formats/chained_table.h"

#include "base/distribute.h"
#include "base/memory.h"
#include "base/parallel.h"

enum {
    FIRST_BUCKET_COUNT = 64,
    BUCKETS_PER_PART = 16384,
    PARTS_WORTH_THREADS = 2,
    PREFETCH_DISTANCE = 16
};

/*
 * LLVM's generator prepends to a chain, and reverses it each time that the table doubles, which is
 * just before the item that would make it three quarters full. So an item that sees an even number
 * of doublings ends up in front of all earlier ones in its chain, and any other behind them.
 */
static unsigned doublings_up_to(size_t item)
{
    size_t thirds = (item + 1) / (FIRST_BUCKET_COUNT * 3 / 4);
    return thirds ? 64 - (unsigned)__builtin_clzll(thirds) : 0;
}

struct planning {
    struct chained_table *table;
    const uint64_t *hashes;
    size_t buckets_per_part;
    struct distribution parts;
};

static size_t bucket_of(const struct planning *job, size_t item)
{
    return job->hashes[item] & (job->table->bucket_count - 1);
}

static void find_parts(const void *context, size_t begin, size_t end, uint16_t *parts)
{
    const struct planning *job = context;
    int shift = __builtin_ctzll(job->buckets_per_part);
    for (size_t item = begin; item < end; item++)
        parts[item] = (uint16_t)(bucket_of(job, item) >> shift);
}

/* Fills the part's chains from both ends, latest item first. */
static pk_error *plan_part(void *context, size_t part, unsigned worker)
{
    const struct planning *job = context;
    struct chained_table *table = job->table;
    const uint32_t *items = job->parts.items + job->parts.starts[part];
    size_t count = job->parts.starts[part + 1] - job->parts.starts[part];
    size_t buckets = job->buckets_per_part;
    AUTO_FREE uint32_t *chain_of = NEW_ARRAY(uint32_t, count);
    AUTO_FREE struct {
        uint32_t front, back;
    } *chains = mem_zeroed(buckets, sizeof *chains);
    TRY_ALLOC(chain_of && chains);
    for (size_t i = 0; i < count; i++)
        chains[chain_of[i] = (uint32_t)(bucket_of(job, items[i]) & (buckets - 1))].back++;
    uint32_t place = job->parts.starts[part];
    for (size_t i = 0; i < buckets; i++) {
        if (chains[i].back > UINT16_MAX)
            return error_new(PK_LIMIT,
                             "more than the limit of %d keys fall in one bucket of the table",
                             UINT16_MAX);
        table->starts[(part * buckets) + i] = chains[i].front = place;
        chains[i].back = place += chains[i].back;
    }
    unsigned doublings = doublings_up_to(table->item_count - 1);
    for (size_t i = count; i--;) {
        bool in_front = (doublings - doublings_up_to(items[i])) % 2 == 0;
        table->order[in_front ? chains[chain_of[i]].front++ : --chains[chain_of[i]].back] =
            items[i];
    }
    return NULL;
}

/* At the end LLVM shrinks a table that never doubled: it walks the chains and prepends again. */
static void shrink(struct chained_table *table, const uint64_t *hashes, size_t buckets)
{
    uint32_t walked[FIRST_BUCKET_COUNT];
    copy_bytes(walked, table->order, table->item_count * sizeof *walked);
    table->bucket_count = buckets;
    uint32_t place = 0;
    for (size_t bucket = 0; bucket < buckets; table->starts[++bucket] = place)
        for (size_t i = table->item_count; i--;)
            if ((hashes[walked[i]] & (buckets - 1)) == bucket)
                table->order[place++] = walked[i];
}

pk_error *chained_table_plan(const pk_env *env, struct chained_table *table, const uint64_t *hashes,
                             size_t count)
{
    TRY_ALLOC(count < INT32_MAX);
    size_t final_buckets = count <= 2 ? 1 : power_of_two_at_least((count * 4 / 3) + 1);
    size_t buckets = MAX(final_buckets, FIRST_BUCKET_COUNT);
    *table = (struct chained_table){buckets, count, NEW_ARRAY(uint32_t, count),
                                    NEW_ARRAY(uint32_t, buckets + 1)};
    TRY_ALLOC(table->order && table->starts);
    table->starts[buckets] = (uint32_t)count;
    size_t part_count = MIN(MAX(buckets / BUCKETS_PER_PART, 1), MAX_PARTS);
    struct planning job = {table, hashes, buckets / part_count, {0}};
    env = threads_if(part_count > PARTS_WORTH_THREADS, env);
    pk_error *error = distribute(env, count, part_count, find_parts, &job, &job.parts);
    if (!error)
        error = parallel_for(env, part_count, plan_part, &job);
    distribution_free(&job.parts);
    if (!error && final_buckets < buckets)
        shrink(table, hashes, final_buckets);
    return error;
}

void chained_table_free(struct chained_table *table)
{
    free(table->order);
    free(table->starts);
    *table = (struct chained_table){0};
}

struct locating {
    const struct chained_table *table;
    const uint64_t *item_sizes;
    char *offsets;
    uint64_t *part_starts; /* at first, each part's size */
};

static pk_error *measure_buckets(void *context, size_t begin, size_t end, unsigned worker)
{
    const struct locating *job = context;
    const struct chained_table *table = job->table;
    uint64_t total = 0;
    for (size_t bucket = begin; bucket < end; bucket++) {
        uint64_t size = table->starts[bucket] != table->starts[bucket + 1] ? sizeof(uint16_t) : 0;
        for (size_t i = table->starts[bucket]; i < table->starts[bucket + 1]; i++) {
            __builtin_prefetch(
                &job->item_sizes[table->order[MIN(i + PREFETCH_DISTANCE, table->item_count - 1)]]);
            size += job->item_sizes[table->order[i]];
        }
        store_u64(job->offsets + (bucket * sizeof size), size);
        total += size;
    }
    job->part_starts[begin / BUCKETS_PER_PART] = total;
    return NULL;
}

static pk_error *locate_buckets(void *context, size_t begin, size_t end, unsigned worker)
{
    const struct locating *job = context;
    uint64_t offset = job->part_starts[begin / BUCKETS_PER_PART];
    for (size_t bucket = begin; bucket < end; bucket++) {
        uint64_t size = load_u64(job->offsets + (bucket * sizeof size));
        store_u64(job->offsets + (bucket * sizeof size), size ? offset : 0);
        offset += size;
    }
    return NULL;
}

pk_error *chained_table_finish(const pk_env *env, const struct chained_table *table,
                               const uint64_t *item_sizes, uint64_t *offset, struct buffer *to)
{
    size_t buckets = table->bucket_count;
    size_t part_count = (buckets + BUCKETS_PER_PART - 1) / BUCKETS_PER_PART;
    AUTO_FREE uint64_t *part_starts = NEW_ARRAY(uint64_t, part_count);
    uint64_t start = *offset;
    uint64_t end = start;
    for (size_t bucket = 0; bucket < buckets; bucket++)
        end += table->starts[bucket] != table->starts[bucket + 1] ? sizeof(uint16_t) : 0;
    for (size_t item = 0; item < table->item_count; item++)
        end += item_sizes[item];
    *offset = align_up(end, 8);
    buffer_repeat(to, 0, *offset - end);
    buffer_u64(to, buckets);
    buffer_u64(to, table->item_count);
    struct locating job = {table, item_sizes, buffer_space(to, buckets * sizeof(uint64_t)),
                           part_starts};
    TRY_ALLOC(part_starts && job.offsets);
    to->size += buckets * sizeof(uint64_t);
    env = threads_if(part_count > PARTS_WORTH_THREADS, env);
    TRY(parallel_ranges(env, buckets, BUCKETS_PER_PART, measure_buckets, &job));
    for (size_t part = 0; part < part_count; part++) {
        uint64_t size = part_starts[part];
        part_starts[part] = start;
        start += size;
    }
    return parallel_ranges(env, buckets, BUCKETS_PER_PART, locate_buckets, &job);
}
