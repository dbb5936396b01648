#include "formats/memprof/yaml_reader.h"

#include <inttypes.h>

pk_error *reader_open(struct reader *reader, struct str text)
{
    TRY_ALLOC(yaml_parser_initialize(&reader->parser));
    yaml_parser_set_input_string(&reader->parser, (const unsigned char *)text.data, text.size);
    return NULL;
}

void reader_close(struct reader *reader)
{
    yaml_event_delete(&reader->event);
    yaml_parser_delete(&reader->parser);
    vec_free(&reader->frames);
    vec_free(&reader->locations);
}

uint64_t reader_line(const struct reader *reader)
{
    const yaml_parser_t *parser = &reader->parser;
    if (parser->error != YAML_READER_ERROR)
        return parser->error ? parser->problem_mark.line : reader->event.start_mark.line;
    uint64_t line = 0;
    for (size_t i = 0; i < parser->problem_offset; i++)
        line += parser->input.string.start[i] == '\n';
    return line;
}

pk_error *reader_next(struct reader *reader)
{
    yaml_event_t *event = &reader->event;
    do {
        yaml_event_delete(event);
        if (!yaml_parser_parse(&reader->parser, event))
            return reader->parser.problem
                       ? error_new(PK_MALFORMED, "invalid YAML: %s", reader->parser.problem)
                       : error_no_memory();
    } while (event->type == YAML_STREAM_START_EVENT || event->type == YAML_DOCUMENT_START_EVENT ||
             event->type == YAML_DOCUMENT_END_EVENT);
    if (event->type == YAML_ALIAS_EVENT)
        return error_new(PK_UNSUPPORTED, "YAML aliases are not supported; write the value out");
    reader->text =
        event->type == YAML_SCALAR_EVENT
            ? (struct str){(const char *)event->data.scalar.value, event->data.scalar.length}
            : STR("");
    return NULL;
}

pk_error *reader_step(struct reader *reader, bool *done)
{
    TRY(reader_next(reader));
    yaml_event_type_t type = reader->event.type;
    *done = type != YAML_SCALAR_EVENT && type != YAML_MAPPING_START_EVENT &&
            type != YAML_SEQUENCE_START_EVENT;
    return NULL;
}

pk_error *reader_unexpected(const struct reader *reader, const char *expected)
{
    if (reader->event.type != YAML_SCALAR_EVENT)
        return error_new(PK_MALFORMED, "expected %s, not a list or mapping", expected);
    return error_new(PK_MALFORMED, "expected %s, not '%.*s'", expected, STR_EXCERPT(reader->text));
}

static bool is_null(const struct reader *reader)
{
    struct str text = reader->text;
    return reader->event.type == YAML_SCALAR_EVENT &&
           (!text.size || str_equal(text, STR("~")) || str_equal(text, STR("null")));
}

pk_error *reader_enter(struct reader *reader, yaml_event_type_t kind, bool *done)
{
    if (reader->event.type == kind)
        return reader_step(reader, done);
    *done = true;
    return is_null(reader)
               ? NULL
               : reader_unexpected(reader,
                                   kind == YAML_SEQUENCE_START_EVENT ? "a list" : "'key: value'");
}

pk_error *reader_list(struct reader *reader, value_reader *read_item)
{
    bool done;
    TRY(reader_enter(reader, YAML_SEQUENCE_START_EVENT, &done));
    while (!done) {
        TRY(read_item(reader));
        TRY(reader_step(reader, &done));
    }
    return NULL;
}

pk_error *reader_accept_key(struct reader *reader, size_t index, size_t count, uint32_t *seen)
{
    if (index == count || *seen >> index & 1)
        return error_new(PK_MALFORMED, "%s key '%.*s'", index == count ? "unknown" : "duplicated",
                         STR_EXCERPT(reader->text));
    *seen |= 1U << index;
    return NULL;
}

pk_error *reader_mapping(struct reader *reader, const struct key *keys, size_t count)
{
    uint32_t seen = 0;
    bool done;
    TRY(reader_enter(reader, YAML_MAPPING_START_EVENT, &done));
    while (!done) {
        size_t i = 0;
        while (i < count && !str_equal(keys[i].name, reader->text))
            i++;
        TRY(reader_accept_key(reader, i, count, &seen));
        TRY(reader_next(reader));
        TRY(keys[i].use == KEY_LIST ? reader_list(reader, keys[i].read) : keys[i].read(reader));
        TRY(reader_step(reader, &done));
    }
    for (size_t i = 0; i < count; i++)
        if (keys[i].use == KEY_REQUIRED && !(seen >> i & 1))
            return error_new(PK_MALFORMED, "missing required key '%s'", keys[i].name.data);
    return NULL;
}

pk_error *reader_number(const struct reader *reader, uint64_t largest, uint64_t *value)
{
    if (!str_to_u64_any_radix(reader->text, value))
        return reader_unexpected(reader, "a whole number");
    if (*value > largest)
        return error_new(PK_MALFORMED, "%" PRIu64 " is over this field's largest value, %" PRIu64,
                         *value, largest);
    return NULL;
}
