#include "formats/instr_errors.h"
#include "formats/memprof/radix_tree.h"
#include "formats/memprof/section.h"

pk_error *memprof_section_damaged(const char *part)
{
    return MALFORMED("the MemProf section has damaged %s", part);
}

static struct cursor part_of(struct str bytes, uint64_t start, uint64_t end)
{
    struct cursor part = cursor_over(bytes.data, MIN(end, bytes.size));
    part.failed = end > bytes.size;
    cursor_seek(&part, start);
    return part;
}

/* The items of a hash table lie before its buckets, which start with two counts. */
static struct cursor table_items(struct str bytes, uint64_t start, uint64_t buckets,
                                 uint64_t *count)
{
    struct cursor counts = part_of(bytes, buckets, bytes.size);
    uint64_t bucket_count = cursor_u64(&counts);
    *count = cursor_u64(&counts);
    struct cursor items = part_of(bytes, start, buckets);
    items.failed |= !cursor_has(&counts, bucket_count, sizeof(uint64_t));
    return items;
}

static bool read_schema(struct memprof_section *section, struct cursor *header)
{
    uint64_t count = cursor_u64(header);
    for (size_t i = 0; i < count; i++) {
        uint64_t field = cursor_u64(header) - 1;
        if (field >= MEMPROF_FIELD_COUNT || section->schema >> field & 1)
            return false;
        section->schema |= 1U << field;
        section->fields[section->field_count++] = (uint8_t)field;
    }
    return !header->failed;
}

/* Later versions of LLVM may append fields. */
static void read_summary(struct memprof_section *section, struct cursor *header)
{
    uint32_t count = cursor_u32(header);
    const uint8_t *fields = cursor_take(header, count, sizeof(uint64_t));
    if (fields && count >= MEMPROF_SUMMARY_FIELDS)
        memcpy(&section->summary, fields, sizeof section->summary);
    else
        header->failed = true;
}

pk_error *memprof_section_open(struct memprof_section *section, struct str bytes, uint64_t offset)
{
    struct cursor header = cursor_over(bytes.data, bytes.size);
    uint64_t version = cursor_u64(&header);
    *section = (struct memprof_section){.version = version};
    if (!header.failed && (version < MEMPROF_FIRST_VERSION || version > MEMPROF_LAST_VERSION))
        return error_headline(error_new(PK_UNSUPPORTED,
                                        "MemProf version %" PRIu64 " not supported; requires "
                                        "version between %d and %d, inclusive",
                                        version, MEMPROF_FIRST_VERSION, MEMPROF_LAST_VERSION),
                              "unsupported instrumentation profile format version");
    uint64_t at[5] = {0};
    for (size_t i = 0; i < (version < MEMPROF_RADIX_VERSION ? COUNT_OF(at) : version); i++)
        at[i] = cursor_u64(&header) - offset;
    if (version >= MEMPROF_DATA_VERSION)
        read_summary(section, &header);
    if (!read_schema(section, &header))
        return memprof_section_damaged("header fields");
    if (version < MEMPROF_RADIX_VERSION) {
        section->records = table_items(bytes, header.pos, at[0], &section->record_count);
        section->frames = table_items(bytes, at[1], at[2], &section->frame_count);
        section->stacks = table_items(bytes, at[3], at[4], &section->stack_count);
    } else {
        section->frames = part_of(bytes, header.pos, at[0]);
        section->stacks = part_of(bytes, at[0], at[1]);
        section->records = table_items(bytes, at[1], at[2], &section->record_count);
        if (version >= MEMPROF_DATA_VERSION && at[3] + offset != 0)
            section->data = part_of(bytes, at[3], bytes.size);
    }
    bool failed = section->frames.failed || section->stacks.failed || section->records.failed;
    return failed || section->data.failed ? memprof_section_damaged("offsets") : NULL;
}

