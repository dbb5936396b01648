#include "formats/instr/raw_layout.h"

#include "base/wordwise.h"
#include "formats/correlate/correlator.h"
#include "formats/instr/faults.h"
#include "formats/instr/value_data.h"
#include "formats/name_blob.h"

enum {
    RECORD_GROUP = 8, /* so many records are a whole number of the widest vectors */
    RECORDS_PER_READ = 2048,
    BYTES_PER_READ = 128 << 10,
    /* Copies of a weak function share counters, but never this much. */
    MAX_COUNTER_SHARING = 64,
};

/* Reads whole groups of records, zero-filled at the end and with no address that we rely on. */
static pk_error *read_records(struct raw_reader *reader, const struct source *source,
                              const struct raw_header *header, size_t first, size_t count,
                              bool note_addresses, uint8_t *to)
{
    size_t size = header->fields.size;
    TRY(source_read(source, header->records + (first * size), to, count * size));
    memset(to + (count * size), 0, (-count % RECORD_GROUP) * size);
    for (size_t i = 0; note_addresses && i < count; i++)
        reader->addresses.items[first + i] =
            raw_number(header, to + (i * size) + header->fields.function, header->pointer_size);
    for (size_t i = 0; !header->relative_pointers && i < count; i++) {
        uint8_t *field = to + (i * size) + header->fields.counters;
        uint64_t offset =
            raw_number(header, field, header->pointer_size) - header->counters_address;
        offset = header->big_endian ? __builtin_bswap64(offset) >> (64 - (8 * header->pointer_size))
                                    : offset;
        memcpy(field, &offset, header->pointer_size);
    }
    return NULL;
}

static pk_error *expect_addresses(struct raw_reader *reader, size_t count)
{
    reader->addresses.count = 0;
    TRY_ALLOC(vec_reserve(&reader->addresses, count));
    reader->addresses.count = count;
    return NULL;
}

static pk_error *records_match(struct raw_reader *reader, const struct source *source,
                               const struct raw_header *header, const struct raw_layout *layout,
                               bool *matches)
{
    size_t size = header->fields.size;
    uint64_t mask[MAX_RAW_RECORD_SIZE];
    memset(mask, 0xff, sizeof mask);
    for (size_t i = 0; i < RECORD_GROUP; i++)
        memset((char *)mask + (i * size) + header->fields.function, 0,
               2 * (size_t)header->pointer_size);
    size_t total = header->shape.record_count;
    TRY(expect_addresses(reader, layout->with_sites.count ? total : 0));
    for (size_t first = 0; *matches && first < total; first += RECORDS_PER_READ) {
        size_t count = MIN(total - first, RECORDS_PER_READ);
        size_t bytes = align_up(count, RECORD_GROUP) * size;
        void *chunk = buffer_space(&reader->chunk, bytes);
        TRY_ALLOC(chunk);
        TRY(read_records(reader, source, header, first, count, layout->with_sites.count, chunk));
        *matches = words_match(cpu_level(), chunk, layout->stored_records + (first * size / 8),
                               bytes / 8, mask, size);
    }
    return NULL;
}

static pk_error *bytes_match(struct raw_reader *reader, const struct source *source,
                             uint64_t offset, const char *expected, size_t size, bool *matches)
{
    for (size_t done = 0; *matches && done < size; done += BYTES_PER_READ) {
        size_t step = MIN(size - done, BYTES_PER_READ);
        char *chunk = buffer_space(&reader->chunk, step);
        TRY_ALLOC(chunk);
        TRY(source_read(source, offset + done, chunk, step));
        *matches = memcmp(chunk, expected + done, step) == 0;
    }
    return NULL;
}

/* Gives NULL for a profile that has its own records. */
static pk_error *find_program(const struct raw_reader *reader, const struct raw_header *header,
                              const pk_instr_profile *profile, const struct correlation **program)
{
    *program = NULL;
    if (header->shape.record_count || !header->shape.counter_count)
        return NULL;
    size_t id_count = profile->binary_ids.count - header->first_binary_id;
    struct nameless_profile nameless = {
        id_count ? profile->binary_ids.items + header->first_binary_id : NULL, id_count,
        header->shape.counter_count * header->counter_size, header->flags & RAW_FLAG_DEBUG_INFO};
    return correlator_find(reader->correlator, reader->env, &nameless, program);
}

