/* The function records and names that a program keeps in sections of its own. */
#include "base/cursor.h"
#include "formats/correlate/reader.h"

#include <inttypes.h>

/* A record is two hashes, pointers, a count, u16 numbers of value sites and a bitmap size. */
struct layout {
    uint8_t pointers, site_counts;
    uint8_t bitmap_pointer; /* its index; 0 if there are no bitmaps */
};

/* LLVM 19 to 22, 18, 23, and up to 17. A program does not say which; the one that fits is taken. */
static const struct layout layouts[] = {{4, 4, 1}, {4, 2, 1}, {5, 4, 2}, {3, 2, 0}};

struct records {
    struct cursor bytes;
    size_t pointer_size;
    uint64_t address; /* if they are loaded; then their pointers may be relative to each record */
    uint64_t counters_address, counters_size, bitmaps_address, bitmaps_size;
};

static size_t record_size(const struct records *records, struct layout layout)
{
    return align_up(2 * sizeof(uint64_t) + layout.pointers * records->pointer_size +
                        layout.site_counts * sizeof(uint16_t) +
                        (layout.bitmap_pointer ? 2 : 1) * sizeof(uint32_t),
                    sizeof(uint64_t));
}

static uint64_t offset_in(const struct records *records, size_t record, uint64_t pointer,
                          uint64_t section, uint64_t section_size)
{
    uint64_t mask = records->pointer_size == sizeof(uint64_t) ? UINT64_MAX : UINT32_MAX;
    if (!records->address || pointer - section < section_size)
        return pointer - section;
    return (records->address + record + pointer - section) & mask;
}

static struct correlated_function decode(const struct records *records, struct layout layout,
                                         size_t at)
{
    struct cursor in = records->bytes;
    cursor_seek(&in, at);
    struct correlated_function function = {.key = cursor_u64(&in)};
    function.hash = cursor_u64(&in);
    for (size_t i = 0; i < layout.pointers; i++) {
        uint64_t pointer =
            records->pointer_size == sizeof(uint64_t) ? cursor_u64(&in) : cursor_u32(&in);
        if (i == 0)
            function.counter_offset =
                offset_in(records, at, pointer, records->counters_address, records->counters_size);
        else if (i == layout.bitmap_pointer)
            function.bitmap_offset =
                offset_in(records, at, pointer, records->bitmaps_address, records->bitmaps_size);
    }
    function.counter_count = cursor_u32(&in);
    cursor_take(&in, layout.site_counts, sizeof(uint16_t));
    if (layout.bitmap_pointer && function.bitmap_offset < records->bitmaps_size)
        function.bitmap_size = cursor_u32(&in);
    if (!function.bitmap_size)
        function.bitmap_offset = 0;
    return function;
}

static bool fits(const struct records *records, const struct correlated_function *function)
{
    return function->counter_count && function->counter_offset < records->counters_size &&
           function->counter_count <= records->counters_size - function->counter_offset;
}

/* The first under which most records make sense, and then most bitmaps. */
static struct layout best_layout(const struct records *records)
{
    enum { SAMPLE = 256 };
    size_t best = 0;
    size_t best_score = 0;
    for (size_t i = 0; i < COUNT_OF(layouts); i++) {
        size_t size = record_size(records, layouts[i]);
        size_t end = records->bitmaps_size ? records->bytes.size : SAMPLE * size;
        size_t score = 0;
        for (size_t at = 0; at < MIN(end, records->bytes.size); at += size) {
            struct correlated_function function = decode(records, layouts[i], at);
            if (fits(records, &function))
                score += function.bitmap_size ? 2 : 1;
        }
        if (score > best_score) {
            best = i;
            best_score = score;
        }
    }
    return layouts[best];
}

static pk_error *add_records(struct correlation_reader *reader, const struct records *records)
{
    struct layout layout = best_layout(records);
    size_t size = record_size(records, layout);
    TRY_ALLOC(hash_index_reserve(&reader->by_counters, records->bytes.size / size) &&
              vec_reserve(&reader->result->functions, records->bytes.size / size));
    for (size_t at = 0; at < records->bytes.size; at += size) {
        struct correlated_function function = decode(records, layout, at);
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
    TRY(object_read_section(object, records_section, &arena, &bytes));
    const struct object_section *bitmaps = object_find_section(object, "__llvm_prf_bits");
    struct records records = {.bytes = cursor_over(bytes.data, bytes.size),
                              .pointer_size = object->is_64_bit ? 8 : 4,
                              .address = records_section->header.sh_addr,
                              .counters_address = reader->counters_address,
                              .counters_size = result->counters_size,
                              .bitmaps_address = bitmaps ? bitmaps->header.sh_addr : 0,
                              .bitmaps_size = bitmaps ? bitmaps->header.sh_size : 0};
    records.bytes.big_endian = object->big_endian;
    TRY(add_records(reader, &records));
    TRY(correlation_finish(reader, "correlated file"));
    arena_reset(&arena);
    TRY(object_read_section(object, names_section, &arena, &bytes));
    return name_blob_decode(reader->env, bytes, false, &result->arena, &result->names);
}
