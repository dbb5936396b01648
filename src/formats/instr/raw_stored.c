#include "formats/instr/raw_stored.h"

#include "base/wordwise.h"

enum { BYTES_PER_READ = 256 << 10 };

pk_error *raw_read_records(const struct input_file *infile, const struct raw_header *header,
                           size_t first, size_t count, uint64_t *addresses, uint8_t *to)
{
    size_t size = header->fields.size;
    TRY(input_file_read(infile, header->records + (first * size), to, count * size));
    memset(to + (count * size), 0, (-count % RAW_RECORD_GROUP) * size);
    for (size_t i = 0; addresses && i < count; i++)
        addresses[first + i] =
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

pk_error *raw_expect_addresses(struct raw_reader *reader, size_t count)
{
    reader->addresses.count = 0;
    TRY_ALLOC(vec_reserve(&reader->addresses, count));
    reader->addresses.count = count;
    return NULL;
}

static pk_error *records_match(struct raw_reader *reader, const struct input_file *infile,
                               const struct raw_header *header, const struct raw_layout *layout,
                               bool *matches)
{
    size_t size = header->fields.size;
    uint64_t mask[MAX_RAW_RECORD_SIZE];
    memset(mask, 0xff, sizeof mask);
    for (size_t i = 0; i < RAW_RECORD_GROUP; i++)
        memset((char *)mask + (i * size) + header->fields.function, 0,
               2 * (size_t)header->pointer_size);
    size_t total = header->shape.record_count;
    TRY(raw_expect_addresses(reader, layout->with_sites.count ? total : 0));
    for (size_t first = 0; *matches && first < total; first += RAW_RECORDS_PER_READ) {
        size_t count = MIN(total - first, RAW_RECORDS_PER_READ);
        size_t bytes = align_up(count, RAW_RECORD_GROUP) * size;
        void *chunk = buffer_space(&reader->chunk, bytes);
        TRY_ALLOC(chunk);
        TRY(raw_read_records(infile, header, first, count,
                             layout->with_sites.count ? reader->addresses.items : NULL, chunk));
        *matches = words_match(cpu_level(), chunk, layout->stored_records + (first * size / 8),
                               bytes / 8, mask, size);
    }
    return NULL;
}

static pk_error *bytes_match(struct raw_reader *reader, const struct input_file *infile,
                             uint64_t offset, const char *expected, size_t size, bool *matches)
{
    for (size_t done = 0; *matches && done < size; done += BYTES_PER_READ) {
        size_t step = MIN(size - done, BYTES_PER_READ);
        char *chunk = buffer_space(&reader->chunk, step);
        TRY_ALLOC(chunk);
        TRY(input_file_read(infile, offset + done, chunk, step));
        *matches = memcmp(chunk, expected + done, step) == 0;
    }
    return NULL;
}

pk_error *raw_stored_match(struct raw_reader *reader, const struct input_file *infile,
                           const struct raw_header *header, const struct raw_layout *layout,
                           bool *matches)
{
    reader->chunk.size = 0;
    TRY(records_match(reader, infile, header, layout, matches));
    TRY(bytes_match(reader, infile, header->names, layout->stored_names, header->shape.names_size,
                    matches));
    return bytes_match(reader, infile, header->vtable_names, layout->stored_vtable_names,
                       header->shape.vtable_names_size, matches);
}
