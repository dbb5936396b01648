#include "ops/coverage/profile.h"

#include "base/per_worker.h"
#include "ops/coverage/doubts.h"

enum { RECORDS_PER_TASK = 2048, BATCH = 64 };

struct counting_worker {
    struct arena *arena, own_arena;
    cov_suspects suspects;
    size_t records, known;
};

struct counting {
    pk_coverage *coverage;
    const pk_instr_profile *merged;
    PER_WORKER(struct counting_worker) workers;
};

static void release_merge(pk_instr_merge **merge)
{
    pk_instr_merge_free(*merge);
}

static pk_error *merge(const pk_env *env, struct cov_profile *opened, const pk_input *inputs,
                       size_t count, const pk_instr_profile *profile)
{
    SCOPED(release_merge) pk_instr_merge *sum = NULL;
    TRY(pk_instr_merge_new(env, NULL, &sum));
    TRY(profile ? pk_instr_merge_add_profile(sum, profile, 1)
                : pk_instr_merge_add(sum, inputs, count));
    TRY(pk_instr_merge_result(sum, &opened->owned));
    opened->merged = opened->owned;
    return NULL;
}

static pk_error *open_only_file(const pk_env *env, struct cov_profile *opened,
                                const pk_input *input)
{
    struct input_file *infile = &opened->infile;
    TRY(input_file_open(infile, input));
    opened->path = infile->path;
    opened->modified = infile->opened.modified;
    if (!is_indexed_profile(input_file_head(infile)) || input->weight > 1) {
        /* Loading reports a bad file as an error. A pipe cannot be opened again. */
        pk_input again = *input;
        if (infile->memory)
            again =
                (pk_input){infile->path, input_file_head(infile).data, infile->size, input->weight};
        if (input->weight > 1)
            return merge(env, opened, &again, 1, NULL);
        SCOPED(instr_profile_release) pk_instr_profile *loaded = NULL;
        TRY(pk_instr_load(env, &again, &loaded));
        return merge(env, opened, NULL, 0, loaded);
    }
    TRY(indexed_read_header(infile, &opened->header));
    TRY(pk_instr_new(0, &opened->owned));
    opened->merged = opened->owned;
    return error_in_file(indexed_read_extras(env, infile, &opened->header, opened->owned),
                         infile->path);
}

pk_error *cov_profile_open(const pk_env *env, struct cov_profile *opened, const pk_input *inputs,
                           size_t count, const pk_instr_profile *profile)
{
    if (profile && count)
        return error_new(PK_INVALID_ARGUMENT,
                         "set only one of " SETTING(profile) " and " SETTING(profiles));
    if (count == 1)
        TRY(open_only_file(env, opened, inputs));
    else if (count || (profile && !profile->is_merged))
        TRY(merge(env, opened, inputs, count, profile));
    else
        opened->merged = profile;
    return NULL;
}

void cov_profile_close(struct cov_profile *profile)
{
    input_file_close(&profile->infile);
    pk_instr_free(profile->owned);
}

static pk_error *take_record(struct counting *job, struct counting_worker *worker, uint32_t first,
                             struct str name, const struct instr_record *record)
{
    pk_coverage *coverage = job->coverage;
    const struct cov_map *map = coverage->map;
    uint64_t key = map->functions.items[first].key;
    worker->known++;
    TRY(coverage_add_record(coverage, first, record, worker->arena));
    for (uint32_t i = first; i < map->functions.count && map->functions.items[i].key == key; i++) {
        const struct cov_counts *counts = &coverage->counts[i];
        if (LIKELY(counts->match != COV_MISMATCHED && !counts->went_negative))
            continue;
        struct cov_suspect suspect = {i,
                                      {arena_copy(worker->arena, name.data, name.size), name.size}};
        TRY_ALLOC(suspect.name.data && vec_push(&worker->suspects, suspect));
    }
    return NULL;
}

/* A profile lists its functions in another order than the map, so each costs several cache misses.
 */
