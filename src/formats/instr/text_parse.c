#include "formats/instr/text_parse.h"

#include "formats/instr/text.h"
#include "formats/instr_errors.h"

static const struct directive {
    const char *word;
    uint64_t set, clear;
} directives[] = {
    {"fe", 0, 0},
    {"ir", PK_INSTR_IR, 0},
    {"csir", PK_INSTR_IR | PK_INSTR_CONTEXT_SENSITIVE, 0},
    {"entry_first", PK_INSTR_ENTRY_FIRST, 0},
    {"not_entry_first", 0, PK_INSTR_ENTRY_FIRST},
    {"instrument_loop_entries", PK_INSTR_LOOP_ENTRIES, 0},
    {"single_byte_coverage", PK_INSTR_BYTE_COVERAGE, 0},
    {"temporal_prof_traces", PK_INSTR_TEMPORAL, 0},
};

static void advance(struct text_parser *parser)
{
    if (!lines_next_content(&parser->lines, &parser->line))
        parser->line = STR("");
}

static pk_error *expected(const struct text_parser *parser, const char *what, const char *reason)
{
    if (!parser->line.size)
        return error_headline(error_new(PK_TRUNCATED, "the file ends where %s should be", what),
                              HEADLINE_TRUNCATED);
    pk_error *error =
        error_new(PK_MALFORMED, "expected %s, found '%.*s'", what, STR_EXCERPT(parser->line));
    return error_headline(error, HEADLINE_MALFORMED "%s%s", *reason ? ": " : "", reason);
}

static pk_error *take_number(struct text_parser *parser, bool any_radix, uint64_t most,
                             const char *what, const char *reason, uint64_t *value)
{
    bool is_number =
        any_radix ? str_to_u64_any_radix(parser->line, value) : str_to_u64(parser->line, value);
    if (UNLIKELY(!is_number || *value > most))
        return expected(parser, what, reason);
    advance(parser);
    return NULL;
}

/* Each of the items takes a line, so the rest of the file bounds how many there can be. */
static pk_error *take_count(struct text_parser *parser, bool any_radix, const char *what,
                            const char *reason, uint32_t *count)
{
    uint64_t value;
    struct lines before = parser->lines;
    TRY(take_number(parser, any_radix, UINT64_MAX, what, reason, &value));
    *count = (uint32_t)value;
    if (value <= MIN(((before.rest.size + parser->bytes_after) / 2) + 1, UINT32_MAX))
        return NULL;
    parser->lines = before;
    return error_headline(error_new(PK_TRUNCATED,
                                    "%s is %" PRIu64 ", more than the rest of the file can hold",
                                    what, value),
                          HEADLINE_TRUNCATED);
}

static pk_error *take_trace(struct text_parser *parser, pk_instr_profile *header)
{
    struct instr_trace trace = {0};
    TRY(take_number(parser, true, UINT64_MAX, "a trace's weight", "", &trace.weight));
    if (!parser->line.size)
        return expected(parser, "a trace's functions", "");
    size_t first = parser->names.count;
    for (struct str rest = parser->line; rest.size;) {
        struct str name = str_trim(str_take_until(&rest, ','));
        if (name.size)
            TRY_ALLOC(vec_push(&parser->names, name));
    }
    trace.count = parser->names.count - first;
    TRY_ALLOC(trace.keys = ARENA_ARRAY(parser->arena, uint64_t, trace.count));
    for (size_t i = 0; i < trace.count; i++)
        trace.keys[i] = first + i;
    TRY_ALLOC(vec_push(&header->traces, trace));
    advance(parser);
    return NULL;
}

static const struct directive *find_directive(struct str line)
{
    struct str word = str_trim(str_from(line, 1));
    for (size_t i = 0; i < COUNT_OF(directives); i++)
        if (str_equal_ignoring_case(str_of(directives[i].word), word))
            return &directives[i];
    return NULL;
}

static pk_error *take_directive(struct text_parser *parser, pk_instr_profile *header)
{
    const struct directive *directive = find_directive(parser->line);
    if (!directive)
        return error_headline(
            error_new(PK_MALFORMED, "'%.*s' is not a known directive", STR_EXCERPT(parser->line)),
            HEADLINE_BAD_HEADER);
    header->flags = (header->flags | directive->set) & ~directive->clear;
    advance(parser);
    if (directive->set != PK_INSTR_TEMPORAL)
        return NULL;
    uint32_t count;
    TRY(take_count(parser, true, "the number of traces", "", &count));
    TRY(take_number(parser, true, UINT64_MAX, "the number of traces seen", "",
                    &header->traces_seen));
    while (count--)
        TRY(take_trace(parser, header));
    return NULL;
}

static pk_error *take_bitmap(struct text_parser *parser, struct instr_record *record)
{
    parser->line = str_trim(str_from(parser->line, 1));
    TRY(take_count(parser, true, "the number of bitmap bytes",
                   "number of bitmap bytes is not a valid integer", &record->bitmap_size));
    TRY_ALLOC(record->bitmap = ARENA_ARRAY(parser->arena, uint8_t, record->bitmap_size));
    for (size_t i = 0; i < record->bitmap_size; i++) {
        uint64_t byte;
        TRY(take_number(parser, true, UINT8_MAX, "a bitmap byte",
                        "bitmap byte is not a valid integer", &byte));
        record->bitmap[i] = (uint8_t)byte;
    }
    return NULL;
}

