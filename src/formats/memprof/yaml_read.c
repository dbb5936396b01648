#include "formats/memprof/yaml_read.h"

#include "base/md5.h"
#include "formats/memprof/yaml_events.h"
#include "model/name_suffix.h"

#include <inttypes.h>
#include <strings.h>

/* Each read_*() starts at the first event of its value and ends at the last. */
struct reader {
    struct yaml_events events;
    struct memprof *profile;
    uint32_t schema;

    /* The items being read. No kind of item nests in itself. */
    uint64_t function;
    struct memprof_frame frame;
    VEC(uint32_t) frames;
    struct memprof_block block;
    struct data_symbol symbol;
    uint64_t accesses;
    struct data_location location;
    VEC(struct data_location) locations;
};

typedef pk_error *value_reader(struct reader *reader);

struct key {
    struct str name;
    value_reader *read;
    bool required;
};

#define KEY(name, read, required) {{name, sizeof(name) - 1}, read, required}
#define READ_MAPPING(reader, ...)                                                                  \
    do {                                                                                           \
        static const struct key keys[] = {__VA_ARGS__};                                            \
        TRY(read_mapping(reader, keys, COUNT_OF(keys)));                                           \
    } while (0)

static pk_error *unexpected(const struct reader *reader, const char *expected)
{
    const struct event *event = &reader->events.current;
    if (event->kind != EVENT_SCALAR)
        return error_new(PK_MALFORMED, "expected %s, not a list or mapping", expected);
    return error_new(PK_MALFORMED, "expected %s, not '%.*s'", expected, STR_EXCERPT(event->text));
}

static bool is_null(const struct reader *reader)
{
    const struct event *event = &reader->events.current;
    return event->kind == EVENT_SCALAR && (!event->text.size || str_equal(event->text, STR("~")) ||
                                           str_equal(event->text, STR("null")));
}

/* Steps to the next item or key of the value; sets *done at its end. */
static inline pk_error *step(struct reader *reader, bool *done)
{
    TRY(yaml_events_next(&reader->events));
    *done = reader->events.current.kind == EVENT_END;
    return NULL;
}

/* Steps to the first item or key. A null stands for an empty list or mapping. */
static pk_error *enter(struct reader *reader, enum event_kind kind, bool *done)
{
    if (reader->events.current.kind == kind)
        return step(reader, done);
    *done = true;
    return is_null(reader) ? NULL
                           : unexpected(reader, kind == EVENT_LIST ? "a list" : "'key: value'");
}

static pk_error *read_list(struct reader *reader, value_reader *read_item)
{
    bool done;
    TRY(enter(reader, EVENT_LIST, &done));
    while (!done) {
        TRY(read_item(reader));
        TRY(step(reader, &done));
    }
    return NULL;
}

/* Steps from a key to its value. `index` is `count` for an unknown key. */
static pk_error *accept_key(struct reader *reader, size_t index, size_t count, uint32_t *seen)
{
    if (index == count || *seen >> index & 1)
        return error_new(PK_MALFORMED, "%s key '%.*s'", index == count ? "unknown" : "duplicated",
                         STR_EXCERPT(reader->events.current.text));
    *seen |= 1U << index;
    return yaml_events_next(&reader->events);
}

static pk_error *read_mapping(struct reader *reader, const struct key *keys, size_t count)
{
    uint32_t seen = 0;
    bool done;
    TRY(enter(reader, EVENT_MAPPING, &done));
    while (!done) {
        size_t i = 0;
        while (i < count && !str_equal(keys[i].name, reader->events.current.text))
            i++;
        TRY(accept_key(reader, i, count, &seen));
        TRY(keys[i].read(reader));
        TRY(step(reader, &done));
    }
    for (size_t i = 0; i < count; i++)
        if (keys[i].required && !(seen >> i & 1))
            return error_new(PK_MALFORMED, "missing required key '%s'", keys[i].name.data);
    return NULL;
}

static pk_error *read_number(const struct reader *reader, uint64_t largest, uint64_t *value)
{
    if (!str_to_u64_any_radix(reader->events.current.text, value))
        return unexpected(reader, "a whole number");
    if (*value > largest)
        return error_new(PK_MALFORMED, "%" PRIu64 " is over this field's largest value, %" PRIu64,
                         *value, largest);
    return NULL;
}

static pk_error *read_u32(const struct reader *reader, uint32_t *value)
{
    uint64_t wide;
    TRY(read_number(reader, UINT32_MAX, &wide));
    *value = (uint32_t)wide;
    return NULL;
}

/* Pasted text may have one where YAML wants a space, and it would silently become part of a name.
 */
static pk_error *refuse_invisible(struct str name)
{
    if (str_trim(name).size == name.size ||
        (is_ascii(*name.data) && is_ascii(name.data[name.size - 1])))
        return NULL;
    return error_new(PK_MALFORMED, "'%.*s' has an invisible character", STR_EXCERPT(name));
}

