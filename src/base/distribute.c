#include "base/distribute.h"

#include "base/memory.h"
#include "base/parallel.h"

enum { SMALLEST_CHUNK = 4096, CHUNKS_PER_WORKER = 8 };

struct dealing {
    part_finder *find;
    const void *context;
    size_t part_count, chunk_size;
    uint16_t *parts;
    uint32_t *rows; /* a row for each chunk: how many items each part gets, and later where */
    uint32_t *items;
};

static uint32_t *row_of(const struct dealing *job, size_t item)
{
    return job->rows + (item / job->chunk_size * job->part_count);
}

static pk_error *count_chunk(void *context, size_t begin, size_t end, unsigned worker)
{
    const struct dealing *job = context;
    job->find(job->context, begin, end, job->parts);
    uint32_t counts[MAX_PARTS];
    memset(counts, 0, job->part_count * sizeof *counts);
    for (size_t i = begin; i < end; i++)
        counts[job->parts[i]]++;
    memcpy(row_of(job, begin), counts, job->part_count * sizeof *counts);
    return NULL;
}

static pk_error *deal_chunk(void *context, size_t begin, size_t end, unsigned worker)
{
    const struct dealing *job = context;
    uint32_t places[MAX_PARTS];
    memcpy(places, row_of(job, begin), job->part_count * sizeof *places);
    for (size_t i = begin; i < end; i++)
        job->items[places[job->parts[i]]++] = (uint32_t)i;
    return NULL;
}

pk_error *distribute(const pk_env *env, size_t count, size_t part_count, part_finder *find,
                     const void *context, struct distribution *result)
{
    size_t chunk_size = MAX(count / parallel_workers(env) / CHUNKS_PER_WORKER, SMALLEST_CHUNK);
    size_t cells = ((count + chunk_size - 1) / chunk_size) * part_count;
    AUTO_FREE uint16_t *parts = NEW_ARRAY(uint16_t, count);
    AUTO_FREE uint32_t *rows = NEW_ARRAY(uint32_t, cells);
    *result =
        (struct distribution){NEW_ARRAY(uint32_t, count), NEW_ARRAY(uint32_t, part_count + 1)};
    TRY_ALLOC(parts && rows && result->items && result->starts && count < UINT32_MAX);
    struct dealing job = {find, context, part_count, chunk_size, parts, rows, result->items};
    TRY(parallel_ranges(env, count, chunk_size, count_chunk, &job));
    uint32_t place = 0;
    for (size_t part = 0; part < part_count; part++) {
        result->starts[part] = place;
        for (size_t cell = part; cell < cells; cell += part_count) {
            uint32_t size = rows[cell];
            rows[cell] = place;
            place += size;
        }
    }
    result->starts[part_count] = place;
    return parallel_ranges(threads_if(count >= (size_t)32 * SMALLEST_CHUNK, env), count, chunk_size,
                           deal_chunk, &job);
}

pk_error *counting_sort(const void *keys, size_t stride, size_t count, size_t part_count,
                        struct distribution *result)
{
    *result =
        (struct distribution){NEW_ARRAY(uint32_t, count), NEW_ZEROED(uint32_t, part_count + 2)};
    TRY_ALLOC(result->items && result->starts && count < UINT32_MAX);
    /* Filling a part moves its cursor to the next part's start, so the cursors stand one later. */
    uint32_t *cursors = result->starts + 1;
    for (size_t i = 0; i < count; i++) {
        size_t part = load_u32((const char *)keys + (i * stride));
        if (part < part_count)
            cursors[part + 1]++;
    }
    for (size_t part = 1; part < part_count; part++)
        cursors[part] += cursors[part - 1];
    for (size_t i = 0; i < count; i++) {
        size_t part = load_u32((const char *)keys + (i * stride));
        if (part < part_count)
            result->items[cursors[part]++] = (uint32_t)i;
    }
    return NULL;
}

void distribution_free(struct distribution *distribution)
{
    free(distribution->items);
    free(distribution->starts);
    *distribution = (struct distribution){0};
}
