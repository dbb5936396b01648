#include "ops/weights/idle.h"

#include "base/parallel.h"

enum { KEYS_PER_TASK = 32768 };

/* What one worker keeps of its current slice. */
struct sifter {
    _Alignas(64) struct arena kept; /* what the records point to, of all its slices */
    struct arena scratch;           /* the arrays below */
    struct str *texts;
    uint64_t *keys;
    name_id *ids;
    struct instr_record *records;
    struct idle_function *idle;
    size_t name_count, record_count, idle_count;
};

struct sifting {
    struct sifter sifters[MAX_WORKERS];
    pk_instr_profile *profile;
    struct idle_functions *idle;
    size_t known_names;
};

static size_t names_in(const struct instr_chunk *slice)
{
    return slice->count ? slice->records[slice->count - 1].name + 1 : 0;
}

static pk_error *start_slice(struct sifter *sifter, const struct instr_chunk *slice)
{
    struct arena *scratch = &sifter->scratch;
    size_t count = names_in(slice);
    arena_reset(scratch);
    sifter->name_count = sifter->record_count = sifter->idle_count = 0;
    TRY_ALLOC((sifter->records = ARENA_ARRAY(scratch, struct instr_record, slice->count)) &&
              (sifter->texts = ARENA_ARRAY(scratch, struct str, count)) &&
              (sifter->keys = ARENA_ARRAY(scratch, uint64_t, count)) &&
              (sifter->ids = ARENA_ARRAY(scratch, name_id, count)) &&
              (sifter->idle = ARENA_ARRAY(scratch, struct idle_function, count)));
    return NULL;
}

/* Its name is for now an index into the sifter's. Bitmaps weigh nothing. */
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
                               const struct instr_chunk *slice, size_t *next)
{
    size_t first = *next;
    name_id name = slice->records[first].name;
    struct idle_function idle = {.key = slice->keys[name]};
    bool is_known = job->known_names && sifter->ids[name] < job->known_names;
    bool is_kept = is_known;
    for (; *next < slice->count && slice->records[*next].name == name; ++*next) {
        is_kept =
            is_kept || slice->records[*next].value_count || instr_has_run(&slice->records[*next]);
        idle.record_counts[instr_has_context_bit(&slice->records[*next])]++;
    }
    if (!is_kept) {
        sifter->idle[sifter->idle_count++] = idle;
        return NULL;
    }
    for (size_t i = first; i < *next; i++)
        TRY(keep_record(sifter, slice->records[i]));
    sifter->texts[sifter->name_count] = slice->texts[name];
    sifter->keys[sifter->name_count] = idle.key;
    sifter->ids[sifter->name_count] = is_known ? sifter->ids[name] : NO_NAME;
    sifter->name_count++;
    return NULL;
}

static pk_error *sift_slice(void *context, const struct instr_chunk *slice, unsigned worker)
{
    struct sifting *job = context;
    struct sifter *sifter = &job->sifters[worker];
    struct dictionary *dictionary = job->profile->dictionary;
    TRY(start_slice(sifter, slice));
    struct name_batch names = {slice->texts, slice->keys, sifter->ids, names_in(slice)};
    /* Names that the dictionary has under these keys are right. */
    if (!job->known_names || dictionary_find(dictionary, names))
        TRY(indexed_check_keys(slice->texts, slice->keys, names.count, &sifter->scratch));
    for (size_t next = 0; next < slice->count;)
        TRY(sift_function(job, sifter, slice, &next));
    TRY(dictionary_add(
        dictionary,
        (struct name_batch){sifter->texts, sifter->keys, sifter->ids, sifter->name_count}, NULL));
    for (size_t i = 0; i < sifter->record_count; i++)
        sifter->records[i].name = sifter->ids[sifter->records[i].name];
    return NULL;
}

static pk_error *append_slice(void *context, const struct instr_chunk *slice, unsigned worker)
{
    struct sifting *job = context;
    const struct sifter *sifter = &job->sifters[worker];
    for (size_t i = 0; i < sifter->record_count; i++)
        TRY_ALLOC(vec_push(&job->profile->records, sifter->records[i]));
    for (size_t i = 0; i < sifter->idle_count; i++)
        TRY_ALLOC(vec_push(&job->idle->all, sifter->idle[i]));
    return NULL;
}

pk_error *indexed_read_active(const pk_env *env, const struct input_file *infile,
                              const struct indexed_header *header, pk_instr_profile *profile,
                              struct idle_functions *idle)
{
    TRY_ALLOC(vec_reserve(&profile->records, header->name_count) &&
              vec_reserve(&idle->all, header->name_count));
    struct sifting job = {
        .profile = profile, .idle = idle, .known_names = dictionary_count(profile->dictionary)};
    pk_error *error = indexed_scan(
        env, infile, header, profile,
        &(struct instr_scan){.visit = sift_slice, .in_order = append_slice, .context = &job});
    for (size_t i = 0; i < MAX_WORKERS; i++) {
        arena_adopt(&profile->arena, &job.sifters[i].kept);
        arena_free(&job.sifters[i].scratch);
    }
    profile->versions = version_range_of(profile);
    return error;
}

/* A file lists functions by the low bits of their keys, so the table is filled front to back. */
static pk_error *index_keys(void *context, size_t begin, size_t end, unsigned worker)
{
    const struct idle_functions *idle = context;
    for (size_t i = begin; i < end; i++) {
        uint64_t key = idle->all.items[i].key;
        for (uint64_t slot = key;; slot++) {
            uint32_t holder = 0;
            if (atomic_compare_exchange_strong(&idle->slots[slot & (idle->slot_count - 1)], &holder,
                                               (uint32_t)i + 1) ||
                idle->all.items[holder - 1].key == key)
                break;
        }
    }
    return NULL;
}

pk_error *idle_functions_index(const pk_env *env, struct idle_functions *idle)
{
    idle->slot_count = power_of_two_at_least((2 * idle->all.count) + 1);
    TRY_ALLOC(idle->slots = mem_zeroed(idle->slot_count, sizeof *idle->slots));
    return parallel_ranges(env, idle->all.count, KEYS_PER_TASK, index_keys, idle);
}

bool idle_functions_have(const struct idle_functions *idle, uint64_t key)
{
    for (uint64_t slot = key;; slot++) {
        uint32_t holder = idle->slots[slot & (idle->slot_count - 1)];
        if (!holder || idle->all.items[holder - 1].key == key)
            return holder;
    }
}

void idle_functions_free(struct idle_functions *idle)
{
    vec_free(&idle->all);
    free((void *)idle->slots);
}
