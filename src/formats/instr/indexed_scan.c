/* Reading an indexed file's whole table, in chunks of buckets that fit the cache. */
#include "formats/instr/indexed.h"

#include "base/md5.h"
#include "base/per_worker.h"
#include "formats/instr_errors.h"

enum { CHUNK_SIZE = 128 << 10, SHORT_COPY = 64 };

struct chunk_bounds {
    size_t bucket;
    uint64_t offset;
    size_t chains_before;
};

struct scan_worker {
    struct buffer bytes;
    struct arena arena, counts;
    VEC(struct instr_record) records;
    struct name_batch names;
};

struct scanning {
    const struct input_file *infile;
    const struct indexed_header *header;
    pk_instr_profile *profile;
    const struct instr_scan *scan;
    uint64_t *buckets;
    VEC(struct chunk_bounds) bounds; /* one more than there are chunks */
    uint64_t names_seen;
    PER_WORKER(struct scan_worker) workers;
};

static pk_error *cut_into_chunks(struct scanning *job)
{
    const struct indexed_header *header = job->header;
    uint64_t end = header->offsets[SECTION_TABLE];
    TRY_ALLOC(job->buckets = NEW_ARRAY(uint64_t, header->bucket_count));
    TRY(input_file_read(job->infile, header->buckets_offset, job->buckets,
                        header->bucket_count * sizeof(uint64_t)));
    struct chunk_bounds last = {0, header->items_offset, 0};
    size_t chains = 0;
    TRY_ALLOC(vec_push(&job->bounds, last));
    for (size_t bucket = 0; bucket < header->bucket_count; bucket++) {
        uint64_t offset = job->buckets[bucket];
        if (offset >= last.offset + CHUNK_SIZE && offset < end) {
            last = (struct chunk_bounds){bucket, offset, chains};
            TRY_ALLOC(vec_push(&job->bounds, last));
        }
        chains += offset != 0;
    }
    TRY_ALLOC(vec_push(&job->bounds, (struct chunk_bounds){header->bucket_count, end, chains}));
    return NULL;
}

/*
 * A loop over the counters would be mispredicted for nearly every record. So a short list is copied
 * with the bytes after it, for which the chunk and the arena have room.
 */
static ALWAYS_INLINE uint64_t *copy_counters(const struct indexed_record *stored,
                                             struct arena *arena)
{
    size_t size = stored->counter_count * sizeof(uint64_t);
    if (size > SHORT_COPY || arena->left <= SHORT_COPY)
        return arena_copy(arena, stored->counters, size);
    return memcpy(arena_alloc(arena, size, 1), stored->counters, SHORT_COPY);
}

static ALWAYS_INLINE pk_error *decode_record(const struct indexed_record *stored, name_id name,
                                             struct scan_worker *worker)
{
    TRY_ALLOC(vec_reserve(&worker->records, 1));
    struct instr_record *record = &worker->records.items[worker->records.count++];
    *record = (struct instr_record){.hash = stored->hash,
                                    .name = name,
                                    .counter_count = stored->counter_count,
                                    .bitmap_size = stored->bitmap_size,
                                    .value_count = stored->values.value_count};
    TRY_ALLOC(record->counters = copy_counters(stored, &worker->counts));
    for (size_t kind = 0; kind < PK_VALUE_KINDS; kind++)
        record->site_counts[kind] = stored->values.kinds[kind].site_count;
    if (record->bitmap_size)
        TRY_ALLOC(record->bitmap = ARENA_ARRAY(&worker->counts, uint8_t, record->bitmap_size));
    for (size_t i = 0; i < record->bitmap_size; i++)
        record->bitmap[i] = stored->bitmap[i * stored->bitmap_stride];
    if (record->value_count) {
        TRY_ALLOC(record->values = ARENA_ARRAY(&worker->counts, pk_value, record->value_count));
        value_data_decode(&stored->values, record->values);
    }
    return NULL;
}

