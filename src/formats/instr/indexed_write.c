/* Writing the indexed format front to back: sizes are worked out first, so that pipes work. */
#include "formats/instr/indexed.h"

#include "base/output.h"
#include "base/parallel.h"
#include "formats/chained_table.h"
#include "formats/instr/binary_ids.h"
#include "formats/memprof/section.h"
#include "formats/name_blob.h"
#include "model/instr/table_order.h"

enum { CHUNK_SIZE = 256 << 10, PREFETCH_DISTANCE = 8, RECORDS_PER_TASK = 8192 };

struct writing {
    const pk_instr_profile *profile;
    uint32_t version;
    bool as_llvm_would;
    /* For each name. */
    size_t name_count;
    uint32_t *first_record;
    uint64_t *keys, *sizes;
    _Atomic uint64_t total_size;
    uint32_t *names_before; /* each task's records */
    struct chained_table table;
    struct arena arena;
};

static uint64_t record_size(const struct instr_record *record, uint32_t version)
{
    uint64_t words = 2 + (uint64_t)record->counter_count;
    if (version >= INDEXED_BYTE_BITMAPS)
        words += 2 + (align_up(record->bitmap_size, 8) / 8);
    else if (version >= INDEXED_BITMAPS)
        words += 1 + (uint64_t)record->bitmap_size;
    return (words * sizeof(uint64_t)) + value_data_size(record);
}

static char *put_record(char *to, const struct instr_record *record, uint32_t version)
{
    to = put_u64(put_u64(to, record->hash), record->counter_count);
    for (size_t i = 0; i < record->counter_count; i++)
        to = put_u64(to, record->counters[i]);
    if (version >= INDEXED_BITMAPS)
        to = put_u64(to, record->bitmap_size);
    if (version >= INDEXED_BYTE_BITMAPS) {
        size_t padded = align_up(record->bitmap_size, 8) + sizeof(uint64_t);
        copy_bytes(memset(to, 0, padded), record->bitmap, record->bitmap_size);
        to += padded;
    } else {
        for (size_t i = 0; i < record->bitmap_size; i++)
            to = put_u64(to, record->bitmap[i]);
    }
    return value_data_encode(record, to);
}

static pk_error *put_several_records(char *to, const struct instr_record *records, size_t count,
                                     const struct writing *job)
{
    AUTO_FREE struct keyed *order = NEW_ARRAY(struct keyed, count);
    TRY_ALLOC(order);
    for (size_t i = 0; i < count; i++)
        order[i] = (struct keyed){records[i].hash, i};
    /* LLVM's order depends on that of arrival, which a merge in shards would not keep. */
    TRY_ALLOC(job->as_llvm_would || sort_keyed(order, count));
    TRY_ALLOC(order_as_hash_table(order, count));
    for (size_t i = 0; i < count; i++)
        to = put_record(to, &records[order[i].value], job->version);
    return NULL;
}

static pk_error *render_item(const struct writing *job, uint32_t item, struct buffer *to)
{
    const struct instr_record *records = job->profile->records.items + job->first_record[item];
    size_t count = job->first_record[item + 1] - job->first_record[item];
    struct str name = instr_name(job->profile, records->name);
    char *at = buffer_space(to, job->sizes[item]);
    TRY_ALLOC(at);
    buffer_advance(to, at + job->sizes[item]);
    at = put_u64(put_u64(at, job->keys[item]), name.size);
    at = put_bytes(put_u64(at, job->sizes[item] - INDEXED_ITEM_HEADER_SIZE - name.size), name.data,
                   name.size);
    if (count > 1)
        return put_several_records(at, records, count, job);
    put_record(at, records, job->version);
    return NULL;
}

/*
 * Bucket order is random in memory, so each level of indirection is fetched ahead of the next. For
 * a million functions, writing takes nearly three times as long without this.
 */
static ALWAYS_INLINE void prefetch_after(const struct writing *job, size_t position)
{
    if (position + (4 * PREFETCH_DISTANCE) >= job->name_count)
        return;
    const uint32_t *ahead = job->table.order + position;
    const struct instr_record *records = job->profile->records.items;
    const struct str *texts = job->profile->dictionary->names.texts.items;
    __builtin_prefetch(&job->first_record[ahead[4 * PREFETCH_DISTANCE]]);
    __builtin_prefetch(&records[job->first_record[ahead[3 * PREFETCH_DISTANCE]]]);
    uint32_t soon = ahead[2 * PREFETCH_DISTANCE];
    __builtin_prefetch(&texts[records[job->first_record[soon]].name]);
    __builtin_prefetch(records[job->first_record[soon]].counters);
    __builtin_prefetch(&job->keys[soon]);
    __builtin_prefetch(&job->sizes[soon]);
    struct str name = texts[records[job->first_record[ahead[PREFETCH_DISTANCE]]].name];
    __builtin_prefetch(name.data);
    __builtin_prefetch(name.data + (name.size / 2));
    __builtin_prefetch(name.data + name.size - 1);
}