pk_error *raw_layout_matches(struct raw_reader *reader, const struct source *source,
                             const struct raw_header *header, const pk_instr_profile *profile,
                             const struct raw_layout *layout, bool *matches)
{
    const struct correlation *program;
    TRY(find_program(reader, header, profile, &program));
    *matches = memcmp(&header->shape, &layout->shape, sizeof layout->shape) == 0 &&
               program == layout->correlated_with;
    reader->chunk.size = 0;
    TRY(records_match(reader, source, header, layout, matches));
    TRY(bytes_match(reader, source, header->names, layout->stored_names, header->shape.names_size,
                    matches));
    return bytes_match(reader, source, header->vtable_names, layout->stored_vtable_names,
                       header->shape.vtable_names_size, matches);
}

#define BAD_RECORD(...)                                                                            \
    error_headline(error_new(PK_MALFORMED, "a function's record is damaged"),                      \
                   HEADLINE_MALFORMED ": " __VA_ARGS__)

/* Checks that `count` items from a byte offset lie in their section. */
static pk_error *check_span(const char *section, const char *items, int64_t offset, uint32_t count,
                            uint64_t section_size, unsigned item_size)
{
    if (offset < 0)
        return BAD_RECORD("%s offset %" PRId64 " is negative", section, offset);
    if ((uint64_t)offset >= section_size)
        return BAD_RECORD("%s offset %" PRId64 " is greater than the maximum %s offset %" PRId64,
                          section, offset, section, (int64_t)section_size - 1);
    uint64_t room = section_size - (uint64_t)offset;
    if ((uint64_t)count * item_size > room)
        return BAD_RECORD("number of %s %u is greater than the maximum number of %s %" PRIu64,
                          items, count, items, room / item_size);
    return NULL;
}

/* The function's counter_count and bitmap_size are set, and the first still includes a timestamp.
 */
static pk_error *place_function(const struct raw_header *header, int64_t counter_offset,
                                int64_t bitmap_offset, struct raw_layout *layout,
                                struct raw_function *function)
{
    uint32_t timestamp = raw_timestamp_slots(header);
    if (function->counter_count <= timestamp)
        return BAD_RECORD("number of counters is zero");
    TRY(check_span("counter", "counters", counter_offset, function->counter_count,
                   header->shape.counter_count * header->counter_size, header->counter_size));
    uint32_t skew = (uint32_t)counter_offset & (header->counter_size - 1U);
    if (function == layout->functions)
        layout->counter_skew = skew;
    if (skew != layout->counter_skew)
        return BAD_RECORD("counter offset %" PRId64 " is not aligned like the others",
                          counter_offset);
    function->first_counter =
        (uint32_t)(header->counter_size == 1 ? counter_offset : counter_offset / 8) + timestamp;
    function->counter_count -= timestamp;
    function->bitmap_offset = (uint32_t)bitmap_offset;
    return function->bitmap_size ? check_span("bitmap", "bitmap bytes", bitmap_offset,
                                              function->bitmap_size, header->shape.bitmap_size, 1)
                                 : NULL;
}

static int64_t section_offset(const struct raw_header *header, const uint8_t *field, size_t index,
                              uint64_t delta)
{
    uint64_t offset = raw_number(header, field, header->pointer_size);
    if (header->relative_pointers)
        offset += (index * header->fields.size) - delta;
    return header->pointer_size == sizeof(uint32_t) ? (int32_t)offset : (int64_t)offset;
}

