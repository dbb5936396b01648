#include "formats/instr/text.h"

#include "base/output.h"

enum { RECORDS_PER_PIECE = 1024 };

static void number_line(struct buffer *to, struct str before, uint64_t value)
{
    char *at = buffer_space(to, before.size + MAX_DECIMAL_SIZE + 1);
    if (!at)
        return;
    at = put_decimal(put_bytes(at, before.data, before.size), value);
    *at = '\n';
    buffer_advance(to, at + 1);
}

enum name_role { FUNCTION_NAME, TARGET_NAME, TRACED_NAME };

/* A name that the reader would take for something else must not be written as if all were well. */
static pk_error *check_name(struct str name, enum name_role role)
{
    uint64_t number;
    bool is_misread = name.size && (name.data[0] == '#' || str_find(name, '\n') < name.size ||
                                    str_trim(name).size < name.size);
    if (role == FUNCTION_NAME)
        is_misread |= name.data[0] == ':' || starts_bitmap(name) ||
                      (str_to_u64(name, &number) && number <= UINT32_MAX);
    if (role == TRACED_NAME)
        is_misread |= str_find(name, ',') < name.size;
    if (LIKELY(!is_misread))
        return NULL;
    static const char *const roles[] = {"function name", "target name", "traced name"};
    return error_remedy(error_new(PK_UNSUPPORTED, "the text format cannot hold the %s '%.*s'",
                                  roles[role], STR_EXCERPT(name)),
                        "write the indexed format");
}

static pk_error *check_targets(const pk_instr_profile *profile, const struct instr_record *record)
{
    for (size_t i = 0; i < record->value_count; i++)
        if (instr_value_is_name(record->values[i].kind))
            TRY(check_name(instr_name_of_key(profile, record->values[i].value), TARGET_NAME));
    return NULL;
}

static void render_values(const pk_instr_profile *profile, const struct instr_record *record,
                          struct buffer *to)
{
    static const char *const kind_names[] = {"IndirectCallTarget", "MemOPSize", "VTableTarget"};
    const uint32_t *sites = record->site_counts;
    unsigned kinds = (sites[0] ? 1U : 0) + (sites[1] ? 1U : 0) + (sites[2] ? 1U : 0);
    if (kinds)
        number_line(to, STR("# Num Value Kinds:\n"), kinds);
    for (uint32_t kind = 0; kind < PK_VALUE_KINDS; kind++) {
        if (sites[kind])
            buffer_printf(to, "# ValueKind = IPVK_%s:\n%u\n# NumValueSites:\n%u\n",
                          kind_names[kind], kind, sites[kind]);
        for (uint32_t site = 0; site < sites[kind]; site++) {
            struct site_values values = instr_site(record, kind, site);
            number_line(to, STR(""), values.count);
            for (size_t i = 0; i < values.count; i++) {
                if (instr_value_is_name(kind)) {
                    struct str name = instr_name_of_key(profile, values.items[i].value);
                    buffer_str(to, name.size ? name : STR(UNKNOWN_TARGET_NAME));
                } else {
                    buffer_decimal(to, values.items[i].value);
                }
                number_line(to, STR(":"), values.items[i].count);
            }
        }
    }
}

void instr_text_render(const pk_instr_profile *profile, struct str name,
                       const struct instr_record *record, struct buffer *to)
{
    buffer_str(to, name);
    number_line(to, STR("\n# Func Hash:\n"), record->hash);
    number_line(to, STR("# Num Counters:\n"), record->counter_count);
    buffer_str(to, STR("# Counter Values:\n"));
    for (size_t i = 0; i < record->counter_count; i++)
        number_line(to, STR(""), record->counters[i]);
    if (record->bitmap_size) {
        buffer_printf(to, "# Num Bitmap Bytes:\n$%u\n# Bitmap Byte Values:\n", record->bitmap_size);
        for (size_t i = 0; i < record->bitmap_size; i++)
            buffer_printf(to, "0x%x\n", record->bitmap[i]);
        buffer_char(to, '\n');
    }
    render_values(profile, record, to);
    buffer_char(to, '\n');
}

static pk_error *render_traces(const pk_instr_profile *profile, struct buffer *to)
{
    number_line(to, STR(":temporal_prof_traces\n# Num Temporal Profile Traces:\n"),
                profile->traces.count);
    number_line(to, STR("# Temporal Profile Trace Stream Size:\n"), profile->traces_seen);
    for (size_t t = 0; t < profile->traces.count; t++) {
        const struct instr_trace *trace = &profile->traces.items[t];
        number_line(to, STR("# Weight:\n"), trace->weight);
        for (size_t i = 0; i < trace->count; i++) {
            struct str name = instr_name_of_key(profile, trace->keys[i]);
            TRY(check_name(name, TRACED_NAME));
            buffer_str(to, name);
            buffer_char(to, ',');
        }
        buffer_char(to, '\n');
    }
    buffer_char(to, '\n');
    return NULL;
}

static pk_error *render_header(const pk_instr_profile *profile, struct buffer *to)
{
    if (profile->flags & PK_INSTR_CONTEXT_SENSITIVE)
        buffer_c_str(to, "# CSIR level Instrumentation Flag\n:csir\n");
    else if (profile->flags & PK_INSTR_IR)
        buffer_c_str(to, "# IR level Instrumentation Flag\n:ir\n");
    if (profile->flags & PK_INSTR_ENTRY_FIRST)
        buffer_c_str(to, "# Always instrument the function entry block\n:entry_first\n");
    if (profile->flags & PK_INSTR_LOOP_ENTRIES)
        buffer_c_str(to, "# Always instrument the loop entry blocks\n:instrument_loop_entries\n");
    if (profile->flags & PK_INSTR_BYTE_COVERAGE)
        buffer_c_str(to, "# Instrument block coverage\n:single_byte_coverage\n");
    return profile->flags & PK_INSTR_TEMPORAL ? render_traces(profile, to) : NULL;
}

/* Within one name, text goes by hash. Each task writes the names that start in it. */
static pk_error *render_records(void *context, size_t begin, size_t end, unsigned worker,
                                struct buffer *to)
{
    const pk_instr_profile *profile = context;
    const struct instr_record *records = profile->records.items;
    AUTO_FREE VEC(struct keyed) by_hash = {0};
    while (begin < end && !instr_starts_name(records, begin))
        begin++;
    while (begin < end) {
        name_id name = records[begin].name;
        TRY(check_name(instr_name(profile, name), FUNCTION_NAME));
        for (by_hash.count = 0; begin < profile->records.count && records[begin].name == name;
             begin++) {
            TRY(check_targets(profile, &records[begin]));
            TRY_ALLOC(vec_push(&by_hash, (struct keyed){records[begin].hash, begin}));
        }
        TRY_ALLOC(sort_keyed(by_hash.items, by_hash.count));
        for (size_t i = 0; i < by_hash.count; i++)
            instr_text_render(profile, instr_name(profile, name), &records[by_hash.items[i].value],
                              to);
    }
    return NULL;
}

pk_error *instr_text_write(const pk_env *env, const pk_instr_profile *profile, pk_output *output)
{
    if (profile->memprof)
        return error_remedy(
            error_new(PK_UNSUPPORTED, "the text format cannot hold MemProf data"),
            "write the indexed format, and show it with " SETTING(memory) " for YAML");
    SCOPED(buffer_free) struct buffer header = {0};
    TRY(render_header(profile, &header));
    TRY(output_drain(output, &header));
    return output_render(env, output, profile->records.count, RECORDS_PER_PIECE, render_records,
                         (void *)profile);
}