/* A decimal number is refused, as in LLVM: it could be a key or a name. */
static pk_error *read_function_key(const struct reader *reader, uint64_t *key)
{
    struct str text = reader->events.current.text;
    if (str_starts_with(text, STR("0x")) || str_starts_with(text, STR("0X")))
        return read_number(reader, UINT64_MAX, key);
    if (!text.size || str_to_u64(text, key))
        return unexpected(reader, "a hexadecimal GUID or a function name");
    *key = md5_key(strip_clone_suffixes(text));
    return refuse_invisible(text);
}

static pk_error *read_frame_function(struct reader *reader)
{
    return read_function_key(reader, &reader->frame.function);
}

static pk_error *read_line_offset(struct reader *reader)
{
    return read_u32(reader, &reader->frame.line_offset);
}

static pk_error *read_column(struct reader *reader)
{
    return read_u32(reader, &reader->frame.column);
}

static pk_error *read_is_inline(struct reader *reader)
{
    static const char *const words[] = {"false", "true", "no", "yes", "off", "on", "n", "y"};
    struct str text = reader->events.current.text;
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        if (strlen(words[i]) == text.size && strncasecmp(words[i], text.data, text.size) == 0) {
            reader->frame.is_inline = i % 2;
            return NULL;
        }
    }
    return unexpected(reader, "true or false");
}

static pk_error *read_frame(struct reader *reader)
{
    READ_MAPPING(reader, KEY("Function", read_frame_function, true),
                 KEY("LineOffset", read_line_offset, true), KEY("Column", read_column, true),
                 KEY("IsInlineFrame", read_is_inline, true));
    uint32_t frame;
    TRY(memprof_intern_frame(&reader->profile->stacks, reader->frame, &frame));
    TRY_ALLOC(vec_push(&reader->frames, frame));
    return NULL;
}

static pk_error *read_frames(struct reader *reader)
{
    reader->frames.count = 0;
    return read_list(reader, read_frame);
}

static pk_error *intern_stack(struct reader *reader, uint32_t *stack)
{
    *stack = MEMPROF_EMPTY_STACK;
    return memprof_push_frames(&reader->profile->stacks, reader->frames.items, reader->frames.count,
                               stack);
}

static pk_error *read_stats(struct reader *reader)
{
    reader->block = (struct memprof_block){0};
    uint32_t seen = 0;
    bool done;
    TRY(enter(reader, EVENT_MAPPING, &done));
    while (!done) {
        enum memprof_field field = 0;
        while (field < MEMPROF_FIELD_COUNT &&
               !str_equal(memprof_fields[field].name, reader->events.current.text))
            field++;
        TRY(accept_key(reader, field, MEMPROF_FIELD_COUNT, &seen));
        uint64_t value;
        TRY(read_number(reader, memprof_field_max(field), &value));
        memprof_set(&reader->block, field, value);
        TRY(step(reader, &done));
    }
    reader->schema |= seen;
    return NULL;
}

static pk_error *read_allocation(struct reader *reader)
{
    READ_MAPPING(reader, KEY("Callstack", read_frames, true),
                 KEY("MemInfoBlock", read_stats, true));
    if (!reader->frames.count)
        return error_new(PK_MALFORMED, "an allocation has an empty Callstack");
    uint32_t stack, context;
    TRY(intern_stack(reader, &stack));
    TRY(memprof_add_context(reader->profile, stack, &reader->block, &context));
    return memprof_add_allocation(reader->profile, NO_INDEX, context);
}

static pk_error *read_allocations(struct reader *reader)
{
    return read_list(reader, read_allocation);
}

static pk_error *read_callee(struct reader *reader)
{
    uint64_t key = 0;
    TRY(read_function_key(reader, &key));
    TRY_ALLOC(vec_push(&reader->profile->callees, key));
    return NULL;
}

static pk_error *read_callees(struct reader *reader)
{
    return read_list(reader, read_callee);
}

static pk_error *read_call(struct reader *reader)
{
    size_t first_callee = reader->profile->callees.count;
    READ_MAPPING(reader, KEY("Frames", read_frames, true), KEY("CalleeGuids", read_callees, false));
    uint32_t stack;
    TRY(intern_stack(reader, &stack));
    return memprof_add_call(reader->profile, NO_INDEX, stack, first_callee);
}

static pk_error *read_calls(struct reader *reader)
{
    return read_list(reader, read_call);
}

static pk_error *read_guid(struct reader *reader)
{
    return read_function_key(reader, &reader->function);
}

/* The GUID may follow its sites, so they get their function last. */
static pk_error *read_function(struct reader *reader)
{
    struct memprof *profile = reader->profile;
    size_t allocation = profile->allocations.count;
    size_t call = profile->calls.count;
    READ_MAPPING(reader, KEY("GUID", read_guid, true), KEY("AllocSites", read_allocations, false),
                 KEY("CallSites", read_calls, false));
    uint32_t function;
    TRY(memprof_add_function(profile, reader->function, &function));
    for (; allocation < profile->allocations.count; allocation++)
        profile->allocations.items[allocation].function = function;
    for (; call < profile->calls.count; call++)
        profile->calls.items[call].function = function;
    return NULL;
}