static pk_error *render_buckets(void *context, size_t begin, size_t end, unsigned worker,
                                struct buffer *to)
{
    const struct writing *job = context;
    for (size_t bucket = begin; bucket < end; bucket++) {
        chained_table_begin_bucket(&job->table, bucket, to);
        for (size_t i = job->table.starts[bucket]; i < job->table.starts[bucket + 1]; i++) {
            prefetch_after(job, i);
            TRY(render_item(job, job->table.order[i], to));
        }
    }
    return NULL;
}

static pk_error *count_names(void *context, size_t begin, size_t end, unsigned worker)
{
    const struct writing *job = context;
    uint32_t count = 0;
    for (size_t i = begin; i < end; i++)
        count += instr_starts_name(job->profile->records.items, i);
    job->names_before[(begin / RECORDS_PER_TASK) + 1] = count;
    return NULL;
}

/* Each task takes the names that start in its range. */
static pk_error *measure_names(void *context, size_t begin, size_t end, unsigned worker)
{
    struct writing *job = context;
    const struct names *names = &job->profile->dictionary->names;
    const struct instr_record *records = job->profile->records.items;
    size_t item = job->names_before[begin / RECORDS_PER_TASK];
    uint64_t total = 0;
    while (begin < end && !instr_starts_name(records, begin))
        begin++;
    for (size_t i = begin; i < end; item++) {
        name_id ahead = records[MIN(i + (2 * PREFETCH_DISTANCE), end - 1)].name;
        __builtin_prefetch(&names->texts.items[ahead]);
        __builtin_prefetch(&names->keys.items[ahead]);
        job->first_record[item] = (uint32_t)i;
        job->keys[item] = names_key(names, records[i].name);
        uint64_t size = INDEXED_ITEM_HEADER_SIZE + names_text(names, records[i].name).size;
        do
            size += record_size(&records[i++], job->version);
        while (i < job->profile->records.count && !instr_starts_name(records, i));
        total += job->sizes[item] = size;
    }
    job->total_size += total;
    return NULL;
}

static pk_error *plan_table(const pk_env *env, struct writing *job)
{
    size_t count = job->profile->records.count;
    size_t tasks = (count + RECORDS_PER_TASK - 1) / RECORDS_PER_TASK;
    job->names_before = ARENA_ZEROED(&job->arena, uint32_t, tasks + 1);
    job->first_record = ARENA_ARRAY(&job->arena, uint32_t, count + 1);
    job->keys = ARENA_ARRAY(&job->arena, uint64_t, count);
    job->sizes = ARENA_ARRAY(&job->arena, uint64_t, count);
    TRY_ALLOC(job->names_before && job->first_record && job->keys && job->sizes);
    TRY(parallel_ranges(env, count, RECORDS_PER_TASK, count_names, job));
    for (size_t task = 0; task < tasks; task++)
        job->names_before[task + 1] += job->names_before[task];
    job->name_count = job->names_before[tasks];
    job->first_record[job->name_count] = (uint32_t)count;
    TRY(parallel_ranges(env, count, RECORDS_PER_TASK, measure_names, job));
    return chained_table_plan(env, &job->table, job->keys, job->name_count);
}

static pk_error *render_summary(const pk_env *env, const pk_instr_profile *profile,
                                bool context_bit, struct buffer *to)
{
    pk_summary summary;
    TRY(instr_summarize(env, profile, context_bit, &summary));
    const uint64_t fields[] = {summary.functions,          summary.counts,
                               summary.max_function_count, summary.max_count,
                               summary.max_internal_count, summary.total_count};
    buffer_u64(to, COUNT_OF(fields));
    buffer_u64(to, summary.cutoff_count);
    buffer_bytes(to, fields, sizeof fields);
    for (size_t i = 0; i < summary.cutoff_count; i++) {
        buffer_u64(to, summary.cutoffs[i].cutoff);
        buffer_u64(to, summary.cutoffs[i].min_count);
        buffer_u64(to, summary.cutoffs[i].counts);
    }
    return NULL;
}

