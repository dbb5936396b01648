/* A raw profile's value data, whose call targets and vtables are run-time addresses. */
#include "formats/instr/raw.h"

#include "base/search.h"
#include "formats/instr/value_data.h"
#include "formats/instr_errors.h"

enum { FIRST_READ_SLACK = 16 << 10, FILTER_BITS = 16 };

static pk_error *check_sites(struct raw_reader *reader, const struct raw_function *function,
                             const struct value_data *data, const char *fault)
{
    for (size_t kind = 0; !fault && kind < PK_VALUE_KINDS; kind++)
        if (data->kinds[kind].site_count != function->site_counts[kind])
            fault = "its number of value sites is not that of its record";
    if (!fault)
        return NULL;
    struct str name = dictionary_text(reader->dictionary, function->name);
    return MALFORMED("in the value data of '%.*s', %s", STR_EXCERPT(name), fault);
}

/* Nothing says how long the section is, so read ahead, and further when a block needs it. */
static pk_error *read_at_least(struct raw_reader *reader, const struct input_file *infile,
                               uint64_t start, size_t needed, size_t wanted)
{
    struct buffer *chunk = &reader->chunk;
    if (LIKELY(needed <= chunk->size))
        return NULL;
    if (needed > infile->size - start)
        return cut_short(HEADLINE_TRUNCATED, "value data", infile->size, start + needed);
    size_t more = MIN(MAX(wanted, 2 * needed), infile->size - start) - chunk->size;
    char *space = buffer_space(chunk, more);
    TRY_ALLOC(space);
    TRY(input_file_read(infile, start + chunk->size, space, more));
    chunk->size += more;
    return NULL;
}

static pk_error *parse_blocks(struct raw_reader *reader, const struct input_file *infile,
                              const struct raw_header *header, struct arena *arena,
                              struct raw_run *run, uint64_t *end)
{
    const struct raw_layout *layout = run->layout;
    size_t wanted = (2 * layout->least_value_bytes) + FIRST_READ_SLACK;
    size_t position = 0;
    reader->chunk.size = 0;
    TRY_ALLOC(run->values = ARENA_ARRAY(arena, struct raw_values, layout->with_sites.count));
    for (size_t i = 0; i < layout->with_sites.count; i++) {
        TRY(read_at_least(reader, infile, header->values, position + sizeof(uint64_t), wanted));
        uint64_t size =
            raw_number(header, (const uint8_t *)reader->chunk.data + position, sizeof(uint32_t));
        TRY(read_at_least(reader, infile, header->values, position + size, wanted));
        struct cursor cursor = {(const uint8_t *)reader->chunk.data, reader->chunk.size, position,
                                header->big_endian, false};
        struct value_data data;
        const char *fault = value_data_parse(&cursor, &data);
        uint32_t function = layout->with_sites.items[i];
        pk_error *error = check_sites(reader, &layout->functions[function], &data, fault);
        if (error)
            return error_at_byte(error, header->values + position);
        position = cursor.pos;
        if (!data.value_count)
            continue;
        pk_value *items = ARENA_ARRAY(arena, pk_value, data.value_count);
        TRY_ALLOC(items);
        value_data_decode(&data, items);
        run->values[run->value_list_count++] =
            (struct raw_values){function, data.value_count, items};
    }
    *end = header->values + position;
    return NULL;
}

static size_t filter_bit(uint64_t address)
{
    return address * UINT64_C(0x9e3779b97f4a7c15) >> (64 - FILTER_BITS);
}

/* Few functions are ever called through a pointer, so map the targets and scan the functions. */
static pk_error *name_call_targets(const struct raw_reader *reader, const struct raw_run *run)
{
    SCOPED(u64_map_free) struct u64_map targets = {0};
    uint64_t filter[(1 << FILTER_BITS) / 64] = {0};
    for (const struct raw_values *list = run->values; list < run->values + run->value_list_count;
         list++) {
        for (size_t i = 0; i < list->count && list->items[i].kind == PK_VALUE_CALL_TARGET; i++) {
            size_t bit = filter_bit(list->items[i].value);
            filter[bit / 64] |= UINT64_C(1) << bit % 64;
            TRY_ALLOC(u64_map_insert(&targets, list->items[i].value, 0));
        }
    }
    for (size_t i = 0; targets.entries.count && i < reader->addresses.count; i++) {
        uint64_t address = reader->addresses.items[i];
        size_t bit = filter_bit(address);
        uint64_t *key =
            filter[bit / 64] >> bit % 64 & 1 && address ? u64_map_find(&targets, address) : NULL;
        if (key && !*key)
            *key = run->layout->functions[i].key;
    }
    for (const struct raw_values *list = run->values; list < run->values + run->value_list_count;
         list++)
        for (size_t i = 0; i < list->count && list->items[i].kind == PK_VALUE_CALL_TARGET; i++)
            list->items[i].value = *u64_map_insert(&targets, list->items[i].value, 0);
    return NULL;
}

/* The name key of the vtable that holds an address, or 0. `starts` maps addresses to records. */
static uint64_t vtable_at(const struct raw_header *header, const uint8_t *records,
                          const struct keyed *starts, uint64_t address)
{
    size_t after = COUNT_UP_TO(starts, header->shape.vtable_count, key, address);
    if (!after || !starts[after - 1].key)
        return 0;
    const uint8_t *record = records + starts[after - 1].value;
    uint64_t size =
        raw_number(header, record + sizeof(uint64_t) + header->pointer_size, sizeof(uint32_t));
    return address - starts[after - 1].key < size ? raw_number(header, record, sizeof(uint64_t))
                                                  : 0;
}

static pk_error *name_vtables(const struct input_file *infile, const struct raw_header *header,
                              const struct raw_run *run)
{
    size_t count = header->shape.vtable_count;
    AUTO_FREE uint8_t *records = NEW_ARRAY(uint8_t, count * header->vtable_record_size);
    AUTO_FREE struct keyed *starts = NEW_ARRAY(struct keyed, count);
    TRY_ALLOC(records && starts);
    TRY(input_file_read(infile, header->vtables, records, count * header->vtable_record_size));
    for (size_t i = 0; i < count; i++) {
        size_t offset = i * header->vtable_record_size;
        starts[i] = (struct keyed){
            raw_number(header, records + offset + sizeof(uint64_t), header->pointer_size), offset};
    }
    TRY_ALLOC(sort_keyed(starts, count));
    for (const struct raw_values *list = run->values; list < run->values + run->value_list_count;
         list++)
        for (size_t i = list->count; i-- && list->items[i].kind == PK_VALUE_VTABLE;)
            list->items[i].value = vtable_at(header, records, starts, list->items[i].value);
    return NULL;
}

pk_error *raw_read_values(struct raw_reader *reader, const struct input_file *infile,
                          const struct raw_header *header, struct arena *arena, struct raw_run *run,
                          uint64_t *end)
{
    TRY(parse_blocks(reader, infile, header, arena, run, end));
    TRY(name_call_targets(reader, run));
    return name_vtables(infile, header, run);
}
