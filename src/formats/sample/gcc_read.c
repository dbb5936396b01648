#include "formats/sample/binary.h"
#include "formats/sample/chunks.h"
#include "formats/sample/gcc.h"
#include "formats/sample/read.h"

#include <inttypes.h>

enum { LINE_SIZE = 16, TARGET_SIZE = 20, CUTOFF_SIZE = 20, NAMES_PER_TASK = 4096 };

struct gcc_name {
    struct str text;
    name_id id;
    bool has_samples;
};

struct gcc_reader {
    struct sample_reading *reading;
    struct cursor cursor;
    bool has_files;
    VEC(struct gcc_name) names;
    sample_cuts cuts;
};

static void free_reader(struct gcc_reader *reader)
{
    vec_free(&reader->names);
    vec_free(&reader->cuts);
}

static pk_error *check_cursor(const struct cursor *cursor, const char *part)
{
    return cursor->failed ? error_new(PK_TRUNCATED, "the file ends inside %s", part) : NULL;
}

/* Writers disagree on the unit of a section's length, so GCC and LLVM ignore it. */
static pk_error *expect_tag(struct cursor *cursor, uint32_t tag, const char *part)
{
    uint32_t found = cursor_u32(cursor);
    cursor_u32(cursor);
    TRY(check_cursor(cursor, part));
    return found == tag ? NULL : error_new(PK_MALFORMED, "%s has the tag %#" PRIx32, part, found);
}

static struct str read_string(struct cursor *cursor, bool padded)
{
    struct str text = cursor_str(cursor, (uint64_t)cursor_u32(cursor) * (padded ? 4 : 1));
    return str_before(text, str_find(text, '\0'));
}

/* AutoFDO 0.19 pads the strings of version 2 as well. */
static bool strings_are_padded(struct cursor cursor, uint32_t version)
{
    if (version != 2)
        return gcc_strings_are_padded(version);
    for (uint32_t count = cursor_u32(&cursor); count && !cursor.failed; count--)
        read_string(&cursor, true);
    return cursor_u32(&cursor) == GCC_TAG_FUNCTIONS;
}

static void skip_summary(struct cursor *cursor)
{
    struct cursor summary = *cursor;
    if (cursor_u32(&summary) != GCC_TAG_SUMMARY)
        return;
    cursor_take(&summary, 5, sizeof(uint64_t));
    cursor_take(&summary, cursor_u64(&summary), CUTOFF_SIZE);
    *cursor = summary;
}

static pk_error *intern_names(void *context, size_t begin, size_t end, unsigned worker)
{
    const struct gcc_reader *reader = context;
    for (struct gcc_name *name = reader->names.items + begin; begin < end; begin++, name++)
        TRY(sample_intern(reader->reading, worker, name->text, &name->id));
    return NULL;
}

static pk_error *read_names(struct gcc_reader *reader, uint32_t version)
{
    struct cursor *cursor = &reader->cursor;
    TRY(expect_tag(cursor, GCC_TAG_NAMES, "the name table"));
    bool padded = strings_are_padded(*cursor, version);
    AUTO_FREE sample_texts files = {0};
    for (uint32_t count = reader->has_files ? cursor_u32(cursor) : 0; count && !cursor->failed;
         count--)
        TRY_ALLOC(vec_push(&files, read_string(cursor, padded)));
    for (uint32_t count = cursor_u32(cursor); count && !cursor->failed; count--) {
        struct gcc_name name = {.text = read_string(cursor, padded)};
        uint32_t file = reader->has_files ? cursor_u32(cursor) : GCC_NO_FILE;
        if (file < files.count)
            TRY(sample_origins_qualify(&reader->reading->origins, files.items[file], &name.text));
        TRY_ALLOC(vec_push(&reader->names, name));
    }
    TRY(check_cursor(cursor, "the name table"));
    return parallel_ranges(reader->reading->env, reader->names.count, NAMES_PER_TASK, intern_names,
                           reader);
}

