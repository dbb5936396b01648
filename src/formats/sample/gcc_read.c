#include "formats/sample/binary.h"
#include "formats/sample/gcc.h"
#include "formats/sample/read.h"

#include <inttypes.h>

/* The fewest bytes that each part can take. */
enum { LINE_SIZE = 16, TARGET_SIZE = 20, MIN_INLINEE_SIZE = 16, CUTOFF_SIZE = 20 };

struct gcc_name {
    struct str text;
    name_id id;
    uint32_t first_function; /* 1 + its place among the functions, or 0 */
};

struct gcc_reader {
    struct sample_reading *reading;
    struct cursor cursor;
    bool has_files;
    size_t inlinees_left; /* that the bytes can still hold; bounds what counts may reserve */
    VEC(struct gcc_name) names;
    sample_records records;
};

static void free_reader(struct gcc_reader *reader)
{
    vec_free(&reader->names);
    vec_free(&reader->records);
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
        TRY(sample_intern(reader->reading, 0, name.text, &name.id));
        TRY_ALLOC(vec_push(&reader->names, name));
        uint32_t file = reader->has_files ? cursor_u32(cursor) : GCC_NO_FILE;
        if (file < files.count)
            TRY(sample_origins_add(&reader->reading->origins, name.text,
                                   (struct sample_origin){.file = files.items[file]}));
    }
    return check_cursor(cursor, "the name table");
}

static pk_error *name_at(const struct gcc_reader *reader, uint64_t index, name_id *name)
{
    TRY(check_cursor(&reader->cursor, "a function"));
    if (index >= reader->names.count)
        return binary_bad_index();
    *name = reader->names.items[index].id;
    return NULL;
}

static sample_loc read_loc(struct cursor *cursor)
{
    uint32_t packed = cursor_u32(cursor);
    return sample_loc_of(packed >> 16, packed & UINT16_MAX);
}

static pk_error *read_line(struct gcc_reader *reader, pk_sample_node *node)
{
    struct cursor *cursor = &reader->cursor;
    struct sample_record record = {.loc = read_loc(cursor)};
    uint32_t targets = cursor_u32(cursor);
    record.count = cursor_u64(cursor);
    sample_count_add(reader->reading->work, &node->total, record.count, 1);
    TRY_ALLOC(vec_push(&reader->records, record));
    record.kind = PK_SAMPLE_CALL;
    for (; targets && cursor_has(cursor, targets, TARGET_SIZE); targets--) {
        if (cursor_u32(cursor) != GCC_CALL_HISTOGRAM)
            return error_new(PK_MALFORMED, "a line has values that are no call targets");
        TRY(name_at(reader, cursor_u64(cursor), &record.name));
        record.count = cursor_u64(cursor);
        TRY_ALLOC(vec_push(&reader->records, record));
    }
    return NULL;
}

static pk_error *read_body(struct gcc_reader *reader, pk_sample_node *node, unsigned depth)
{
    struct cursor *cursor = &reader->cursor;
    struct sample_work *work = reader->reading->work;
    if (depth > PK_SAMPLE_MAX_DEPTH)
        return sample_too_deep();
    uint32_t lines = cursor_u32(cursor);
    uint32_t inlinees = cursor_u32(cursor);
    for (reader->records.count = 0; lines && cursor_has(cursor, lines, LINE_SIZE); lines--)
        TRY(read_line(reader, node));
    cursor->failed |= inlinees > reader->inlinees_left;
    TRY(check_cursor(cursor, "a function"));
    reader->inlinees_left -= inlinees;
    node->records = sample_alloc(work, reader->records.count, sizeof *node->records);
    node->inlinees = sample_alloc(work, inlinees, sizeof *node);
    TRY_ALLOC(!(work->marks & SAMPLE_NO_MEMORY));
    copy_bytes(node->records, reader->records.items, reader->records.count * sizeof *node->records);
    node->record_count = (uint32_t)reader->records.count;
    while (node->inlinee_count < inlinees) {
        pk_sample_node *inlinee = &node->inlinees[node->inlinee_count++];
        *inlinee = (pk_sample_node){.site = read_loc(cursor)};
        TRY(name_at(reader, cursor_u32(cursor), &inlinee->name));
        TRY(read_body(reader, inlinee, depth + 1));
        sample_count_add(work, &node->total, inlinee->total, 1);
    }
    sample_node_tidy_top(work, node);
    return NULL;
}

static pk_error *read_function(struct gcc_reader *reader)
{
    struct cursor *cursor = &reader->cursor;
    sample_functions *functions = &reader->reading->functions;
    struct sample_function function = {.node.head = cursor_u64(cursor)};
    struct sample_origin origin = {.timestamp = reader->has_files ? cursor_u64(cursor) : 0};
    uint32_t index = cursor_u32(cursor);
    TRY(name_at(reader, index, &function.node.name));
    TRY(sample_origins_add(&reader->reading->origins, reader->names.items[index].text, origin));
    TRY(read_body(reader, &function.node, 0));
    TRY(sample_take_marks(reader->reading->work, &function.marks));
    /* AutoFDO writes a function's samples again for each of its aliases. */
    uint32_t *first = &reader->names.items[index].first_function;
    if (*first && functions->items[*first - 1].node.total)
        function.node = (pk_sample_node){.name = function.node.name, .head = function.node.head};
    else
        *first = (uint32_t)functions->count + 1;
    TRY_ALLOC(vec_push(functions, function));
    return NULL;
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
    for (uint32_t count = cursor_u32(cursor); count; count--)
        TRY(read_function(reader));
    return check_cursor(cursor, "the function table");
}

pk_error *sample_read_gcc(struct sample_reading *reading)
{
    struct str bytes;
    TRY(source_view_all(reading->env, reading->source, &bytes));
    SCOPED(free_reader)
    struct gcc_reader reader = {.reading = reading,
                                .cursor = cursor_over(bytes.data, bytes.size),
                                .inlinees_left = bytes.size / MIN_INLINEE_SIZE};
    reading->flags = 0;
    pk_error *error = read_sections(&reader);
    return error_at_byte(error, reader.cursor.pos);
}
