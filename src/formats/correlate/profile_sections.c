/* The function records and names that a program keeps in sections of its own. */
#include "formats/correlate/reader.h"
#include "formats/raw_record.h"

#include <inttypes.h>

struct records {
    struct cursor bytes;
    unsigned pointer_size;
    uint64_t address; /* if they are loaded; then their pointers may be relative to each record */
    uint64_t relative_mask;
    struct address_span counters, bitmaps;
    const struct object_segment *fixups_base; /* set if the pointers may be chained fixups */
};

static uint64_t number_at(const struct records *records, size_t at, size_t size)
{
    struct cursor in = records->bytes;
    cursor_seek(&in, at);
    return size == sizeof(uint64_t) ? cursor_u64(&in) : cursor_u32(&in);
}

/*
 * Apple's linkers keep a pointer in the low 36 bits of a "chained fixup", as an address or as an
 * offset from the first segment. The other bits lead to the next pointer.
 */
static uint64_t target_of_fixup(uint64_t fixup, const struct object_segment *base)
{
    uint64_t target = fixup % (UINT64_C(1) << 36);
    return target < base->address ? base->address + target : target;
}

static uint64_t offset_in(const struct records *records, size_t record, size_t field,
                          struct address_span section)
{
    uint64_t pointer = number_at(records, record + field, records->pointer_size);
    if (records->fixups_base)
        return target_of_fixup(pointer, records->fixups_base) - section.address;
    if (!records->address || pointer - section.address < section.size)
        return pointer - section.address;
    return (records->address + record + pointer - section.address) & records->relative_mask;
}

static struct correlated_function decode(const struct records *records,
                                         struct raw_record_fields fields, size_t at)
{
    struct correlated_function function = {
        .key = number_at(records, at, sizeof(uint64_t)),
        .hash = number_at(records, at + sizeof(uint64_t), sizeof(uint64_t)),
        .counter_offset = offset_in(records, at, fields.counters, records->counters),
        .counter_count = (uint32_t)number_at(records, at + fields.counter_count, sizeof(uint32_t))};
    if (!fields.bitmap || !records->bitmaps.size)
        return function;
    uint64_t offset = offset_in(records, at, fields.bitmap, records->bitmaps);
    if (offset < records->bitmaps.size)
        function.bitmap_size =
            (uint32_t)number_at(records, at + fields.bitmap_size, sizeof(uint32_t));
    function.bitmap_offset = function.bitmap_size ? offset : 0;
    return function;
}

static bool fits(const struct records *records, const struct correlated_function *function)
{
    return function->counter_count && function->counter_offset < records->counters.size &&
           function->counter_count <= records->counters.size - function->counter_offset;
}

/* A program does not say its version: take the one under which most records and bitmaps fit. */
static struct raw_record_fields best_fields(const struct records *records)
{
    enum { SAMPLE = 256 };
    struct raw_record_fields best = raw_record_fields(NEWEST_RAW_VERSION, records->pointer_size);
    size_t best_score = 0;
    for (uint32_t version = NEWEST_RAW_VERSION; version >= OLDEST_RAW_VERSION; version--) {
        struct raw_record_fields fields = raw_record_fields(version, records->pointer_size);
        size_t end = records->bitmaps.size ? SIZE_MAX : SAMPLE * fields.size;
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
        uint64_t start = records->counters.address;
        if (fits(records, &function))
            TRY(correlation_add(reader, function));
        else if (function.key) /* Windows pads the section with empty records */
            TRY(correlation_warn_of_loss(
                reader, error_new(PK_NOTICE,
                                  "CounterPtr out of range for function: Actual=0x%" PRIx64
                                  " Expected=[0x%" PRIx64 ", 0x%" PRIx64 ") at data offset=0x%zx",
                                  start + function.counter_offset, start,
                                  start + records->counters.size, at)));
    }
    return NULL;
}

pk_error *read_profile_sections(struct correlation_reader *reader, enum section_role records_role,
                                enum section_role names_role)
{
    const struct object *object = reader->object;
    struct correlation *result = reader->result;
    const struct object_section *records_section, *names_section;
    TRY(correlation_section(reader, records_role, &records_section));
    TRY(correlation_section(reader, names_role, &names_section));
    SCOPED(arena_free) struct arena arena = {0};
    struct str bytes;
    TRY(object_read_sections(reader->env, object, &records_section, 1, &arena, &bytes));
    struct records records = {.bytes = cursor_over(bytes.data, bytes.size),
                              .pointer_size = object->is_64_bit ? 8 : 4,
                              .address = records_section->address,
                              .counters = {reader->counters_address, result->counters_size},
                              .bitmaps =
                                  raw_span_of(object, object_find_role(object, ROLE_BITMAPS))};
    if (object->format == OBJECT_MACHO && object->is_64_bit && records_role == ROLE_COVDATA)
        records.fixups_base = object->segments.items;
    /* COFF has no 64-bit relative relocation. */
    records.relative_mask =
        object->is_64_bit && object->format != OBJECT_COFF ? UINT64_MAX : UINT32_MAX;
    records.bytes.big_endian = object->big_endian;
    TRY(add_records(reader, &records));
    TRY(correlation_finish(reader, "correlated file"));
    arena_reset(&arena);
    TRY(object_read_role(reader->env, object, names_role, &arena, &bytes));
    return name_blob_decode(reader->env, bytes, false, &result->arena, &result->names);
}