pk_error *memprof_section_open_in(const pk_env *env, struct memprof_section *section,
                                  struct input_file *infile, uint64_t offset)
{
    struct str bytes;
    /* Only a whole file is read on all cores. */
    if (offset < infile->size / 4)
        TRY(input_file_view_all(env, infile, &bytes));
    TRY(input_file_view(infile, offset, infile->size - offset, &bytes));
    return memprof_section_open(section, bytes, offset);
}

struct reader {
    const struct memprof_section *section;
    struct memprof *profile;
    bool has_same_layout; /* the file has the statistics as the profile keeps them */

    /* For version 2. */
    struct u64_map frame_of_id, stack_of_id;
    frame_list frames;
};

static void reader_free(struct reader *reader)
{
    vec_free(&reader->frames);
    u64_map_free(&reader->frame_of_id);
    u64_map_free(&reader->stack_of_id);
}

typedef pk_error *item_reader(struct reader *reader, uint64_t key, struct str data);

static pk_error *read_table(struct reader *reader, struct cursor items, uint64_t count,
                            bool has_key_size, item_reader *read)
{
    for (size_t in_bucket = 0; count; count--, in_bucket--) {
        if (!in_bucket)
            in_bucket = cursor_u16(&items);
        uint64_t hash = cursor_u64(&items);
        bool key_fits = !has_key_size || cursor_u64(&items) == sizeof hash;
        uint64_t size = cursor_u64(&items);
        uint64_t key = cursor_u64(&items);
        struct str data = cursor_str(&items, size);
        if (items.failed || !in_bucket || !key_fits || key != hash)
            return memprof_section_damaged("hash table entries");
        TRY(read(reader, key, data));
    }
    return cursor_left(&items) < sizeof(uint64_t) ? NULL : memprof_section_damaged("item counts");
}

static pk_error *read_frame(struct reader *reader, uint64_t id, struct str data)
{
    if (data.size != FRAME_SIZE)
        return memprof_section_damaged("frames");
    uint32_t frame;
    TRY(memprof_intern_frame(&reader->profile->stacks, load_frame(data.data), &frame));
    TRY_ALLOC(u64_map_insert(&reader->frame_of_id, id, frame));
    return NULL;
}

static pk_error *read_stack(struct reader *reader, uint64_t id, struct str data)
{
    reader->frames.count = 0;
    for (size_t at = 0; at + sizeof id <= data.size; at += sizeof id) {
        const uint64_t *frame = u64_map_find(&reader->frame_of_id, load_u64(data.data + at));
        if (!frame)
            return memprof_section_damaged("frame ids");
        TRY_ALLOC(vec_push(&reader->frames, (uint32_t)*frame));
    }
    uint32_t stack;
    TRY(memprof_intern_stack(&reader->profile->stacks,
                             (struct memprof_stack){reader->frames.items, reader->frames.count},
                             &stack));
    TRY_ALLOC(u64_map_insert(&reader->stack_of_id, id, stack));
    return NULL;
}

/* With a tree, it gives the stack's position there. */
static inline pk_error *take_stack(struct reader *reader, struct cursor *record, uint32_t *stack)
{
    if (reader->section->version >= MEMPROF_RADIX_VERSION) {
        *stack = cursor_u32(record);
        return record->failed ? memprof_section_damaged("records") : NULL;
    }
    const uint64_t *found = u64_map_find(&reader->stack_of_id, cursor_u64(record));
    if (!found || record->failed)
        return memprof_section_damaged("call stack ids");
    *stack = (uint32_t)*found;
    return NULL;
}

static void read_stats(const struct reader *reader, struct cursor *record, uint32_t context)
{
    if (reader->has_same_layout) {
        struct str stats = cursor_str(record, memprof_stats_size(reader->profile));
        memcpy(memprof_packed_stats(reader->profile, context), stats.data, stats.size);
        return;
    }
    struct memprof_block block = {0};
    for (size_t i = 0; i < reader->section->field_count; i++) {
        enum memprof_field field = reader->section->fields[i];
        bool is_short = memprof_fields[field].size == sizeof(uint32_t);
        memprof_set(&block, field, is_short ? cursor_u32(record) : cursor_u64(record));
    }
    memprof_set_stats(reader->profile, context, &block);
}