static pk_error *decode_function(const struct raw_header *header, const uint8_t *record,
                                 size_t index, struct raw_layout *layout)
{
    struct raw_function *function = &layout->functions[index];
    struct raw_record_fields fields = header->fields;
    *function = (struct raw_function){
        .key = raw_number(header, record, sizeof(uint64_t)),
        .hash = raw_number(header, record + sizeof(uint64_t), sizeof(uint64_t)),
        .counter_count =
            (uint32_t)raw_number(header, record + fields.counter_count, sizeof(uint32_t)),
        .bitmap_size =
            fields.bitmap_size
                ? (uint32_t)raw_number(header, record + fields.bitmap_size, sizeof(uint32_t))
                : 0,
    };
    for (size_t kind = 0; kind < fields.value_kinds; kind++)
        function->site_counts[kind] = (uint16_t)raw_number(
            header, record + fields.site_counts + (2 * kind), sizeof(uint16_t));
    return place_function(
        header,
        section_offset(header, record + fields.counters, index, header->shape.counters_delta),
        function->bitmap_size
            ? section_offset(header, record + fields.bitmap, index, header->shape.bitmap_delta)
            : 0,
        layout, function);
}

static pk_error *decode_records(struct raw_reader *reader, const struct source *source,
                                const struct raw_header *header, struct raw_layout *layout)
{
    size_t count = layout->function_count = header->shape.record_count;
    layout->stored_records =
        arena_alloc(&layout->arena, align_up(count, RECORD_GROUP), header->fields.size);
    TRY_ALLOC(layout->stored_records &&
              (layout->functions = ARENA_ARRAY(&layout->arena, struct raw_function, count)));
    TRY(expect_addresses(reader, count));
    TRY(read_records(reader, source, header, 0, count, true, (uint8_t *)layout->stored_records));
    uint64_t claimed = 0;
    for (size_t i = 0; i < count; i++) {
        struct raw_function *function = &layout->functions[i];
        size_t offset = i * header->fields.size;
        pk_error *error =
            decode_function(header, (const uint8_t *)layout->stored_records + offset, i, layout);
        if (error)
            return error_at_byte(error, header->records + offset);
        claimed += (uint64_t)function->counter_count + function->bitmap_size;
        const uint16_t *sites = function->site_counts;
        if (!(sites[0] | sites[1] | sites[2]))
            continue;
        TRY_ALLOC(vec_push(&layout->with_sites, (uint32_t)i));
        layout->least_value_bytes +=
            value_data_size(&(struct instr_record){.site_counts = {sites[0], sites[1], sites[2]}});
    }
    if (claimed / MAX_COUNTER_SHARING >
        header->shape.counter_count + header->shape.bitmap_size + count)
        return error_new(PK_LIMIT,
                         "its functions share each counter more than the limit of %d times",
                         MAX_COUNTER_SHARING);
    return NULL;
}

static pk_error *take_correlated_records(const struct raw_header *header,
                                         const struct correlation *program,
                                         struct raw_layout *layout)
{
    layout->function_count = program->functions.count;
    TRY_ALLOC(layout->functions =
                  ARENA_ARRAY(&layout->arena, struct raw_function, layout->function_count));
    for (size_t i = 0; i < layout->function_count; i++) {
        const struct correlated_function *known = &program->functions.items[i];
        layout->functions[i] = (struct raw_function){.key = known->key,
                                                     .hash = known->hash,
                                                     .counter_count = known->counter_count,
                                                     .bitmap_size = known->bitmap_size};
        TRY(place_function(header, (int64_t)known->counter_offset, (int64_t)known->bitmap_offset,
                           layout, &layout->functions[i]));
    }
    return NULL;
}

/* Finds names by key. Records mostly follow the order of the names, so no table is needed. */
struct name_search {
    const uint64_t *keys;
    size_t count, next;
    size_t steps_left; /* before searching in order has cost as much as a table */
    struct u64_map table;
};

static pk_error *find_key(struct name_search *search, uint64_t key, size_t *found)
{
    for (; search->steps_left; search->steps_left--) {
        *found = search->next;
        search->next = search->next + 1 == search->count ? 0 : search->next + 1;
        if (search->keys[*found] == key)
            return NULL;
    }
    for (size_t i = search->table.entries.count ? search->count : 0; i < search->count; i++)
        TRY_ALLOC(u64_map_insert(&search->table, search->keys[i], i));
    const uint64_t *index = u64_map_find(&search->table, key);
    *found = index ? *index : search->count;
    return NULL;
}

