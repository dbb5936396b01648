#include "formats/memprof/yaml_events.h"

pk_error *yaml_events_open(struct yaml_events *events, struct str text, bool use_libyaml)
{
    events->scanner.rest = text;
    if (!use_libyaml)
        return NULL;
    TRY_ALLOC(yaml_parser_initialize(&events->parser));
    events->uses_libyaml = true;
    yaml_parser_set_input_string(&events->parser, (const unsigned char *)text.data, text.size);
    return NULL;
}

void yaml_events_close(struct yaml_events *events)
{
    vec_free(&events->scanner.queue);
    if (events->uses_libyaml) {
        yaml_event_delete(&events->parsed);
        yaml_parser_delete(&events->parser);
    }
}

static pk_error *syntax_error(const yaml_parser_t *parser)
{
    if (parser->error == YAML_MEMORY_ERROR || !parser->problem)
        return error_no_memory();
    pk_error *error = error_new(PK_MALFORMED, "invalid YAML: %s", parser->problem);
    return parser->error == YAML_READER_ERROR ? error_at_byte(error, parser->problem_offset)
                                              : error_at_line(error, parser->problem_mark.line + 1);
}

pk_error *yaml_events_parse(struct yaml_events *events)
{
    yaml_event_t *parsed = &events->parsed;
    do {
        yaml_event_delete(parsed);
        if (!yaml_parser_parse(&events->parser, parsed))
            return syntax_error(&events->parser);
    } while (parsed->type == YAML_STREAM_START_EVENT || parsed->type == YAML_DOCUMENT_START_EVENT ||
             parsed->type == YAML_DOCUMENT_END_EVENT);
    events->current = (struct event){EVENT_END, STR("")};
    if (parsed->type == YAML_ALIAS_EVENT)
        return error_new(PK_UNSUPPORTED, "YAML aliases are not supported; write the value out");
    if (parsed->type == YAML_SCALAR_EVENT)
        events->current = (struct event){
            EVENT_SCALAR, {(const char *)parsed->data.scalar.value, parsed->data.scalar.length}};
    else if (parsed->type == YAML_MAPPING_START_EVENT)
        events->current.kind = EVENT_MAPPING;
    else if (parsed->type == YAML_SEQUENCE_START_EVENT)
        events->current.kind = EVENT_LIST;
    return NULL;
}
