/* A raw profile's value data: a block for each function that has sites, in their order. */
#include "formats/instr/raw.h"

#include "formats/instr/value_data.h"
#include "formats/instr_errors.h"

enum { FIRST_READ_SLACK = 16 << 10 };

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

/*
 * Continuous mode and __llvm_profile_write_buffer() write no value data, and the header does not
 * say so. What follows the names then is the end of the file, zero padding or the next run.
 */
static bool is_absent(const struct buffer *start)
{
    return start->size < sizeof(uint64_t)
               ? !start->size
               : !load_u64(start->data) || is_raw_profile(buffer_text(start));
}

pk_error *raw_read_values(struct raw_reader *reader, const struct input_file *infile,
                          struct arena *arena, struct raw_run *run, uint64_t *end)
{
    const struct raw_header *header = &run->header;
    const struct raw_layout *layout = run->layout;
    size_t wanted = (2 * layout->least_value_bytes) + FIRST_READ_SLACK;
    size_t position = 0;
    reader->chunk.size = 0;
    TRY(read_at_least(reader, infile, header->values, header->values < infile->size, wanted));
    if (is_absent(&reader->chunk))
        return NULL;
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
