/*
 * The YAML form of a MemProf profile. libyaml is slow, so a large file is cut before its functions'
 * records. With the list's key put in front, each chunk is a profile of its own for one thread.
 */
#include "formats/memprof/yaml_read.h"

#include "base/md5.h"
#include "base/parallel.h"
#include "base/sort.h"
#include "base/text_chunks.h"
#include "formats/memprof/yaml_reader.h"
#include "symbol/name.h"

enum { CHUNK_SIZE = 512 << 10 };

static pk_error *read_u32(const struct reader *reader, uint32_t *value)
{
    uint64_t wide;
    TRY(reader_number(reader, UINT32_MAX, &wide));
    *value = (uint32_t)wide;
    return NULL;
}

/* Pasted text may have one in place of a space, which would become part of a name. */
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
    struct str text = reader->text;
    if (str_starts_with(text, STR("0x")) || str_starts_with(text, STR("0X")))
        return reader_number(reader, UINT64_MAX, key);
    if (!text.size || str_to_u64(text, key))
        return reader_unexpected(reader, "a hexadecimal GUID or a function name");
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
    struct str text = reader->text;
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        if (str_equal_ignoring_case(str_of(words[i]), text)) {
            reader->frame.is_inline = i % 2;
            return NULL;
        }
    }
    return reader_unexpected(reader, "true or false");
}

static pk_error *read_frame(struct reader *reader)
{
    READ_MAPPING(reader, KEY("Function", read_frame_function, KEY_REQUIRED),
                 KEY("LineOffset", read_line_offset, KEY_REQUIRED),
                 KEY("Column", read_column, KEY_REQUIRED),
                 KEY("IsInlineFrame", read_is_inline, KEY_REQUIRED));
    uint32_t frame;
    TRY(memprof_intern_frame(&reader->profile->stacks, reader->frame, &frame));
    TRY_ALLOC(vec_push(&reader->frames, frame));
    return NULL;
}

static pk_error *read_frames(struct reader *reader)
{
    reader->frames.count = 0;
    return reader_list(reader, read_frame);
}

static pk_error *intern_stack(struct reader *reader, uint32_t *stack)
{
    return memprof_intern_stack(&reader->profile->stacks,
                                (struct memprof_stack){reader->frames.items, reader->frames.count},
                                stack);
}

static pk_error *read_stats(struct reader *reader)
{
    reader->block = (struct memprof_block){0};
    uint32_t seen = 0;
    bool done;
    TRY(reader_enter(reader, YAML_MAPPING_START_EVENT, &done));
    while (!done) {
        enum memprof_field field = 0;
        while (field < MEMPROF_FIELD_COUNT && !str_equal(memprof_fields[field].name, reader->text))
            field++;
        TRY(reader_accept_key(reader, field, MEMPROF_FIELD_COUNT, &seen));
        TRY(reader_next(reader));
        uint64_t value;
        TRY(reader_number(reader, memprof_field_max(field), &value));
        memprof_set(&reader->block, field, value);
        TRY(reader_step(reader, &done));
    }
    reader->schema |= seen;
    return NULL;
}

static pk_error *read_allocation(struct reader *reader)
{
    READ_MAPPING(reader, KEY("Callstack", read_frames, KEY_REQUIRED),
                 KEY("MemInfoBlock", read_stats, KEY_REQUIRED));
    if (!reader->frames.count)
        return error_new(PK_MALFORMED, "an allocation has an empty Callstack");
    uint32_t stack, context;
    TRY(intern_stack(reader, &stack));
    TRY(memprof_add_context(reader->profile, stack, &context));
    memprof_set_stats(reader->profile, context, &reader->block);
    return memprof_add_allocation(reader->profile, NO_INDEX, context);
}

static pk_error *read_callee(struct reader *reader)
{
    uint64_t key = 0;
    TRY(read_function_key(reader, &key));
    TRY_ALLOC(vec_push(&reader->profile->callees, key));
    return NULL;
}

static pk_error *read_call(struct reader *reader)
{
    size_t first_callee = reader->profile->callees.count;
    READ_MAPPING(reader, KEY("Frames", read_frames, KEY_REQUIRED),
                 KEY("CalleeGuids", read_callee, KEY_LIST));
    uint32_t stack;
    TRY(intern_stack(reader, &stack));
    return memprof_add_call(reader->profile, NO_INDEX, stack, first_callee);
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
    READ_MAPPING(reader, KEY("GUID", read_guid, KEY_REQUIRED),
                 KEY("AllocSites", read_allocation, KEY_LIST),
                 KEY("CallSites", read_call, KEY_LIST));
    uint32_t function;
    TRY(memprof_add_function(profile, reader->function, &function));
    for (; allocation < profile->allocations.count; allocation++)
        profile->allocations.items[allocation].function = function;
    for (; call < profile->calls.count; call++)
        profile->calls.items[call].function = function;
    return NULL;
}

static pk_error *read_symbol(struct reader *reader)
{
    TRY(refuse_invisible(reader->text));
    return data_access_named(&reader->profile->data, reader->text, &reader->symbol);
}

/* A name counts before a hash. */
static pk_error *read_hash(struct reader *reader)
{
    uint64_t hash;
    TRY(reader_number(reader, UINT64_MAX, &hash));
    if (reader->symbol.is_literal)
        reader->symbol.id = hash;
    return NULL;
}

static pk_error *read_accesses(struct reader *reader)
{
    return reader_number(reader, UINT64_MAX, &reader->accesses);
}

static pk_error *read_file_name(struct reader *reader)
{
    if (reader->event.type != YAML_SCALAR_EVENT)
        return reader_unexpected(reader, "a file name");
    return data_access_string(&reader->profile->data, reader->text, &reader->location.file);
}