static void name_search_free(struct name_search *search)
{
    u64_map_free(&search->table);
}

static pk_error *name_functions(const struct raw_reader *reader, const struct raw_header *header,
                                const str_list *names, struct arena *owner,
                                struct raw_layout *layout)
{
    AUTO_FREE uint64_t *keys = NEW_ARRAY(uint64_t, names->count);
    AUTO_FREE name_id *ids = NEW_ARRAY(name_id, names->count);
    TRY_ALLOC(keys && ids);
    TRY(dictionary_intern(reader->env, reader->dictionary, names->items, names->count, owner, keys,
                          ids));
    SCOPED(name_search_free)
    struct name_search search = {
        .keys = keys, .count = names->count, .steps_left = 8 * names->count};
    for (size_t i = 0; i < layout->function_count; i++) {
        struct raw_function *function = &layout->functions[i];
        size_t found;
        TRY(find_key(&search, function->key, &found));
        if (found == names->count)
            return error_at_byte(
                MALFORMED(
                    "function name is empty: the names section has no name with the key %#" PRIx64,
                    function->key),
                header->records + (i * header->fields.size));
        function->name = ids[found];
    }
    return NULL;
}

static pk_error *read_names(const struct raw_reader *reader, const struct source *source,
                            uint64_t offset, size_t size, struct raw_layout *layout, char **stored,
                            struct arena *arena, str_list *names)
{
    TRY_ALLOC(*stored = ARENA_ARRAY(&layout->arena, char, size));
    TRY(source_read(source, offset, *stored, size));
    pk_error *error =
        name_blob_decode(reader->env, (struct str){*stored, size}, false, arena, names);
    return error_at_byte(error_headline(error, HEADLINE_MALFORMED), offset);
}

static struct lineage layout_lineage(const struct raw_header *header,
                                     const struct raw_layout *layout)
{
    struct lineage_evidence evidence = {
        .format = INSTR_RAW, .version = header->version, .flags = header->flags};
    for (size_t i = 0; i < layout->function_count; i++) {
        const struct raw_function *function = &layout->functions[i];
        lineage_observe(&evidence, function->hash, function->bitmap_size,
                        function->site_counts[PK_VALUE_VTABLE]);
    }
    return lineage_conclude(&evidence);
}

pk_error *raw_layout_decode(struct raw_reader *reader, const struct source *source,
                            const struct raw_header *header, const pk_instr_profile *profile,
                            struct raw_layout *layout)
{
    const struct correlation *program;
    TRY(find_program(reader, header, profile, &program));
    layout->shape = header->shape;
    layout->correlated_with = program;
    TRY(program ? take_correlated_records(header, program, layout)
                : decode_records(reader, source, header, layout));

    SCOPED(arena_free) struct arena texts = {0};
    AUTO_FREE str_list names = {0};
    TRY(read_names(reader, source, header->names, header->shape.names_size, layout,
                   &layout->stored_names, &texts, &names));
    TRY(name_functions(reader, header, program ? &program->names : &names, program ? NULL : &texts,
                       layout));

    names.count = 0;
    TRY(read_names(reader, source, header->vtable_names, header->shape.vtable_names_size, layout,
                   &layout->stored_vtable_names, &texts, &names));
    AUTO_FREE uint64_t *keys = NEW_ARRAY(uint64_t, names.count);
    TRY_ALLOC(keys && vec_reserve(&layout->vtable_names, names.count));
    layout->vtable_names.count = names.count;
    layout->lineage = layout_lineage(header, layout);
    return dictionary_intern(reader->env, reader->dictionary, names.items, names.count, NULL, keys,
                             layout->vtable_names.items);
}

void raw_layout_free(struct raw_layout *layout)
{
    vec_free(&layout->with_sites);
    vec_free(&layout->vtable_names);
    arena_free(&layout->arena);
}