static pk_error *take_value(struct text_parser *parser, uint32_t kind, uint32_t site)
{
    pk_value value = {.kind = kind, .site = site};
    size_t colon = str_find_last(parser->line, ':');
    struct str what = str_trim(str_before(parser->line, colon));
    if (colon == parser->line.size ||
        !str_to_u64(str_trim(str_from(parser->line, colon + 1)), &value.count) ||
        (instr_value_is_name(kind) ? !what.size : !str_to_u64(what, &value.value)))
        return expected(parser, instr_value_is_name(kind) ? "NAME:COUNT" : "SIZE:COUNT", "");
    if (instr_value_is_name(kind) && !str_equal(what, STR(UNKNOWN_TARGET_NAME))) {
        TRY_ALLOC(vec_push(&parser->names, what));
        value.value = parser->names.count;
    }
    TRY_ALLOC(vec_push(&parser->values, value));
    advance(parser);
    return NULL;
}

static pk_error *take_value_kind(struct text_parser *parser, struct instr_record *record)
{
    uint64_t kind;
    if (str_to_u64(parser->line, &kind) && kind < PK_VALUE_KINDS && record->site_counts[kind])
        return expected(parser, "a value kind that the function does not have yet",
                        "value kind is invalid");
    TRY(take_number(parser, false, PK_VALUE_KINDS - 1, "a value kind, 0 to 2",
                    "value kind is invalid", &kind));
    TRY(take_count(parser, false, "the number of value sites", "", &record->site_counts[kind]));
    for (uint32_t site = 0; site < record->site_counts[kind]; site++) {
        uint64_t count;
        TRY(take_number(parser, false, UINT32_MAX, "a site's number of values", "", &count));
        while (count--)
            TRY(take_value(parser, (uint32_t)kind, site));
    }
    return NULL;
}

static pk_error *take_values(struct text_parser *parser, struct instr_record *record)
{
    uint64_t kinds;
    if (!str_to_u64(parser->line, &kinds) || kinds > UINT32_MAX)
        return NULL;
    if (!kinds || kinds > PK_VALUE_KINDS)
        return expected(parser, "the next function or a number of value kinds, 1 to 3",
                        "number of value kinds is invalid");
    advance(parser);
    parser->values.count = 0;
    while (kinds--)
        TRY(take_value_kind(parser, record));
    TRY_ALLOC(record->values = ARENA_ARRAY(parser->arena, pk_value, parser->values.count));
    for (uint32_t kind = 0; kind < PK_VALUE_KINDS; kind++)
        for (size_t i = 0; i < parser->values.count; i++)
            if (parser->values.items[i].kind == kind)
                record->values[record->value_count++] = parser->values.items[i];
    return NULL;
}

static pk_error *take_record(struct text_parser *parser)
{
    struct instr_record record = {.name = (name_id)parser->names.count};
    TRY_ALLOC(vec_push(&parser->names, parser->line));
    advance(parser);
    TRY(take_number(parser, true, UINT64_MAX, "a function hash",
                    "function hash is not a valid integer", &record.hash));
    if (str_equal(parser->line, STR("0")))
        return expected(parser, "a number of counters above 0", "number of counters is zero");
    TRY(take_count(parser, false, "the number of counters",
                   "number of counters is not a valid integer", &record.counter_count));
    if (!record.counter_count)
        return MALFORMED("number of counters is zero");
    TRY_ALLOC(record.counters = ARENA_ARRAY(parser->arena, uint64_t, record.counter_count));
    for (size_t i = 0; i < record.counter_count; i++)
        TRY(take_number(parser, false, UINT64_MAX, "a count", "count is invalid",
                        &record.counters[i]));
    if (starts_bitmap(parser->line))
        TRY(take_bitmap(parser, &record));
    TRY(take_values(parser, &record));
    TRY_ALLOC(vec_push(&parser->records, record));
    return NULL;
}

pk_error *text_parse(struct text_parser *parser, struct str chunk, uint64_t bytes_after,
                     pk_instr_profile *header)
{
    parser->lines = (struct lines){.rest = chunk};
    parser->bytes_after = bytes_after;
    parser->records.count = parser->names.count = 0;
    advance(parser);
    while (header && str_starts_with(parser->line, STR(":")))
        TRY(take_directive(parser, header));
    while (bytes_after ? parser->lines.rest.size : parser->line.size)
        TRY(take_record(parser));
    return NULL;
}

void text_parser_free(struct text_parser *parser)
{
    vec_free(&parser->records);
    vec_free(&parser->names);
    vec_free(&parser->values);
}

/* It cannot be a comment, a directive, a number, the size of a bitmap or a value. */
bool text_must_be_function_name(struct str line)
{
    if (!line.size || *line.data == '#' || *line.data == ':' || is_digit(*line.data) ||
        starts_bitmap(line))
        return false;
    size_t colon = str_find_last(line, ':');
    uint64_t count;
    return colon == line.size || !str_to_u64(str_trim(str_from(line, colon + 1)), &count);
}

bool text_starts_with_traces(struct str text)
{
    struct lines lines = {.rest = text};
    for (struct str line; lines_next_content(&lines, &line) && *line.data == ':';) {
        const struct directive *directive = find_directive(line);
        if (directive && directive->set == PK_INSTR_TEMPORAL)
            return true;
    }
    return false;
}