/* ---- First one thread finds where the functions start, and checks that they are whole ---- */

static pk_error *skip_body(struct cursor *cursor, unsigned depth)
{
    if (depth > PK_SAMPLE_MAX_DEPTH)
        return sample_too_deep();
    uint32_t lines = cursor_u32(cursor);
    uint32_t inlinees = cursor_u32(cursor);
    for (const uint8_t *line; lines && (line = cursor_take(cursor, 1, LINE_SIZE)); lines--) {
        uint32_t targets = load_u32(line + sizeof(uint32_t));
        if (targets)
            cursor_take(cursor, targets, TARGET_SIZE);
    }
    for (; inlinees && cursor_take(cursor, 2, sizeof(uint32_t)); inlinees--)
        TRY(skip_body(cursor, depth + 1));
    return NULL;
}

static pk_error *find_functions(struct gcc_reader *reader)
{
    struct cursor *cursor = &reader->cursor;
    uint32_t count = cursor_u32(cursor);
    TRY(check_cursor(cursor, "the function table"));
    for (; count; count--) {
        TRY_ALLOC(sample_may_cut_at(&reader->cuts, cursor->pos));
        cursor_u64(cursor);
        struct sample_origin origin = {.timestamp = reader->has_files ? cursor_u64(cursor) : 0};
        uint32_t entry = cursor_u32(cursor);
        TRY(skip_body(cursor, 0));
        TRY(check_cursor(cursor, "a function"));
        if (entry >= reader->names.count)
            return binary_bad_index();
        TRY(sample_origins_add(&reader->reading->origins, reader->names.items[entry].text, origin));
    }
    TRY_ALLOC(vec_push(&reader->cuts, cursor->pos));
    return NULL;
}

/* ---- Then all threads decode them ---- */

struct gcc_decoder {
    const struct gcc_reader *reader;
    struct cursor cursor;
    struct sample_work *work;
    sample_records records;
};

static pk_error *name_at(const struct gcc_decoder *decoder, uint64_t index, name_id *name)
{
    if (index >= decoder->reader->names.count)
        return binary_bad_index();
    *name = decoder->reader->names.items[index].id;
    return NULL;
}

static sample_loc read_loc(struct cursor *cursor)
{
    uint32_t packed = cursor_u32(cursor);
    return sample_loc_of(packed >> 16, packed & UINT16_MAX);
}

static pk_error *read_line(struct gcc_decoder *decoder, pk_sample_node *node)
{
    struct cursor *cursor = &decoder->cursor;
    struct sample_record record = {.loc = read_loc(cursor)};
    uint32_t targets = cursor_u32(cursor);
    record.count = cursor_u64(cursor);
    sample_count_add(decoder->work, &node->total, record.count, 1);
    TRY_ALLOC(vec_push(&decoder->records, record));
    record.kind = PK_SAMPLE_CALL;
    for (; targets; targets--) {
        if (cursor_u32(cursor) != GCC_CALL_HISTOGRAM)
            return error_new(PK_MALFORMED, "a line has values that are no call targets");
        TRY(name_at(decoder, cursor_u64(cursor), &record.name));
        record.count = cursor_u64(cursor);
        TRY_ALLOC(vec_push(&decoder->records, record));
    }
    return NULL;
}

