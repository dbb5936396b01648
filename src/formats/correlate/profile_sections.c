/* The function records and names that a program keeps in sections of its own. */
#include "formats/correlate/reader.h"
#include "formats/raw_record.h"

#include <inttypes.h>

struct records {
    struct cursor bytes;
    unsigned pointer_size;
    uint64_t address; /* if they are loaded; then their pointers may be relative to each record */
    uint64_t counters_address, counters_size, bitmaps_address, bitmaps_size;
};

static uint64_t number_at(const struct records *records, size_t at, size_t size)
{
    struct cursor in = records->bytes;
    cursor_seek(&in, at);
    return size == sizeof(uint64_t) ? cursor_u64(&in) : cursor_u32(&in);
}

static uint64_t offset_in(const struct records *records, size_t record, size_t field,
                          uint64_t section, uint64_t section_size)
{
    uint64_t pointer = number_at(records, record + field, records->pointer_size);
    uint64_t mask = records->pointer_size == sizeof(uint64_t) ? UINT64_MAX : UINT32_MAX;
    if (!records->address || pointer - section < section_size)
        return pointer - section;
    return (records->address + record + pointer - section) & mask;
}

static struct correlated_function decode(const struct records *records,
                                         struct raw_record_fields fields, size_t at)
{
    struct correlated_function function = {
        .key = number_at(records, at, sizeof(uint64_t)),
        .hash = number_at(records, at + sizeof(uint64_t), sizeof(uint64_t)),
        .counter_offset = offset_in(records, at, fields.counters, records->counters_address,
                                    records->counters_size),
        .counter_count = (uint32_t)number_at(records, at + fields.counter_count, sizeof(uint32_t))};
    if (!fields.bitmap || !records->bitmaps_size)
        return function;
    uint64_t offset =
        offset_in(records, at, fields.bitmap, records->bitmaps_address, records->bitmaps_size);
    if (offset < records->bitmaps_size)
        function.bitmap_size =
            (uint32_t)number_at(records, at + fields.bitmap_size, sizeof(uint32_t));
    function.bitmap_offset = function.bitmap_size ? offset : 0;
    return function;
}

static bool fits(const struct records *records, const struct correlated_function *function)
{
    return function->counter_count && function->counter_offset < records->counters_size &&
           function->counter_count <= records->counters_size - function->counter_offset;
}

/* A program does not say its version: take the one under which most records and bitmaps fit. */
static struct raw_record_fields best_fields(const struct records *records)
{
    enum { SAMPLE = 256 };
    struct raw_record_fields best = raw_record_fields(NEWEST_RAW_VERSION, records->pointer_size);
    size_t best_score = 0;
    for (uint32_t version = NEWEST_RAW_VERSION; version >= OLDEST_RAW_VERSION; version--) {
        struct raw_record_fields fields = raw_record_fields(version, records->pointer_size);
        size_t end = records->bitmaps_size ? SIZE_MAX : SAMPLE * fields.size;
        size_t score = 0;
        for (size_t at = 0; at < MIN(end, records->bytes.size); at += fields.size) {
            struct correlated_function function = decode(records, fields, at);
            if (fits(records, &function))
                score += function.bitmap_size ? 2 : 1;
        }
        if (score > best_score) {
            best = fields;
            best_score = score;
        }
    }
    return best;
}

static pk_error *add_records(struct correlation_reader *reader, const struct records *records)
{
    struct raw_record_fields fields = best_fields(records);
    size_t size = fields.size;
    TRY_ALLOC(vec_reserve(&reader->result->functions, records->bytes.size / size));
    for (size_t at = 0; at < records->bytes.size; at += size) {
        struct correlated_function function = decode(records, fields, at);
        uint64_t start = records->counters_address;
        if (fits(records, &function))
            TRY(correlation_add(reader, function));
        else
            TRY(correlation_warn(
                reader, error_new(PK_NOTICE,
                                  "CounterPtr out of range for function: Actual=0x%" PRIx64
                                  " Expected=[0x%" PRIx64 ", 0x%" PRIx64 ") at data offset=0x%zx",
                                  start + function.counter_offset, start,
                                  start + records->counters_size, at)));
    }
    return NULL;
}

pk_error *read_profile_sections(struct correlation_reader *reader, const char *records_name,
                                const char *names_name)
{
    const struct object *object = &reader->object;
    struct correlation *result = reader->result;
    const struct object_section *records_section, *names_section;
    TRY(correlation_section(reader, records_name, &records_section));
    TRY(correlation_section(reader, names_name, &names_section));
    SCOPED(arena_free) struct arena arena = {0};
    struct str bytes;
    TRY(object_read_sections(reader->env, object, &records_section, 1, &arena, &bytes));
    const struct object_section *bitmaps = object_find_section(object, "__llvm_prf_bits");
    struct records records = {.bytes = cursor_over(bytes.data, bytes.size),
                              .pointer_size = object->is_64_bit ? 8 : 4,
                              .address = records_section->address,
                              .counters_address = reader->counters_address,
                              .counters_size = result->counters_size,
                              .bitmaps_address = bitmaps ? bitmaps->address : 0,
                              .bitmaps_size = bitmaps ? bitmaps->size : 0};
    records.bytes.big_endian = object->big_endian;
    TRY(add_records(reader, &records));
    TRY(correlation_finish(reader, "correlated file"));
    arena_reset(&arena);
    TRY(object_read_section(object, names_section, &arena, &bytes));
    return name_blob_decode(reader->env, bytes, false, &result->arena, &result->names);
}