static ALWAYS_INLINE pk_error *decode_item(struct indexed_item *item, uint32_t version,
                                           name_id name, struct scan_worker *worker)
{
    do {
        struct indexed_record stored;
        const char *fault = indexed_next_record(&item->records, version, &stored);
        if (fault)
            return MALFORMED("in '%.*s', %s", STR_EXCERPT(item->name), fault);
        TRY(decode_record(&stored, name, worker));
    } while (cursor_left(&item->records));
    return NULL;
}

static ALWAYS_INLINE pk_error *decode_buckets(const struct scanning *job,
                                              const struct chunk_bounds *bounds,
                                              struct cursor *cursor, struct scan_worker *worker)
{
    size_t most = (cursor->size / INDEXED_ITEM_HEADER_SIZE) + 1;
    most = MIN(most, job->header->name_count);
    struct str *texts = ARENA_ARRAY(&worker->arena, struct str, most);
    uint64_t *keys = ARENA_ARRAY(&worker->arena, uint64_t, most);
    name_id *ids = ARENA_ARRAY(&worker->arena, name_id, most);
    TRY_ALLOC(texts && keys && ids);
    size_t chains_left = bounds[1].chains_before - bounds[0].chains_before;
    /* The lengths of chains are random, so the walk goes by items and does not branch on them. */
    size_t count = 0;
    for (size_t items_left = 0, bucket = bounds[0].bucket; chains_left | items_left; count++) {
        size_t starts_chain = !items_left;
        size_t chain_offset = bounds->offset + cursor->pos;
        items_left |= load_u16(cursor->data + cursor->pos) & -starts_chain;
        chains_left -= starts_chain;
        cursor_take(cursor, starts_chain, sizeof(uint16_t));
        struct indexed_item item;
        if (!indexed_next_item(cursor, &item) || count == most || !item.name.size || !items_left--)
            return MALFORMED("an entry of the table has an impossible size");
        size_t own = item.key & (job->header->bucket_count - 1);
        uint64_t not_next_chain =
            (job->buckets[own] ^ chain_offset) | (own < bucket) | (own >= bounds[1].bucket);
        if ((not_next_chain & -starts_chain) | ((own ^ bucket) & (starts_chain - 1)))
            return MALFORMED("the key of '%.*s' is in the wrong bucket", STR_EXCERPT(item.name));
        bucket = own;
        texts[count] = item.name;
        keys[count] = item.key;
        TRY(decode_item(&item, job->header->version, (name_id)count, worker));
    }
    worker->names = (struct name_batch){texts, keys, ids, count};
    bool is_last = bounds[1].bucket == job->header->bucket_count;
    if (cursor->failed || cursor_left(cursor) >= (is_last ? 8 : 1))
        return MALFORMED("the table holds bytes that no bucket points to");
    return NULL;
}

pk_error *indexed_check_keys(const struct str *texts, const uint64_t *keys, size_t count,
                             struct arena *scratch)
{
    uint64_t *right = ARENA_ARRAY(scratch, uint64_t, count);
    TRY_ALLOC(right);
    md5_keys(texts, count, right);
    for (size_t i = 0; i < count; i++)
        if (keys[i] != right[i])
            return MALFORMED("the name '%.*s' does not match its key", STR_EXCERPT(texts[i]));
    return NULL;
}

/* A name that the dictionary already has under this key is right without hashing it again. */
static pk_error *check_names(struct dictionary *dictionary, struct name_batch names,
                             struct arena *arena)
{
    size_t missing = dictionary_find(dictionary, names);
    if (!missing)
        return NULL;
    struct str *texts = ARENA_ARRAY(arena, struct str, missing);
    uint64_t *keys = ARENA_ARRAY(arena, uint64_t, missing);
    TRY_ALLOC(texts && keys);
    for (size_t i = 0, next = 0; i < names.count; i++) {
        if (names.ids[i] == NO_NAME) {
            texts[next] = names.texts[i];
            keys[next++] = names.keys[i];
        }
    }
    TRY(indexed_check_keys(texts, keys, missing, arena));
    return dictionary_add(dictionary, names, NULL);
}

