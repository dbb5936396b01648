#include "formats/instr/text.h"

#include "formats/instr/faults.h"
#include "formats/name_blob.h"

#include <strings.h>

/* Until all names are hashed together at the end, a record's name is an index into `names`. */
struct parser {
    struct lines lines;
    struct str line; /* the next one to use; empty at the end */
    pk_instr_profile *profile;
    str_list names;
    VEC(pk_value) values;
};

static const struct {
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

static void advance(struct parser *parser)
{
    if (!lines_next_content(&parser->lines, &parser->line))
        parser->line = STR("");
}

static pk_error *expected(const struct parser *parser, const char *what, const char *reason)
{
    if (!parser->line.size)
        return error_headline(error_new(PK_TRUNCATED, "the file ends where %s should be", what),
                              HEADLINE_TRUNCATED);
    pk_error *error =
        error_new(PK_MALFORMED, "expected %s, found '%.*s'", what, STR_EXCERPT(parser->line));
    return error_headline(error, HEADLINE_MALFORMED "%s%s", *reason ? ": " : "", reason);
}

static pk_error *take_number(struct parser *parser, bool any_radix, uint64_t most, const char *what,
                             const char *reason, uint64_t *value)
{
    bool is_number =
        any_radix ? str_to_u64_any_radix(parser->line, value) : str_to_u64(parser->line, value);
    if (UNLIKELY(!is_number || *value > most))
        return expected(parser, what, reason);
    advance(parser);
    return NULL;
}

/* Each of the items takes a line, so the rest of the file bounds how many there can be. */
static pk_error *take_count(struct parser *parser, bool any_radix, const char *what,
                            const char *reason, uint32_t *count)
{
    uint64_t value;
    struct parser before = *parser;
    TRY(take_number(parser, any_radix, UINT64_MAX, what, reason, &value));
    *count = (uint32_t)value;
    if (value <= MIN((before.lines.rest.size / 2) + 1, UINT32_MAX))
        return NULL;
    *parser = before;
    return error_headline(error_new(PK_TRUNCATED,
                                    "%s is %" PRIu64 ", more than the rest of the file can hold",
                                    what, value),
                          HEADLINE_TRUNCATED);
}

static pk_error *take_trace(struct parser *parser)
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
    TRY_ALLOC(trace.keys = ARENA_ARRAY(&parser->profile->arena, uint64_t, trace.count));
    for (size_t i = 0; i < trace.count; i++)
        trace.keys[i] = first + i;
    TRY_ALLOC(vec_push(&parser->profile->traces, trace));
    advance(parser);
    return NULL;
}

static pk_error *take_directive(struct parser *parser)
{
    struct str word = str_trim(str_from(parser->line, 1));
    size_t i = 0;
    while (i < COUNT_OF(directives) && (strlen(directives[i].word) != word.size ||
                                        strncasecmp(directives[i].word, word.data, word.size) != 0))
        i++;
    if (i == COUNT_OF(directives))
        return error_headline(
            error_new(PK_MALFORMED, "':%.*s' is not a known directive", STR_EXCERPT(word)),
            HEADLINE_BAD_HEADER);
    parser->profile->flags = (parser->profile->flags | directives[i].set) & ~directives[i].clear;
    advance(parser);
    if (directives[i].set != PK_INSTR_TEMPORAL)
        return NULL;
    uint32_t count;
    TRY(take_count(parser, true, "the number of traces", "", &count));
    TRY(take_number(parser, true, UINT64_MAX, "the number of traces seen", "",
                    &parser->profile->traces_seen));
    while (count--)
        TRY(take_trace(parser));
    return NULL;
}

static pk_error *take_bitmap(struct parser *parser, struct instr_record *record)
{
    parser->line = str_trim(str_from(parser->line, 1));
    TRY(take_count(parser, true, "the number of bitmap bytes",
                   "number of bitmap bytes is not a valid integer", &record->bitmap_size));
    TRY_ALLOC(record->bitmap = ARENA_ARRAY(&parser->profile->arena, uint8_t, record->bitmap_size));
    for (size_t i = 0; i < record->bitmap_size; i++) {
        uint64_t byte;
        TRY(take_number(parser, true, UINT8_MAX, "a bitmap byte",
                        "bitmap byte is not a valid integer", &byte));
        record->bitmap[i] = (uint8_t)byte;
    }
    return NULL;
}

/* A named value is, for now, one more than its index in `names`. */
static pk_error *take_value(struct parser *parser, uint32_t kind, uint32_t site)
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

static pk_error *take_value_kind(struct parser *parser, struct instr_record *record)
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

static pk_error *take_values(struct parser *parser, struct instr_record *record)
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
    TRY_ALLOC(record->values =
                  ARENA_ARRAY(&parser->profile->arena, pk_value, parser->values.count));
    for (uint32_t kind = 0; kind < PK_VALUE_KINDS; kind++)
        for (size_t i = 0; i < parser->values.count; i++)
            if (parser->values.items[i].kind == kind)
                record->values[record->value_count++] = parser->values.items[i];
    return NULL;
}

static pk_error *take_record(struct parser *parser)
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
    TRY_ALLOC(record.counters =
                  ARENA_ARRAY(&parser->profile->arena, uint64_t, record.counter_count));
    for (size_t i = 0; i < record.counter_count; i++)
        TRY(take_number(parser, false, UINT64_MAX, "a count", "count is invalid",
                        &record.counters[i]));
    if (starts_bitmap(parser->line))
        TRY(take_bitmap(parser, &record));
    TRY(take_values(parser, &record));
    TRY_ALLOC(vec_push(&parser->profile->records, record));
    return NULL;
}

static pk_error *parse(struct parser *parser)
{
    advance(parser);
    while (str_starts_with(parser->line, STR(":")))
        TRY(take_directive(parser));
    while (parser->line.size)
        TRY(take_record(parser));
    return NULL;
}

static pk_error *resolve_names(const pk_env *env, const str_list *names, pk_instr_profile *profile)
{
    AUTO_FREE uint64_t *keys = NEW_ARRAY(uint64_t, names->count);
    AUTO_FREE name_id *ids = NEW_ARRAY(name_id, names->count);
    TRY_ALLOC(keys && ids);
    TRY(dictionary_intern(env, profile->dictionary, names->items, names->count, NULL, keys, ids));
    for (size_t r = 0; r < profile->records.count; r++) {
        struct instr_record *record = &profile->records.items[r];
        record->name = ids[record->name];
        for (size_t i = 0; i < record->value_count; i++) {
            pk_value *value = &record->values[i];
            if (!instr_value_is_name(value->kind) || !value->value)
                continue;
            if (value->kind == PK_VALUE_VTABLE)
                TRY_ALLOC(vec_push(&profile->vtable_names, ids[value->value - 1]));
            value->value = keys[value->value - 1];
        }
    }
    for (size_t t = 0; t < profile->traces.count; t++)
        for (size_t i = 0; i < profile->traces.items[t].count; i++)
            profile->traces.items[t].keys[i] = keys[profile->traces.items[t].keys[i]];
    return NULL;
}

pk_error *instr_text_read(const pk_env *env, struct source *source, pk_instr_profile *profile)
{
    struct parser parser = {.profile = profile};
    profile->format = INSTR_TEXT;
    TRY(source_view_all(env, source, &parser.lines.rest));
    pk_error *error = parse(&parser);
    error = error ? error_at_line(error, parser.lines.number)
                  : resolve_names(env, &parser.names, profile);
    vec_free(&parser.names);
    vec_free(&parser.values);
    return error_in_file(error, source->path);
}
