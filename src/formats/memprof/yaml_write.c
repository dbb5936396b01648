#include "base/yaml_text.h"
#include "formats/memprof/listing.h"
#include "formats/memprof/site_text.h"

static void put_frame(const struct site_text *text, uint32_t index, struct buffer *to)
{
    const struct memprof_frame *frame = &text->profile->stacks.frames.items[index];
    buffer_c_str(to, "          - ");
    struct yaml_flow flow = yaml_flow_open(to, '{');
    yaml_flow_item(&flow);
    buffer_c_str(to, "Function: ");
    yaml_hex(to, frame->function, false);
    yaml_flow_item(&flow);
    buffer_c_str(to, "LineOffset: ");
    buffer_decimal(to, frame->line_offset);
    yaml_flow_item(&flow);
    buffer_c_str(to, "Column: ");
    buffer_decimal(to, frame->column);
    yaml_flow_item(&flow);
    buffer_c_str(to, frame->is_inline ? "IsInlineFrame: true" : "IsInlineFrame: false");
    yaml_flow_close(&flow, '}');
}

static void put_function(const struct site_text *text, uint32_t function, struct buffer *to)
{
    yaml_key(to, "  - ", STR("GUID"));
    yaml_hex(to, memprof_function_key(text->profile, function), false);
    buffer_char(to, '\n');
}

static void put_context(const struct site_text *text, uint32_t context, struct buffer *to)
{
    uint32_t schema = *(const uint32_t *)text->user;
    buffer_c_str(to, "      - Callstack:\n");
    site_text_stack(text, text->profile->context_stacks.items[context], STR(""), to);
    buffer_c_str(to, schema ? "        MemInfoBlock:\n" : "        MemInfoBlock:    {}\n");
    struct memprof_block block;
    memprof_stats(text->profile, context, &block);
    for (; schema; schema &= schema - 1) {
        enum memprof_field field = (enum memprof_field)__builtin_ctz(schema);
        yaml_number_line(to, "          ", memprof_fields[field].name, memprof_get(&block, field));
    }
}

static void put_call(const struct site_text *text, uint32_t index, struct buffer *to)
{
    const struct memprof_call *call = &text->profile->calls.items[index];
    bool has_frames = text->profile->stacks.all.items[call->stack].depth;
    buffer_c_str(to, has_frames ? "      - Frames:\n" : "      - Frames:          []\n");
    site_text_stack(text, call->stack, STR(""), to);
    if (!call->callee_count)
        return;
    yaml_key(to, "        ", STR("CalleeGuids"));
    struct yaml_flow flow = yaml_flow_open(to, '[');
    for (size_t i = 0; i < call->callee_count; i++) {
        yaml_flow_item(&flow);
        yaml_hex(to, text->profile->callees.items[call->first_callee + i], false);
    }
    yaml_flow_close(&flow, ']');
}

static void put_data_record(const struct data_access *data, const struct data_record *record,
                            struct buffer *to)
{
    if (record->symbol.is_literal)
        yaml_number_line(to, "    - ", STR("Hash"), record->symbol.id);
    else
        yaml_string_line(to, "    - ", STR("Symbol"),
                         names_text(&data->strings, (name_id)record->symbol.id));
    yaml_number_line(to, "      ", STR("AccessCount"), record->accesses);
    if (record->locations.count)
        buffer_c_str(to, "      Locations:\n");
    for (size_t i = 0; i < record->locations.count; i++) {
        struct data_location location = record->locations.items[i];
        yaml_string_line(to, "        - ", STR("FileName"),
                         names_text(&data->strings, location.file));
        yaml_number_line(to, "          ", STR("Line"), location.line);
    }
}

static pk_error *put_data_records(const struct data_access *data, struct buffer *to)
{
    size_t count = data->records.count;
    AUTO_FREE struct keyed *order = NEW_ARRAY(struct keyed, count);
    TRY_ALLOC(order);
    for (size_t i = 0; i < count; i++)
        order[i] = (struct keyed){~data->records.items[i].accesses, i};
    TRY_ALLOC(sort_keyed(order, count));
    buffer_c_str(to, count ? "  SampledRecords:\n" : "");
    for (size_t i = 0; i < count; i++)
        put_data_record(data, &data->records.items[order[i].value], to);
    return NULL;
}

static pk_error *put_cold_symbols(const pk_env *env, const struct data_access *data,
                                  const struct cold_data *cold, struct buffer *to)
{
    TRY(sort_by_text(env, cold->names.items, cold->names.count, data->strings.texts.items));
    buffer_c_str(to, cold->names.count ? "  KnownColdSymbols:\n" : "");
    for (size_t i = 0; i < cold->names.count; i++) {
        buffer_c_str(to, "    - ");
        yaml_string(to, names_text(&data->strings, cold->names.items[i]));
        buffer_char(to, '\n');
    }
    return NULL;
}

static pk_error *put_cold_hashes(const struct cold_data *cold, struct buffer *to)
{
    if (!cold->hashes.count)
        return NULL;
    TRY_ALLOC(sort_keyed(cold->hashes.items, cold->hashes.count));
    yaml_key(to, "  ", STR("KnownColdStrHashes"));
    struct yaml_flow flow = yaml_flow_open(to, '[');
    for (size_t i = 0; i < cold->hashes.count; i++) {
        yaml_flow_item(&flow);
        buffer_decimal(to, cold->hashes.items[i].key);
    }
    yaml_flow_close(&flow, ']');
    return NULL;
}

pk_error *memprof_write_yaml(const pk_env *env, const struct memprof *profile,
                             const struct memprof_summary *summary, uint32_t schema,
                             pk_output *output)
{
    const struct data_access *data = &profile->data;
    bool has_data = !data_access_is_empty(data);
    SCOPED(cold_data_free) struct cold_data cold = {0};
    TRY(data_access_list_cold(data, &cold));
    SCOPED(buffer_free) struct buffer text = {0};
    memprof_put_summary(summary, &text);
    if (has_data)
        buffer_printf(&text,
                      "#   Num hot symbols and string literals: %zu\n"
                      "#   Num known cold symbols: %zu\n"
                      "#   Num known cold string literals: %zu\n",
                      data->records.count, cold.names.count, cold.hashes.count);
    buffer_c_str(&text, "---\n");
    buffer_c_str(&text, memprof_function_count(profile) ? "HeapProfileRecords:\n"
                        : has_data                      ? ""
                                                        : "{}\n");
    TRY(output_drain(output, &text));
    struct site_text sites = {.profile = profile,
                              .frame = put_frame,
                              .function = put_function,
                              .context = put_context,
                              .call = put_call,
                              .user = &schema};
    TRY(site_text_write(env, &sites, output));
    buffer_c_str(&text, has_data ? "DataAccessProfiles:\n" : "");
    TRY(put_data_records(data, &text));
    TRY(put_cold_symbols(env, data, &cold, &text));
    TRY(put_cold_hashes(&cold, &text));
    buffer_c_str(&text, "...\n");
    return output_drain(output, &text);
}