static pk_error *read_functions(struct reader *reader)
{
    return read_list(reader, read_function);
}

static pk_error *read_symbol(struct reader *reader)
{
    TRY(refuse_invisible(reader->events.current.text));
    return data_access_named(&reader->profile->data, reader->events.current.text, &reader->symbol);
}

/* A name counts before a hash. */
static pk_error *read_hash(struct reader *reader)
{
    uint64_t hash;
    TRY(read_number(reader, UINT64_MAX, &hash));
    if (reader->symbol.is_literal)
        reader->symbol.id = hash;
    return NULL;
}

static pk_error *read_accesses(struct reader *reader)
{
    return read_number(reader, UINT64_MAX, &reader->accesses);
}

static pk_error *read_file_name(struct reader *reader)
{
    if (reader->events.current.kind != EVENT_SCALAR)
        return unexpected(reader, "a file name");
    return data_access_string(&reader->profile->data, reader->events.current.text,
                              &reader->location.file);
}

static pk_error *read_line(struct reader *reader)
{
    return read_u32(reader, &reader->location.line);
}

static pk_error *read_location(struct reader *reader)
{
    reader->location = (struct data_location){.file = NO_NAME};
    READ_MAPPING(reader, KEY("FileName", read_file_name, false), KEY("Line", read_line, false));
    if (reader->location.file == NO_NAME)
        TRY(data_access_string(&reader->profile->data, STR(""), &reader->location.file));
    TRY_ALLOC(vec_push(&reader->locations, reader->location));
    return NULL;
}

static pk_error *read_locations(struct reader *reader)
{
    return read_list(reader, read_location);
}

static pk_error *read_data_record(struct reader *reader)
{
    struct data_access *data = &reader->profile->data;
    reader->symbol = (struct data_symbol){.is_literal = true};
    reader->locations.count = 0;
    READ_MAPPING(reader, KEY("Symbol", read_symbol, false), KEY("Hash", read_hash, false),
                 KEY("AccessCount", read_accesses, true), KEY("Locations", read_locations, false));
    uint32_t record;
    TRY(data_access_add(data, reader->symbol, reader->accesses, &record));
    for (size_t i = 0; i < reader->locations.count; i++)
        TRY(data_access_add_location(data, record, reader->locations.items[i]));
    return NULL;
}

static pk_error *read_data_records(struct reader *reader)
{
    return read_list(reader, read_data_record);
}

static pk_error *read_cold_symbol(struct reader *reader)
{
    TRY(read_symbol(reader));
    return data_access_add_cold(&reader->profile->data, reader->symbol);
}

static pk_error *read_cold_symbols(struct reader *reader)
{
    return read_list(reader, read_cold_symbol);
}

static pk_error *read_cold_hash(struct reader *reader)
{
    struct data_symbol symbol = {.is_literal = true};
    TRY(read_number(reader, UINT64_MAX, &symbol.id));
    return data_access_add_cold(&reader->profile->data, symbol);
}

static pk_error *read_cold_hashes(struct reader *reader)
{
    return read_list(reader, read_cold_hash);
}

static pk_error *read_data_access(struct reader *reader)
{
    READ_MAPPING(reader, KEY("SampledRecords", read_data_records, false),
                 KEY("KnownColdSymbols", read_cold_symbols, false),
                 KEY("KnownColdStrHashes", read_cold_hashes, false));
    return NULL;
}

static pk_error *read_documents(struct reader *reader)
{
    bool done;
    TRY(step(reader, &done));
    while (!done) {
        READ_MAPPING(reader, KEY("HeapProfileRecords", read_functions, false),
                     KEY("DataAccessProfiles", read_data_access, false));
        TRY(step(reader, &done));
    }
    return NULL;
}

static pk_error *read_with(struct str text, bool use_libyaml, struct memprof *profile,
                           uint32_t *schema)
{
    struct reader reader = {.profile = profile};
    pk_error *error = yaml_events_open(&reader.events, text, use_libyaml);
    if (!error && (error = read_documents(&reader)))
        error = error_at_line(error, yaml_events_line(&reader.events));
    *schema = reader.schema;
    yaml_events_close(&reader.events);
    vec_free(&reader.frames);
    vec_free(&reader.locations);
    return error;
}

pk_error *memprof_read_yaml(struct str text, struct memprof *profile, uint32_t *schema)
{
    pk_error *error = read_with(text, false, profile, schema);
    if (error) {
        pk_error_free(error);
        memprof_free(profile);
        TRY(memprof_init(profile, profile->full));
        TRY(read_with(text, true, profile, schema));
    }
    if (!memprof_function_count(profile) && data_access_is_empty(&profile->data))
        return error_headline(
            error_new(PK_MALFORMED, "it has no HeapProfileRecords and no DataAccessProfiles"),
            "The profile is empty.");
    return NULL;
}