static pk_error *render_vtable_names(const pk_instr_profile *profile, struct buffer *to)
{
    size_t count = profile->vtable_names.count;
    AUTO_FREE struct str *names = NEW_ARRAY(struct str, count);
    TRY_ALLOC(names);
    for (size_t i = 0; i < count; i++)
        names[i] = instr_name(profile, profile->vtable_names.items[i]);
    SCOPED(buffer_free) struct buffer blob = {0};
    TRY(name_blob_encode(names, count, &blob));
    buffer_u64(to, blob.size);
    buffer_str(to, buffer_text(&blob));
    buffer_repeat(to, 0, -blob.size % 8);
    return NULL;
}

static pk_error *write_traces(const pk_instr_profile *profile, pk_output *output)
{
    const uint64_t counts[] = {profile->traces.count, profile->traces_seen};
    TRY(pk_output_write(output, counts, sizeof counts));
    for (size_t i = 0; i < profile->traces.count; i++) {
        const struct instr_trace *trace = &profile->traces.items[i];
        const uint64_t head[] = {trace->weight, trace->count};
        TRY(pk_output_write(output, head, sizeof head));
        TRY(pk_output_write(output, trace->keys, trace->count * sizeof *trace->keys));
    }
    return NULL;
}

/* All from the bucket array up to the traces. */
static pk_error *render_tail(const pk_env *env, const struct writing *job, uint32_t target_llvm,
                             uint64_t items_offset, uint64_t *offsets, struct buffer *to)
{
    const pk_instr_profile *profile = job->profile;
    offsets[SECTION_TABLE] = items_offset;
    TRY(chained_table_finish(env, &job->table, job->sizes, &offsets[SECTION_TABLE], to));
    uint64_t start =
        offsets[SECTION_TABLE] + ((2 + job->table.bucket_count) * sizeof(uint64_t)) - to->size;
    if (profile->memprof) {
        offsets[SECTION_MEMPROF] = start + to->size;
        TRY(memprof_section_write(env, profile->memprof, target_llvm, offsets[SECTION_MEMPROF],
                                  to));
    }
    offsets[SECTION_BINARY_IDS] = start + to->size;
    if (job->version >= INDEXED_BINARY_IDS)
        binary_ids_write(profile, to);
    offsets[SECTION_VTABLE_NAMES] = start + to->size;
    if (job->version >= INDEXED_VTABLE_NAMES)
        TRY(render_vtable_names(profile, to));
    if (profile->flags & PK_INSTR_TEMPORAL)
        offsets[SECTION_TRACES] = start + to->size;
    return buffer_check(to);
}

static void writing_free(struct writing *job)
{
    arena_free(&job->arena);
    chained_table_free(&job->table);
}

pk_error *indexed_write(const pk_env *env, const pk_instr_profile *profile, uint32_t version,
                        uint32_t target_llvm, pk_output *output)
{
    SCOPED(writing_free)
    struct writing job = {
        .profile = profile, .version = version, .as_llvm_would = target_llvm != 0};
    SCOPED(buffer_free) struct buffer summaries = {0};
    TRY(plan_table(env, &job));
    TRY(render_summary(env, profile, false, &summaries));
    if (profile->flags & PK_INSTR_CONTEXT_SENSITIVE)
        TRY(render_summary(env, profile, true, &summaries));

    enum { FIXED_WORDS = 4 };
    uint64_t header[FIXED_WORDS + INDEXED_SECTIONS] = {INDEXED_MAGIC, profile->flags | version};
    size_t header_size = (FIXED_WORDS + indexed_section_count(version)) * sizeof *header;
    SCOPED(buffer_free) struct buffer tail = {0};
    TRY(render_tail(env, &job, target_llvm, header_size + summaries.size, header + FIXED_WORDS,
                    &tail));

    TRY(pk_output_write(output, header, header_size));
    TRY(output_drain(output, &summaries));
    size_t grain = MAX(job.table.bucket_count / ((job.total_size / CHUNK_SIZE) + 1), 1);
    TRY(output_render(env, output, job.table.bucket_count, grain, render_buckets, &job));
    TRY(output_drain(output, &tail));
    return profile->flags & PK_INSTR_TEMPORAL ? write_traces(profile, output) : NULL;
}