static pk_error *read_line(struct reader *reader)
{
    return read_u32(reader, &reader->location.line);
}

static pk_error *read_location(struct reader *reader)
{
    reader->location = (struct data_location){.file = NO_NAME};
    READ_MAPPING(reader, KEY("FileName", read_file_name, KEY_OPTIONAL),
                 KEY("Line", read_line, KEY_OPTIONAL));
    if (reader->location.file == NO_NAME)
        TRY(data_access_string(&reader->profile->data, STR(""), &reader->location.file));
    TRY_ALLOC(vec_push(&reader->locations, reader->location));
    return NULL;
}

static pk_error *read_data_record(struct reader *reader)
{
    struct data_access *data = &reader->profile->data;
    reader->symbol = (struct data_symbol){.is_literal = true};
    reader->locations.count = 0;
    READ_MAPPING(
        reader, KEY("Symbol", read_symbol, KEY_OPTIONAL), KEY("Hash", read_hash, KEY_OPTIONAL),
        KEY("AccessCount", read_accesses, KEY_REQUIRED), KEY("Locations", read_location, KEY_LIST));
    uint32_t record;
    TRY(data_access_add(data, reader->symbol, reader->accesses, &record));
    for (size_t i = 0; i < reader->locations.count; i++)
        TRY(data_access_add_location(data, record, reader->locations.items[i]));
    return NULL;
}

static pk_error *read_cold_symbol(struct reader *reader)
{
    TRY(read_symbol(reader));
    return data_access_add_cold(&reader->profile->data, reader->symbol);
}

static pk_error *read_cold_hash(struct reader *reader)
{
    struct data_symbol symbol = {.is_literal = true};
    TRY(reader_number(reader, UINT64_MAX, &symbol.id));
    return data_access_add_cold(&reader->profile->data, symbol);
}

static pk_error *read_data_access(struct reader *reader)
{
    READ_MAPPING(reader, KEY("SampledRecords", read_data_record, KEY_LIST),
                 KEY("KnownColdSymbols", read_cold_symbol, KEY_LIST),
                 KEY("KnownColdStrHashes", read_cold_hash, KEY_LIST));
    return NULL;
}

static pk_error *read_documents(struct reader *reader)
{
    bool done;
    TRY(reader_step(reader, &done));
    while (!done) {
        READ_MAPPING(reader, KEY("HeapProfileRecords", read_function, KEY_LIST),
                     KEY("DataAccessProfiles", read_data_access, KEY_OPTIONAL));
        TRY(reader_step(reader, &done));
    }
    return NULL;
}

struct chunk_result {
    struct memprof profile;
    uint32_t schema;
    pk_error *error;
};

struct reading {
    const struct input_file *file;
    struct text_chunks chunks;
    struct keyed *by_size; /* largest first: one function may have half of all allocations */
    struct chunk_result *results;
};

static void free_reading(struct reading *job)
{
    for (size_t i = 0; job->results && i < job->chunks.count; i++) {
        memprof_free(&job->results[i].profile);
        pk_error_free(job->results[i].error);
    }
    free(job->results);
    free(job->by_size);
    text_chunks_free(&job->chunks);
}

static bool starts_function(struct str previous_line, struct str line)
{
    return str_starts_with(line, STR("  - GUID:"));
}

static pk_error *read_chunk(void *context, size_t rank, unsigned worker)
{
    const struct reading *job = context;
    size_t index = job->by_size[rank].value;
    uint64_t start = job->chunks.starts[index], size = job->chunks.starts[index + 1] - start;
    SCOPED(buffer_free) struct buffer text = {0};
    buffer_str(&text, index ? STR("HeapProfileRecords:\n") : STR(""));
    TRY_ALLOC(buffer_space(&text, size) && !text.failed);
    TRY(input_file_read(job->file, start, text.data + text.size, size));
    text.size += size;
    struct chunk_result *result = &job->results[index];
    SCOPED(reader_close) struct reader reader = {.profile = &result->profile};
    TRY(reader_open(&reader, buffer_text(&text)));
    result->error = read_documents(&reader);
    result->schema = reader.schema;
    if (result->error) {
        uint64_t first_line;
        TRY(text_line_number(job->file, start, &first_line));
        result->error =
            error_at_line(result->error, first_line + reader_line(&reader) - (index > 0));
    }
    return NULL;
}

pk_error *memprof_read_yaml(const pk_env *env, const struct input_file *file,
                            struct memprof *profile, uint32_t *schema)
{
    SCOPED(free_reading) struct reading job = {.file = file};
    TRY(text_chunks_cut(env, file, CHUNK_SIZE, starts_function, &job.chunks));
    size_t count = job.chunks.count;
    TRY_ALLOC((job.by_size = NEW_ARRAY(struct keyed, count)) &&
              (job.results = NEW_ZEROED(struct chunk_result, count)));
    for (size_t i = 0; i < count; i++) {
        job.by_size[i] = (struct keyed){~(job.chunks.starts[i + 1] - job.chunks.starts[i]), i};
        job.results[i].profile.full = profile->full;
    }
    TRY_ALLOC(sort_keyed(job.by_size, count));
    TRY(parallel_for(env, count, read_chunk, &job));
    TRY(input_file_check_unchanged(file));
    *schema = 0;
    for (size_t i = 0; i < count; i++) {
        if (job.results[i].error)
            return error_copy(job.results[i].error);
        *schema |= job.results[i].schema;
        TRY(memprof_append_chunk(profile, &job.results[i].profile));
    }
    if (!memprof_function_count(profile) && data_access_is_empty(&profile->data))
        return error_headline(
            error_new(PK_MALFORMED, "it has no HeapProfileRecords and no DataAccessProfiles"),
            "The profile is empty.");
    return NULL;
}