static pk_error *take_chunk(void *context, const struct instr_chunk *chunk, unsigned number)
{
    struct counting *job = context;
    struct counting_worker *worker = per_worker_at(&job->workers, number);
    const struct cov_map *map = job->coverage->map;
    struct cov_map *own_map = job->coverage->own_map;
    worker->arena = own_map ? per_worker_at(&own_map->worker_arenas, number) : &worker->own_arena;
    worker->records += chunk->count;
    for (size_t done = 0; done < chunk->count; done += BATCH) {
        const struct instr_record *records = chunk->records + done;
        size_t count = MIN(chunk->count - done, BATCH);
        uint64_t keys[BATCH];
        uint32_t firsts[BATCH];
        for (size_t i = 0; i < count; i++)
            keys[i] = chunk->keys[records[i].name];
        cov_map_find_all(map, keys, count, firsts);
        for (size_t i = 0; i < count; i++) {
            if (firsts[i] != NO_INDEX) {
                __builtin_prefetch(map->functions.items[firsts[i]].body);
                __builtin_prefetch(&map->functions.items[firsts[i] + 1]);
                __builtin_prefetch(&job->coverage->counts[firsts[i]], 1);
            }
        }
        for (size_t i = 0; i < count; i++)
            if (firsts[i] != NO_INDEX)
                TRY(take_record(job, worker, firsts[i], chunk->texts[records[i].name],
                                &records[i]));
    }
    return NULL;
}

static pk_error *skip_chunk(void *context, const struct instr_chunk *chunk, unsigned number)
{
    return NULL;
}

/* A task takes all records of the names that start in its range. */
static pk_error *take_range(void *context, size_t begin, size_t end, unsigned number)
{
    struct counting *job = context;
    const pk_instr_profile *profile = job->merged;
    const struct instr_record *records = profile->records.items;
    while (begin < end && !instr_starts_name(records, begin))
        begin++;
    while (begin < end && end < profile->records.count && !instr_starts_name(records, end))
        end++;
    const struct names *names = &profile->dictionary->names;
    return take_chunk(job,
                      &(struct instr_chunk){.records = records + begin,
                                            .count = end - begin,
                                            .texts = names->texts.items,
                                            .keys = names->keys.items},
                      number);
}

static pk_error *take_all(const pk_env *env, struct cov_profile *profile, struct counting *job)
{
    if (!profile->header.version)
        return parallel_ranges(env, job->merged->records.count, RECORDS_PER_TASK, take_range, job);
    SCOPED(instr_profile_release) pk_instr_profile *extras = NULL;
    TRY(pk_instr_new(0, &extras));
    const struct instr_scan scan = {.visit = take_chunk, .in_order = skip_chunk, .context = job};
    return indexed_scan(env, &profile->infile, &profile->header, extras, &scan);
}

static pk_error *copy_binary_ids(const pk_instr_profile *profile, pk_coverage *coverage)
{
    for (size_t i = 0; i < profile->binary_ids.count; i++) {
        pk_bytes id = profile->binary_ids.items[i];
        id.data = arena_copy(&coverage->arena, id.data, id.size);
        TRY_ALLOC(id.data && vec_push(&coverage->binary_ids, id));
    }
    return NULL;
}

pk_error *cov_profile_apply(const pk_env *env, struct cov_profile *profile, pk_coverage *coverage)
{
    if (!profile->merged)
        return coverage_find_files(coverage);
    coverage->is_boolean =
        (profile->header.flags | profile->merged->flags) & PK_INSTR_BYTE_COVERAGE;
    TRY(copy_binary_ids(profile->merged, coverage));
    struct counting job = {.coverage = coverage, .merged = profile->merged};
    TRY_ALLOC((!coverage->own_map || per_worker_reserve(&coverage->own_map->worker_arenas, env)) &&
              per_worker_reserve(&job.workers, env));
    pk_error *error = take_all(env, profile, &job);
    struct cov_evidence evidence = {.path = profile->path, .modified = profile->modified};
    FOR_EACH_WORKER (worker, &job.workers) {
        evidence.records += worker->records;
        evidence.known_records += worker->known;
        for (size_t i = 0; i < worker->suspects.count && !error; i++)
            if (!vec_push(&coverage->suspects, worker->suspects.items[i]))
                error = error_no_memory();
        vec_free(&worker->suspects);
        arena_adopt(&coverage->arena, &worker->own_arena);
    }
    per_worker_free(&job.workers, (void));
    if (!error)
        error = cov_raise_doubts(env, coverage, &evidence);

    return error ? error : coverage_find_files(coverage);
}
