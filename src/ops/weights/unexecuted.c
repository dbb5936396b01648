#include "ops/weights/unexecuted.h"

#include "base/per_worker.h"

enum { KEYS_PER_TASK = 32768 };

/* What one worker keeps of its current chunk. */
struct sifter {
    struct arena kept;    /* what the records point to, of all its chunks */
    struct arena scratch; /* the arrays below */
    struct str *texts;
    uint64_t *keys;
    name_id *ids;
    struct instr_record *records;
    struct unexecuted_function *unexecuted;
    size_t name_count, record_count, unexecuted_count;
};

struct sifting {
    PER_WORKER(struct sifter) sifters;
    pk_instr_profile *profile;
    struct unexecuted_functions *unexecuted;
    size_t known_names;
};

static size_t names_in(const struct instr_chunk *chunk)
{
    return chunk->count ? chunk->records[chunk->count - 1].name + 1 : 0;
}

static pk_error *start_chunk(struct sifter *sifter, const struct instr_chunk *chunk)
{
    struct arena *scratch = &sifter->scratch;
    size_t count = names_in(chunk);
    arena_reset(scratch);
    sifter->name_count = sifter->record_count = sifter->unexecuted_count = 0;
    TRY_ALLOC((sifter->records = ARENA_ARRAY(scratch, struct instr_record, chunk->count)) &&
              (sifter->texts = ARENA_ARRAY(scratch, struct str, count)) &&
              (sifter->keys = ARENA_ARRAY(scratch, uint64_t, count)) &&
              (sifter->ids = ARENA_ARRAY(scratch, name_id, count)) &&
              (sifter->unexecuted = ARENA_ARRAY(scratch, struct unexecuted_function, count)));
    return NULL;
}

/* The record's name is for now an index into the sifter's names. Bitmaps weigh nothing. */
static pk_error *keep_record(struct sifter *sifter, struct instr_record record)
{
    record.name = (name_id)sifter->name_count;
    record.bitmap = NULL;
    record.bitmap_size = 0;
    TRY_ALLOC((record.counters = arena_copy(&sifter->kept, record.counters,
                                            record.counter_count * sizeof *record.counters)) &&
              (record.values = arena_copy(&sifter->kept, record.values,
                                          record.value_count * sizeof *record.values)));
    sifter->records[sifter->record_count++] = record;
    return NULL;
}

/* Takes the function whose records start at *next. */
static pk_error *sift_function(const struct sifting *job, struct sifter *sifter,
                               const struct instr_chunk *chunk, size_t *next)
{
    size_t first = *next;
    name_id name = chunk->records[first].name;
    struct unexecuted_function unexecuted = {.key = chunk->keys[name]};
    bool is_known = job->known_names && sifter->ids[name] < job->known_names;
    bool is_kept = is_known;
    for (; *next < chunk->count && chunk->records[*next].name == name; ++*next) {
        is_kept =
            is_kept || chunk->records[*next].value_count || instr_has_run(&chunk->records[*next]);
        unexecuted.record_counts[instr_has_context_bit(&chunk->records[*next])]++;
    }
    if (!is_kept) {
        sifter->unexecuted[sifter->unexecuted_count++] = unexecuted;
        return NULL;
    }
    for (size_t i = first; i < *next; i++)
        TRY(keep_record(sifter, chunk->records[i]));
    sifter->texts[sifter->name_count] = chunk->texts[name];
    sifter->keys[sifter->name_count] = unexecuted.key;
    sifter->ids[sifter->name_count] = is_known ? sifter->ids[name] : NO_NAME;
    sifter->name_count++;
    return NULL;
}

