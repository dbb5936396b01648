#include "formats/instr/indexed_layout.h"

#include "base/parallel.h"
#include "base/wordwise.h"

enum { BYTES_PER_READ = 128 << 10, BYTES_PER_TASK = 2 << 20 };

/* The items and the bucket array. */
static uint64_t table_size(const struct indexed_header *header)
{
    return header->buckets_offset + (header->bucket_count * sizeof(uint64_t)) -
           header->items_offset;
}

struct raw_shape indexed_shape(const struct indexed_header *header)
{
    return (struct raw_shape){.magic = INDEXED_MAGIC,
                              .version_word = header->flags | header->version,
                              .record_count = header->name_count,
                              .names_size = table_size(header),
                              .counters_delta = header->items_offset};
}

bool indexed_can_be_layout(const struct indexed_header *header, const pk_instr_profile *profile)
{
    for (size_t i = 0; i < profile->records.count; i++) {
        const struct instr_record *record = &profile->records.items[i];
        const uint32_t *sites = record->site_counts;
        if (record->value_count || record->bitmap_size || instr_is_pseudo(record) ||
            (sites[0] | sites[1] | sites[2]) > UINT16_MAX)
            return false;
    }
    return profile->records.count && table_size(header) <= UINT32_MAX;
}

/* Takes the records of one name. False if they are not those that were read before. */
static bool take_records(struct indexed_item *item, uint32_t version, struct raw_layout *layout,
                         uint64_t *counters, size_t *done)
{
    do {
        struct indexed_record stored;
        if (*done == layout->function_count ||
            indexed_next_record(&item->records, version, &stored))
            return false;
        const struct raw_function *function = &layout->functions[(*done)++];
        if (stored.counter_count != function->counter_count)
            return false;
        size_t offset = (size_t)((const char *)stored.counters - layout->stored_table);
        for (size_t i = 0; i < stored.counter_count; i++, offset += sizeof(uint64_t)) {
            layout->counter_offsets[function->first_counter + i] = (uint32_t)offset;
            counters[function->first_counter + i] = load_u64(layout->stored_table + offset);
            store_u64(layout->stored_table + offset, 0);
        }
    } while (cursor_left(&item->records));
    return true;
}

struct copying {
    const struct input_file *infile;
    uint64_t offset;
    char *to;
};

static pk_error *copy_range(void *context, size_t begin, size_t end, unsigned worker)
{
    const struct copying *job = context;
    return input_file_read(job->infile, job->offset + begin, job->to + begin, end - begin);
}

pk_error *indexed_make_layout(const pk_env *env, const struct input_file *infile,
                              const struct indexed_header *header, const pk_instr_profile *profile,
                              struct raw_layout *layout, struct raw_runs *runs)
{
    size_t count = layout->function_count = profile->records.count;
    layout->shape = indexed_shape(header);
    layout->versions = profile->versions;
    TRY_ALLOC(layout->functions = ARENA_ARRAY(&layout->arena, struct raw_function, count));
    for (size_t i = 0; i < count; i++) {
        const struct instr_record *record = &profile->records.items[i];
        const uint32_t *sites = record->site_counts;
        layout->functions[i] = (struct raw_function){
            .hash = record->hash,
            .name = record->name,
            .first_counter = (uint32_t)layout->shape.counter_count,
            .counter_count = record->counter_count,
            .site_counts = {(uint16_t)sites[0], (uint16_t)sites[1], (uint16_t)sites[2]}};
        layout->shape.counter_count += record->counter_count;
    }
    layout->stored_table = ARENA_ARRAY(&layout->arena, char, table_size(header));
    layout->counter_offsets = ARENA_ARRAY(&layout->arena, uint32_t, layout->shape.counter_count);
    TRY_ALLOC(layout->stored_table && layout->counter_offsets &&
              vec_reserve(&runs->counters, layout->shape.counter_count) &&
              vec_push(&runs->runs, (struct raw_run){.layout = layout}));
    TRY(parallel_ranges(env, table_size(header), BYTES_PER_TASK, copy_range,
                        &(struct copying){infile, header->items_offset, layout->stored_table}));
    struct cursor cursor = cursor_over(layout->stored_table, table_size(header));
    bool agrees = true;
    for (size_t done = 0; agrees && done < count;) {
        struct indexed_item item;
        for (unsigned left = cursor_u16(&cursor); agrees && left; left--)
            agrees = indexed_next_item(&cursor, &item) &&
                     take_records(&item, header->version, layout, runs->counters.items, &done);
        agrees &= !cursor.failed;
    }
    return agrees ? input_file_check_unchanged(infile)
                  : error_new(PK_IO, "the file changed while it was being read");
}

pk_error *indexed_read_run(struct buffer *scratch, const struct input_file *infile,
                           const struct indexed_header *header, const struct raw_layout *layout,
                           struct raw_runs *runs)
{
    struct raw_shape shape = indexed_shape(header);
    size_t count = shape.counter_count = layout->shape.counter_count;
    if (memcmp(&shape, &layout->shape, sizeof shape) != 0)
        return NULL;
    scratch->size = 0;
    char *chunk = buffer_space(scratch, BYTES_PER_READ);
    TRY_ALLOC(chunk && vec_reserve(&runs->counters, count));
    uint64_t *counters = runs->counters.items;
    const uint32_t *offsets = layout->counter_offsets;
    for (size_t start = 0, next = 0, end; start < table_size(header); start = end) {
        end = MIN(start + BYTES_PER_READ, table_size(header));
        TRY(input_file_read(infile, header->items_offset + start, chunk, end - start));
        for (; next < count && offsets[next] + sizeof(uint64_t) <= end; next++) {
            counters[next] = load_u64(chunk + (offsets[next] - start));
            store_u64(chunk + (offsets[next] - start), 0);
        }
        /* A counter that the chunk's end would cut starts the next chunk. */
        if (next < count)
            end = MIN(end, offsets[next]);
        if (memcmp(chunk, layout->stored_table + start, end - start) != 0)
            return NULL;
    }
    /* A pseudo count does not add up as the others do. */
    if (words_or(cpu_level(), counters, count) >> 63)
        return NULL;
    TRY(input_file_check_unchanged(infile));
    TRY_ALLOC(vec_push(&runs->runs, (struct raw_run){.layout = layout}));
    return NULL;
}
