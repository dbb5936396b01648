/* Each worker numbers keys as it meets them, and only those that are new to it wait for a turn. */
#include "base/numbering.h"

#include "base/per_worker.h"

enum { KEYS_PER_CHUNK = 65536 };

struct own_numbers {
    struct u64_map of_key;
    VEC(uint32_t) final; /* by own number */
};

struct chunk {
    size_t first_list, end_list;
    unsigned worker;
};

struct job {
    PER_WORKER(struct own_numbers) workers;
    key_list_getter *get;
    const void *context;
    struct numbering *result;
    VEC(struct chunk) chunks;
};

static void own_numbers_free(struct own_numbers *own)
{
    u64_map_free(&own->of_key);
    vec_free(&own->final);
}

static void job_free(struct job *job)
{
    per_worker_free(&job->workers, own_numbers_free);
    vec_free(&job->chunks);
}

static pk_error *cut_into_chunks(struct job *job, size_t list_count)
{
    size_t *starts = job->result->starts = NEW_ARRAY(size_t, list_count + 1);
    TRY_ALLOC(starts);
    starts[0] = 0;
    for (size_t list = 0, first = 0; list < list_count; list++) {
        starts[list + 1] = starts[list] + job->get(job->context, list).count;
        if (starts[list + 1] - starts[first] >= KEYS_PER_CHUNK || list + 1 == list_count) {
            TRY_ALLOC(vec_push(&job->chunks, (struct chunk){first, list + 1, 0}));
            first = list + 1;
        }
    }
    if (starts[list_count] > UINT32_MAX)
        return error_new(PK_LIMIT, "the traces or call stacks have 2^32 entries or more");
    TRY_ALLOC(job->result->numbers = NEW_ARRAY(uint32_t, starts[list_count]));
    return NULL;
}

static pk_error *number_list(struct u64_map *map, struct key_list list, uint32_t *numbers)
{
    /* A sparse table mispredicts fewer branches. */
    TRY_ALLOC(hash_index_reserve(&map->index, map->entries.count));
    size_t guess = SIZE_MAX; /* lists repeat one another, so the key after the last is likely */
    for (size_t i = 0; i < list.count; i++, guess++) {
        uint64_t key = load_u64((const char *)list.keys + (i * sizeof key));
        if (guess >= map->entries.count || map->entries.items[guess].key != key) {
            const uint64_t *number = u64_map_insert(map, key, map->entries.count);
            TRY_ALLOC(number);
            guess = *number;
        }
        numbers[i] = (uint32_t)guess;
    }
    return NULL;
}

static pk_error *number_chunk(void *context, size_t index, unsigned worker)
{
    struct job *job = context;
    struct chunk *chunk = &job->chunks.items[index];
    chunk->worker = worker;
    for (size_t list = chunk->first_list; list < chunk->end_list; list++)
        TRY(number_list(&per_worker_at(&job->workers, worker)->of_key, job->get(job->context, list),
                        job->result->numbers + job->result->starts[list]));
    return NULL;
}

static pk_error *commit_new_keys(void *context, size_t index, unsigned worker)
{
    struct job *job = context;
    struct own_numbers *own = per_worker_at(&job->workers, worker);
    struct u64_map *all = &job->result->of_key;
    TRY_ALLOC(hash_index_reserve(&all->index, own->of_key.entries.count - own->final.count));
    for (size_t i = own->final.count; i < own->of_key.entries.count; i++) {
        const uint64_t *number =
            u64_map_insert(all, own->of_key.entries.items[i].key, all->entries.count);
        TRY_ALLOC(number && vec_push(&own->final, (uint32_t)*number));
    }
    return NULL;
}

static pk_error *finalize_chunk(void *context, size_t index, unsigned worker)
{
    const struct job *job = context;
    struct chunk chunk = job->chunks.items[index];
    const uint32_t *final = per_worker_at(&job->workers, chunk.worker)->final.items;
    uint32_t *numbers = job->result->numbers;
    size_t end = job->result->starts[chunk.end_list];
    for (size_t i = job->result->starts[chunk.first_list]; i < end; i++)
        numbers[i] = final[numbers[i]];
    return NULL;
}

pk_error *number_keys(const pk_env *env, size_t list_count, key_list_getter *get,
                      const void *context, struct numbering *result)
{
    SCOPED(job_free) struct job job = {.get = get, .context = context, .result = result};
    TRY(cut_into_chunks(&job, list_count));
    env = threads_if(job.chunks.count > 2, env);
    TRY_ALLOC(per_worker_reserve(&job.workers, env));
    TRY(parallel_pipeline(env, job.chunks.count, number_chunk, commit_new_keys, &job));
    return parallel_for(env, job.chunks.count, finalize_chunk, &job);
}

void numbering_free(struct numbering *numbering)
{
    u64_map_free(&numbering->of_key);
    free(numbering->numbers);
    free(numbering->starts);
    *numbering = (struct numbering){0};
}