static pk_error *read_body(struct gcc_decoder *decoder, pk_sample_node *node)
{
    struct cursor *cursor = &decoder->cursor;
    struct sample_work *work = decoder->work;
    uint32_t lines = cursor_u32(cursor);
    uint32_t inlinees = cursor_u32(cursor);
    for (decoder->records.count = 0; lines; lines--)
        TRY(read_line(decoder, node));
    node->records = sample_alloc(work, decoder->records.count, sizeof *node->records);
    node->inlinees = sample_alloc(work, inlinees, sizeof *node);
    TRY_ALLOC(!(work->flags & SAMPLE_NO_MEMORY));
    copy_bytes(node->records, decoder->records.items,
               decoder->records.count * sizeof *node->records);
    node->record_count = (uint32_t)decoder->records.count;
    while (node->inlinee_count < inlinees) {
        pk_sample_node *inlinee = &node->inlinees[node->inlinee_count++];
        *inlinee = (pk_sample_node){.site = read_loc(cursor)};
        TRY(name_at(decoder, cursor_u32(cursor), &inlinee->name));
        TRY(read_body(decoder, inlinee));
        sample_count_add(work, &node->total, inlinee->total, 1);
    }
    sample_node_tidy_top(work, node);
    return NULL;
}

static pk_error *read_function(struct gcc_decoder *decoder, sample_functions *found)
{
    struct cursor *cursor = &decoder->cursor;
    struct sample_function function = {.node.head = cursor_u64(cursor)};
    cursor_take(cursor, decoder->reader->has_files, sizeof(uint64_t));
    function.entry = cursor_u32(cursor);
    TRY(name_at(decoder, function.entry, &function.node.name));
    TRY(read_body(decoder, &function.node));
    TRY(sample_take_flags(decoder->work, &function.flags));
    TRY_ALLOC(vec_push(found, function));
    return NULL;
}

static pk_error *decode_chunk(void *context, size_t chunk, unsigned worker, sample_functions *found)
{
    const struct gcc_reader *reader = context;
    struct gcc_decoder decoder = {reader, reader->cursor,
                                  .work = sample_reading_work(reader->reading, worker)};
    decoder.cursor.pos = reader->cuts.items[chunk];
    pk_error *error = NULL;
    while (!error && decoder.cursor.pos < reader->cuts.items[chunk + 1])
        error = read_function(&decoder, found);
    vec_free(&decoder.records);
    return error_at_byte(error, decoder.cursor.pos);
}

/* AutoFDO writes a function's samples again for each of its aliases. */
static void drop_repeated_samples(const struct gcc_reader *reader)
{
    const sample_functions *functions = &reader->reading->functions;
    for (size_t i = 0; i < functions->count; i++) {
        pk_sample_node *node = &functions->items[i].node;
        struct gcc_name *name = &reader->names.items[functions->items[i].entry];
        if (name->has_samples)
            *node = (pk_sample_node){.name = node->name, .head = node->head};
        name->has_samples |= node->total > 0;
    }
}

static pk_error *read_sections(struct gcc_reader *reader)
{
    struct cursor *cursor = &reader->cursor;
    cursor_u32(cursor);
    uint32_t version = cursor_u32(cursor);
    cursor_u32(cursor);
    TRY(check_cursor(cursor, "the header"));
    if (!gcc_version_is_known(version))
        return error_remedy(error_new(PK_UNSUPPORTED, "the gcov version is %#" PRIx32, version),
                            "give an AutoFDO profile; a .gcda file of counters is none");
    reader->reading->version = version;
    reader->has_files = version == GCC_VERSION_WITH_FILES;
    if (reader->has_files)
        skip_summary(cursor);
    TRY(read_names(reader, version));
    TRY(expect_tag(cursor, GCC_TAG_FUNCTIONS, "the function table"));
    TRY(find_functions(reader));
    TRY(sample_read_chunks(reader->reading->env, reader->cuts.count - 1, decode_chunk, reader, 0,
                           &reader->reading->functions));
    drop_repeated_samples(reader);
    return NULL;
}

pk_error *sample_read_gcc(struct sample_reading *reading)
{
    struct str bytes;
    TRY(input_file_view_all(reading->env, reading->infile, &bytes));
    SCOPED(free_reader)
    struct gcc_reader reader = {.reading = reading, .cursor = cursor_over(bytes.data, bytes.size)};
    reading->flags = 0;
    pk_error *error = read_sections(&reader);
    return error_at_byte(error, reader.cursor.pos);
}
