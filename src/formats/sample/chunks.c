#include "formats/sample/chunks.h"

#include "base/distribute.h"

struct chunk {
    sample_functions found;
    size_t first; /* among the functions of all chunks */
};

struct joining {
    sample_chunk_reader *read;
    void *context;
    struct chunk *chunks;
    size_t chunk_count;
    uint32_t *places; /* of each function, unless they keep their order */
    struct sample_function *joined;
};

static void free_joining(struct joining *job)
{
    for (size_t i = 0; job->chunks && i < job->chunk_count; i++)
        vec_free(&job->chunks[i].found);
    free(job->chunks);
    free(job->places);
}

static pk_error *read_chunk(void *context, size_t index, unsigned worker)
{
    const struct joining *job = context;
    sample_functions found = {0}; /* apart from the cache lines of other tasks */
    pk_error *error = job->read(job->context, index, worker, &found);
    job->chunks[index].found = found;
    return error;
}

static pk_error *place_by_entry(struct joining *job, size_t count, size_t table_size)
{
    TRY_ALLOC(job->places = NEW_ARRAY(uint32_t, count));
    for (const struct chunk *chunk = job->chunks; chunk < job->chunks + job->chunk_count; chunk++)
        for (size_t i = 0; i < chunk->found.count; i++)
            job->places[chunk->first + i] = chunk->found.items[i].entry;
    SCOPED(distribution_free) struct distribution sorted = {0};
    TRY(counting_sort(job->places, sizeof *job->places, count, table_size, &sorted));
    for (uint32_t i = 0; i < count; i++)
        job->places[sorted.items[i]] = i;
    return NULL;
}

static pk_error *move_chunk(void *context, size_t index, unsigned worker)
{
    const struct joining *job = context;
    const struct chunk *chunk = &job->chunks[index];
    for (size_t i = 0, at = chunk->first; i < chunk->found.count; i++, at++)
        job->joined[job->places ? job->places[at] : at] = chunk->found.items[i];
    return NULL;
}

pk_error *sample_read_chunks(const pk_env *env, size_t chunk_count, sample_chunk_reader *read,
                             void *context, size_t table_size, sample_functions *functions)
{
    SCOPED(free_joining)
    struct joining job = {.read = read, .context = context, .chunk_count = chunk_count};
    TRY_ALLOC(job.chunks = NEW_ZEROED(struct chunk, chunk_count));
    TRY(parallel_for(env, chunk_count, read_chunk, &job));
    size_t count = 0;
    for (size_t i = 0; i < chunk_count; i++) {
        job.chunks[i].first = count;
        count += job.chunks[i].found.count;
    }
    if (!count)
        return NULL;
    TRY(sample_check_function_count(functions->count + count));
    if (table_size)
        TRY(place_by_entry(&job, count, table_size));
    TRY_ALLOC(vec_reserve(functions, count));
    job.joined = functions->items + functions->count;
    functions->count += count;
    return parallel_for(threads_if(count > SAMPLE_LIGHT_GRAIN, env), chunk_count, move_chunk, &job);
}