static pk_error *read_allocation(struct reader *reader, struct cursor *record, uint32_t function)
{
    uint32_t stack = 0;
    uint32_t context;
    TRY(take_stack(reader, record, &stack));
    TRY(memprof_add_context(reader->profile, stack, &context));
    read_stats(reader, record, context);
    return memprof_add_allocation(reader->profile, function, context);
}

static pk_error *read_call(struct reader *reader, struct cursor *record, uint32_t function)
{
    uint32_t stack = 0;
    TRY(take_stack(reader, record, &stack));
    size_t first_callee = reader->profile->callees.count;
    uint64_t count = reader->section->version >= MEMPROF_DATA_VERSION ? cursor_u64(record) : 0;
    for (; count && !record->failed; count--)
        TRY_ALLOC(vec_push(&reader->profile->callees, cursor_u64(record)));
    return memprof_add_call(reader->profile, function, stack, first_callee);
}

static pk_error *read_record(struct reader *reader, uint64_t key, struct str data)
{
    struct cursor record = cursor_over(data.data, data.size);
    uint32_t function;
    TRY(memprof_add_function(reader->profile, key, &function));
    for (uint64_t count = cursor_u64(&record); count; count--)
        TRY(read_allocation(reader, &record, function));
    for (uint64_t count = cursor_u64(&record); count; count--)
        TRY(read_call(reader, &record, function));
    return record.failed || cursor_left(&record) ? memprof_section_damaged("records") : NULL;
}

static struct str rest_of(struct cursor cursor)
{
    return cursor_str(&cursor, cursor_left(&cursor));
}

static bool has_same_layout(const struct memprof_section *section, const struct memprof *profile)
{
    for (size_t i = 1; i < section->field_count; i++)
        if (section->fields[i] < section->fields[i - 1])
            return false;
    return section->schema == memprof_schema(profile);
}

static pk_error *refuse_allocations_without_frames(const struct memprof *profile)
{
    for (uint32_t stack = 0; stack < profile->stacks.all.count; stack++)
        for (size_t i = 0;
             !profile->stacks.all.items[stack].depth && i < profile->context_stacks.count; i++)
            if (profile->context_stacks.items[i] == stack)
                return memprof_section_damaged("allocation stacks");
    return NULL;
}

pk_error *memprof_section_read(const pk_env *env, const struct memprof_section *section,
                               struct memprof *profile)
{
    profile->version = (uint32_t)section->version;
    profile->full |= (section->schema & ~(uint32_t)MEMPROF_BRIEF_SCHEMA) != 0;
    SCOPED(reader_free)
    struct reader reader = {.section = section,
                            .profile = profile,
                            .has_same_layout = has_same_layout(section, profile)};
    if (section->version < MEMPROF_RADIX_VERSION) {
        TRY(read_table(&reader, section->frames, section->frame_count, true, read_frame));
        TRY(read_table(&reader, section->stacks, section->stack_count, false, read_stack));
    }
    if (reader.has_same_layout)
        TRY(memprof_expect_contexts(profile, cursor_left(&section->records) /
                                                 (sizeof(uint32_t) + memprof_stats_size(profile))));
    TRY(read_table(&reader, section->records, section->record_count, true, read_record));
    if (section->version >= MEMPROF_RADIX_VERSION)
        TRY(radix_tree_read(env, rest_of(section->frames), rest_of(section->stacks), profile));
    TRY(refuse_allocations_without_frames(profile));
    return section->data.data ? data_access_read(env, section->data, &profile->data) : NULL;
}

pk_error *memprof_section_load(const pk_env *env, struct input_file *infile, uint64_t offset,
                               struct memprof **profile)
{
    struct memprof_section section;
    TRY_ALLOC(*profile = memprof_new(false));
    pk_error *error = memprof_section_open_in(env, &section, infile, offset);
    return error_in_file(error ? error : memprof_section_read(env, &section, *profile),
                         infile->path);
}
