#include "formats/instr/raw_layout.h"

#include "base/parallel.h"
#include "base/search.h"
#include "formats/correlate/correlator.h"
#include "formats/instr/raw_names.h"
#include "formats/instr/raw_stored.h"
#include "formats/instr/value_data.h"
#include "formats/instr_errors.h"

enum {
    RECORDS_PER_TASK = 8192,
    /* Copies of a weak function share counters, but never this much. */
    MAX_COUNTER_SHARING = 64,
};

static pk_error *find_program(const struct raw_reader *reader, const struct raw_header *header,
                              const pk_instr_profile *profile, const struct correlation **program)
{
    size_t id_count = profile->binary_ids.count - header->first_binary_id;
    struct nameless_profile nameless = {
        id_count ? profile->binary_ids.items + header->first_binary_id : NULL, id_count,
        header->shape.counter_count * header->counter_size, header->flags & RAW_FLAG_DEBUG_INFO};
    return correlator_find(reader->correlator, reader->env, &nameless, program);
}

static bool is_nameless(const struct raw_header *header)
{
    return !header->shape.record_count && header->shape.counter_count;
}

pk_error *raw_layout_matches(struct raw_reader *reader, const struct input_file *infile,
                             const struct raw_header *header, const pk_instr_profile *profile,
                             const struct raw_layout *layout, bool *matches)
{
    const struct correlation *program = NULL;
    if (is_nameless(header))
        TRY(find_program(reader, header, profile, &program));
    *matches = memcmp(&header->shape, &layout->shape, sizeof layout->shape) == 0 &&
               program == layout->correlated_with;
    return *matches ? raw_stored_match(reader, infile, header, layout, matches) : NULL;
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

static uint32_t skew_of(const struct raw_header *header, int64_t counter_offset)
{
    return (uint32_t)counter_offset & (header->counter_size - 1U);
}

/* The function's sizes are set, and its number of counters still includes a timestamp. */
static pk_error *place_function(const struct raw_header *header, int64_t counter_offset,
                                int64_t bitmap_offset, const struct raw_layout *layout,
                                struct raw_function *function)
{
    uint32_t timestamp = raw_timestamp_slots(header);
    if (!function->counter_count)
        return BAD_RECORD("number of counters is zero");
    if (function->counter_count <= timestamp)
        return error_remedy(
            error_new(PK_INCOMPATIBLE,
                      "the profile is temporal, but a function has no timestamp: "
                      "only a part of the program is built with -ftemporal-profile"),
            "build all of it with that flag, or none");
    TRY(check_span("counter", "counters", counter_offset, function->counter_count,
                   header->shape.counter_count * header->counter_size, header->counter_size));
    if (skew_of(header, counter_offset) != layout->counter_skew)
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

/* The linker joins the records of all objects, whatever their size, under the runtime's header. */
static pk_error *blame_mixed_objects(const struct raw_header *header, const uint8_t *record,
                                     pk_error *error)
{
    const uint64_t most = header->shape.counter_count;
    if (raw_number(header, record + header->fields.counter_count, sizeof(uint32_t)) - 1 < most)
        return error;
    for (uint32_t version = OLDEST_RAW_VERSION; version <= NEWEST_RAW_VERSION; version++) {
        struct raw_record_fields fields = raw_record_fields(version, header->pointer_size);
        if (raw_number(header, record + fields.counter_count, sizeof(uint32_t)) - 1 >= most)
            continue;
        pk_error_free(error);
        error = error_new(PK_INCOMPATIBLE,
                          "the program links objects that different releases of LLVM instrumented: "
                          "this record is laid out for %s one than the runtime",
                          version < header->version ? "an older" : "a newer");
        return error_remedy(error, "build all instrumented code with one compiler");
    }
    return error;
}

struct decoding {
    struct raw_reader *reader;
    const struct input_file *infile;
    const struct raw_header *header;
    struct raw_layout *layout;
};

static pk_error *decode_range(void *context, size_t begin, size_t end, unsigned worker)
{
    const struct decoding *job = context;
    const struct raw_header *header = job->header;
    uint8_t *stored = (uint8_t *)job->layout->stored_records;
    TRY(raw_read_records(job->infile, header, begin, end - begin, job->reader->addresses.items,
                         stored + (begin * header->fields.size)));
    for (size_t i = begin; i < end; i++) {
        size_t offset = i * header->fields.size;
        pk_error *error = decode_function(header, stored + offset, i, job->layout);
        if (!error)
            continue;
        uint8_t record[MAX_RAW_RECORD_SIZE] = {0};
        uint64_t place = header->records + offset;
        pk_error_free(input_file_read(job->infile, place, record,
                                      MIN(sizeof record, job->infile->size - place)));
        return error_at_byte(blame_mixed_objects(header, record, error), place);
    }
    return NULL;
}

static pk_error *decode_records(struct raw_reader *reader, const struct input_file *infile,
                                const struct raw_header *header, struct raw_layout *layout)
{
    size_t count = layout->function_count = header->shape.record_count;
    layout->stored_records =
        arena_alloc(&layout->arena, align_up(count, RAW_RECORD_GROUP), header->fields.size);
    TRY_ALLOC(layout->stored_records &&
              (layout->functions = ARENA_ARRAY(&layout->arena, struct raw_function, count)));
    TRY(raw_expect_addresses(reader, count));
    if (count) {
        uint8_t first[RAW_RECORD_GROUP * MAX_RAW_RECORD_SIZE];
        TRY(raw_read_records(infile, header, 0, 1, NULL, first));
        layout->counter_skew =
            skew_of(header, section_offset(header, first + header->fields.counters, 0,
                                           header->shape.counters_delta));
    }
    return parallel_ranges(reader->env, count, RECORDS_PER_TASK, decode_range,
                           &(struct decoding){reader, infile, header, layout});
}

/* The counters of a function, with its timestamp. */
static struct raw_span span_of(const struct raw_header *header, const struct raw_function *function)
{
    uint32_t timestamp = raw_timestamp_slots(header);
    return (struct raw_span){function->first_counter - timestamp,
                             function->counter_count + timestamp};
}

static pk_error *list_unclaimed(const struct raw_header *header, struct raw_layout *layout)
{
    size_t count = header->shape.counter_count;
    AUTO_FREE bool *is_claimed = NEW_ZEROED(bool, count);
    TRY_ALLOC(is_claimed);
    for (size_t i = 0; i < layout->function_count; i++) {
        struct raw_span span = span_of(header, &layout->functions[i]);
        memset(is_claimed + span.first, true, span.count);
    }
    for (uint32_t start = 0, end; start < count; start = end + 1) {
        for (end = start; end < count && !is_claimed[end];)
            end++;
        if (end > start)
            TRY_ALLOC(vec_push(&layout->unclaimed, (struct raw_span){start, end - start}));
    }
    return NULL;
}

/* Notes which functions have value sites, and which counters belong to none. */
static pk_error *survey_functions(const struct raw_header *header, struct raw_layout *layout)
{
    uint64_t claimed = 0;
    uint32_t claimed_up_to = 0;
    for (uint32_t i = 0; i < layout->function_count; i++) {
        const struct raw_function *function = &layout->functions[i];
        claimed += (uint64_t)function->counter_count + function->bitmap_size;
        struct raw_span span = span_of(header, function);
        if (span.first <= claimed_up_to)
            claimed_up_to = MAX(claimed_up_to, span.first + span.count);
        const uint16_t *sites = function->site_counts;
        if (!(sites[0] | sites[1] | sites[2]))
            continue;
        TRY_ALLOC(vec_push(&layout->with_sites, i));
        layout->least_value_bytes +=
            value_data_size(&(struct instr_record){.site_counts = {sites[0], sites[1], sites[2]}});
    }
    if (claimed / MAX_COUNTER_SHARING >
        header->shape.counter_count + header->shape.bitmap_size + layout->function_count)
        return error_new(PK_LIMIT,
                         "its functions share each counter more than the limit of %d times",
                         MAX_COUNTER_SHARING);
    return claimed_up_to < header->shape.counter_count ? list_unclaimed(header, layout) : NULL;
}

static bool is_unclaimed(const struct raw_layout *layout, uint32_t counter)
{
    const struct raw_span *spans = layout->unclaimed.items;
    size_t after = COUNT_UP_TO(spans, layout->unclaimed.count, first, counter);
    return after && counter - spans[after - 1].first < spans[after - 1].count;
}

/* Appends the program's functions whose counters no record claims. */
static pk_error *add_correlated(const struct raw_reader *reader, const struct raw_header *header,
                                const struct correlation *program, struct raw_layout *layout)
{
    size_t own = layout->function_count;
    struct raw_function *functions =
        ARENA_ARRAY(&layout->arena, struct raw_function, own + program->functions.count);
    TRY_ALLOC(functions);
    copy_bytes(functions, layout->functions, own * sizeof *functions);
    layout->functions = functions;
    for (size_t i = 0; i < program->functions.count; i++) {
        const struct correlated_function *known = &program->functions.items[i];
        struct raw_function *function = &functions[layout->function_count];
        *function = (struct raw_function){.key = known->key,
                                          .hash = known->hash,
                                          .counter_count = known->counter_count,
                                          .bitmap_size = known->bitmap_size};
        if (!layout->function_count)
            layout->counter_skew = skew_of(header, (int64_t)known->counter_offset);
        TRY(place_function(header, (int64_t)known->counter_offset, (int64_t)known->bitmap_offset,
                           layout, function));
        layout->function_count += is_unclaimed(layout, function->first_counter);
    }
    /* The program has been given, and knows of nothing more. */
    layout->unclaimed.count = 0;
    return raw_name_functions(reader, header, &program->names, functions + own,
                              layout->function_count - own);
}

static pk_error *correlate(const struct raw_reader *reader, const struct raw_header *header,
                           const pk_instr_profile *profile, struct raw_layout *layout)
{
    const struct correlation *program;
    pk_error *error = find_program(reader, header, profile, &program);
    if (is_nameless(header))
        layout->correlated_with = program;
    /* Overridden weak functions leave counters unclaimed too, which stay zero. */
    else if (error && !error_is_shortage(error)) {
        pk_error_free(error);
        return NULL;
    }
    return error ? error : add_correlated(reader, header, program, layout);
}

static struct version_range layout_versions(const struct raw_header *header,
                                            const struct raw_layout *layout)
{
    struct version_evidence evidence = {
        .format = INSTR_RAW, .version = header->version, .flags = header->flags};
    for (size_t i = 0; i < layout->function_count; i++) {
        const struct raw_function *function = &layout->functions[i];
        version_observe(&evidence,
                        &(struct observed_function){
                            function->hash, function->counter_count, function->bitmap_size,
                            function->site_counts[PK_VALUE_VTABLE], function->is_rust});
        if (function->object != NO_INDEX &&
            (i + 1 == layout->function_count || function[1].object != function->object))
            version_end_object(&evidence);
    }
    return version_conclude(&evidence);
}

pk_error *raw_layout_decode(struct raw_reader *reader, const struct input_file *infile,
                            const struct raw_header *header, const pk_instr_profile *profile,
                            struct raw_layout *layout)
{
    layout->shape = header->shape;
    TRY(decode_records(reader, infile, header, layout));
    TRY(survey_functions(header, layout));
    TRY(raw_read_names(reader, infile, header, layout));
    if (layout->unclaimed.count)
        TRY(correlate(reader, header, profile, layout));
    layout->versions = layout_versions(header, layout);
    return NULL;
}

void raw_layout_free(struct raw_layout *layout)
{
    free(layout->with_sites.items);
    free(layout->unclaimed.items);
    free(layout->vtable_names.items);
    arena_free(&layout->arena);
    *layout = (struct raw_layout){0};
}