static pk_error *sift_chunk(void *context, const struct instr_chunk *chunk, unsigned worker)
{
    struct sifting *job = context;
    struct sifter *sifter = per_worker_at(&job->sifters, worker);
    struct dictionary *dictionary = job->profile->dictionary;
    TRY(start_chunk(sifter, chunk));
    struct name_batch names = {chunk->texts, chunk->keys, sifter->ids, names_in(chunk)};
    /* Names that the dictionary has under these keys are right. */
    if (!job->known_names || dictionary_find(dictionary, names))
        TRY(indexed_check_keys(chunk->texts, chunk->keys, names.count, &sifter->scratch));
    for (size_t next = 0; next < chunk->count;)
        TRY(sift_function(job, sifter, chunk, &next));
    TRY(dictionary_add(
        dictionary,
        (struct name_batch){sifter->texts, sifter->keys, sifter->ids, sifter->name_count}, NULL));
    for (size_t i = 0; i < sifter->record_count; i++)
        sifter->records[i].name = sifter->ids[sifter->records[i].name];
    return NULL;
}

static pk_error *append_chunk(void *context, const struct instr_chunk *chunk, unsigned worker)
{
    struct sifting *job = context;
    const struct sifter *sifter = per_worker_at(&job->sifters, worker);
    for (size_t i = 0; i < sifter->record_count; i++)
        TRY_ALLOC(vec_push(&job->profile->records, sifter->records[i]));
    for (size_t i = 0; i < sifter->unexecuted_count; i++)
        TRY_ALLOC(vec_push(&job->unexecuted->all, sifter->unexecuted[i]));
    return NULL;
}

pk_error *indexed_read_executed(const pk_env *env, const struct input_file *infile,
                                const struct indexed_header *header, pk_instr_profile *profile,
                                struct unexecuted_functions *unexecuted)
{
    TRY_ALLOC(vec_reserve(&profile->records, header->name_count) &&
              vec_reserve(&unexecuted->all, header->name_count));
    struct sifting job = {.profile = profile,
                          .unexecuted = unexecuted,
                          .known_names = dictionary_count(profile->dictionary)};
    TRY_ALLOC(per_worker_reserve(&job.sifters, env));
    pk_error *error = indexed_scan(
        env, infile, header, profile,
        &(struct instr_scan){.visit = sift_chunk, .in_order = append_chunk, .context = &job});
    FOR_EACH_WORKER (sifter, &job.sifters) {
        arena_adopt(&profile->arena, &sifter->kept);
        arena_free(&sifter->scratch);
    }
    per_worker_free(&job.sifters, (void));
    profile->versions = version_range_of(profile);
    return error;
}

/* A file lists functions by the low bits of their keys, so the table is filled front to back. */
static pk_error *index_keys(void *context, size_t begin, size_t end, unsigned worker)
{
    const struct unexecuted_functions *unexecuted = context;
    for (size_t i = begin; i < end; i++) {
        uint64_t key = unexecuted->all.items[i].key;
        for (uint64_t slot = key;; slot++) {
            uint32_t holder = 0;
            if (atomic_compare_exchange_strong(
                    &unexecuted->slots[slot & (unexecuted->slot_count - 1)], &holder,
                    (uint32_t)i + 1) ||
                unexecuted->all.items[holder - 1].key == key)
                break;
        }
    }
    return NULL;
}

pk_error *unexecuted_index(const pk_env *env, struct unexecuted_functions *unexecuted)
{
    if (unexecuted->slots)
        return NULL;
    unexecuted->slot_count = power_of_two_at_least((2 * unexecuted->all.count) + 1);
    TRY_ALLOC(unexecuted->slots = mem_zeroed(unexecuted->slot_count, sizeof *unexecuted->slots));
    return parallel_ranges(env, unexecuted->all.count, KEYS_PER_TASK, index_keys, unexecuted);
}

bool unexecuted_have(const struct unexecuted_functions *unexecuted, uint64_t key)
{
    for (uint64_t slot = key;; slot++) {
        uint32_t holder = unexecuted->slots[slot & (unexecuted->slot_count - 1)];
        if (!holder || unexecuted->all.items[holder - 1].key == key)
            return holder;
    }
}

void unexecuted_free(struct unexecuted_functions *unexecuted)
{
    vec_free(&unexecuted->all);
    free((void *)unexecuted->slots);
}