static struct instr_chunk chunk_of(const struct scan_worker *worker)
{
    return (struct instr_chunk){worker->records.items, worker->records.count, worker->names.texts,
                                worker->names.keys};
}

static pk_error *read_chunk(void *context, size_t index, unsigned number)
{
    const struct scanning *job = context;
    struct scan_worker *worker = per_worker_at(&job->workers, number);
    const struct chunk_bounds *bounds = &job->bounds.items[index];
    size_t size = bounds[1].offset - bounds[0].offset;
    arena_reset(&worker->arena);
    if (!job->scan->keeps)
        arena_reset(&worker->counts);
    worker->records.count = 0;
    TRY_ALLOC(buffer_space(&worker->bytes, size + SHORT_COPY));
    TRY(input_file_read(job->infile, bounds->offset, worker->bytes.data, size));
    struct cursor cursor = cursor_over(worker->bytes.data, size);
    pk_error *error = decode_buckets(job, bounds, &cursor, worker);
    TRY(error_at_byte(error, bounds->offset + cursor.pos));
    if (job->scan->keeps) {
        TRY(error_at_byte(check_names(job->profile->dictionary, worker->names, &worker->arena),
                          bounds->offset));
        for (size_t i = 0; i < worker->records.count; i++)
            worker->records.items[i].name = worker->names.ids[worker->records.items[i].name];
    }
    struct instr_chunk chunk = chunk_of(worker);
    return job->scan->visit ? job->scan->visit(job->scan->context, &chunk, number) : NULL;
}

static pk_error *deliver_chunk(void *context, size_t index, unsigned number)
{
    struct scanning *job = context;
    job->names_seen += per_worker_at(&job->workers, number)->names.count;
    struct instr_chunk chunk = chunk_of(per_worker_at(&job->workers, number));
    return job->scan->in_order(job->scan->context, &chunk, number);
}

static pk_error *scan_chunks(const pk_env *env, struct scanning *job)
{
    TRY(cut_into_chunks(job));
    TRY_ALLOC(per_worker_reserve(&job->workers, env));
    if (job->scan->keeps)
        arena_adopt(&per_worker_at(&job->workers, 0)->counts, &job->profile->arena);
    pk_error *error = parallel_pipeline(env, job->bounds.count - 1, read_chunk, deliver_chunk, job);
    FOR_EACH_WORKER (worker, &job->workers) {
        buffer_free(&worker->bytes);
        arena_free(&worker->arena);
        if (job->scan->keeps)
            arena_adopt(&job->profile->arena, &worker->counts);
        arena_free(&worker->counts);
        vec_free(&worker->records);
    }
    per_worker_free(&job->workers, (void));
    TRY(error);
    if (job->names_seen != job->header->name_count)
        return error_at_byte(MALFORMED("the table claims %" PRIu64 " names and holds %" PRIu64,
                                       job->header->name_count, job->names_seen),
                             job->header->offsets[SECTION_TABLE]);
    return input_file_check_unchanged(job->infile);
}

pk_error *indexed_scan(const pk_env *env, const struct input_file *infile,
                       const struct indexed_header *header, pk_instr_profile *profile,
                       const struct instr_scan *scan)
{
    TRY(error_in_file(indexed_read_extras(env, infile, header, profile), infile->path));
    if (scan->keeps) {
        TRY_ALLOC(vec_reserve(&profile->records, header->name_count + (header->name_count / 16)));
        TRY(dictionary_expect(profile->dictionary, header->name_count));
    }
    struct scanning job = {.infile = infile, .header = header, .profile = profile, .scan = scan};
    pk_error *error = scan_chunks(env, &job);
    free(job.buckets);
    vec_free(&job.bounds);
    return error_in_file(error, infile->path);
}
