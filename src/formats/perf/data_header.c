#include "formats/perf/data_header.h"

#include "base/md5.h"
#include "formats/perf/perf_abi.h"
#include "formats/perf/record_stream.h"

#include <inttypes.h>

enum {
    PIPE_HEADER_SIZE = 16,
    BUILD_ID_SIZE = 20,
    FEATURE_BUILD_IDS = 2,
    FEATURE_DIRECTORY = 24,
};

struct file_part {
    uint64_t offset, size;
};

static struct file_part read_part(struct cursor *in)
{
    struct file_part part;
    part.offset = cursor_u64(in);
    part.size = cursor_u64(in);
    return part;
}

static pk_error *damaged(const char *part)
{
    return error_remedy(error_new(PK_MALFORMED, "the recording's %s is damaged", part),
                        "copy it again, or record again");
}

static pk_error *check_part(const struct input_file *infile, struct file_part part)
{
    uint64_t end = saturating_add(part.offset, part.size);
    if (end <= infile->size)
        return NULL;
    return error_remedy(
        error_new(PK_TRUNCATED, "the recording is cut short: it has %" PRIu64 " bytes of %" PRIu64,
                  infile->size, end),
        "copy it again, or record again");
}

static pk_error *load_part(const struct input_file *infile, struct file_part part,
                           struct buffer *to, struct cursor *in)
{
    TRY(check_part(infile, part));
    TRY_ALLOC(buffer_space(to, part.size));
    *in = cursor_over(to->data, part.size);
    return input_file_read(infile, part.offset, to->data, part.size);
}

static pk_error *add_event(struct perf_data *data, struct str attributes, struct cursor ids)
{
    struct perf_attributes event = {0};
    if (attributes.size < PERF_ATTR_SIZE_VER0)
        return damaged("list of events");
    memcpy(&event, attributes.data, MIN(attributes.size, sizeof event));
    /* A list of only calls, or of the open calls, does not tell which code ran in between. */
    uint64_t filter = event.branch_sample_type;
    bool has_every_branch =
        (filter & PERF_SAMPLE_BRANCH_ANY || !(filter & PERF_SAMPLE_BRANCH_SOME_KINDS)) &&
        !(filter & PERF_SAMPLE_BRANCH_CALL_STACK);
    struct event_layout layout = {
        .fields = event.sample_type,
        .read_format = event.read_format,
        .branch_filter = filter,
        .event = perf_event_key(event.type, event.config),
        .period = event.flags & PERF_ATTR_FREQ ? 1 : event.period,
        .has_trailer = event.flags & PERF_ATTR_SAMPLE_ID_ALL,
        .has_stacks =
            event.sample_type & PERF_SAMPLE_CALLCHAIN &&
            !(event.flags & (PERF_ATTR_EXCLUDE_CALLCHAIN_USER | PERF_ATTR_DEFER_CALLCHAIN)),
        .traces_branches = event.sample_type & PERF_SAMPLE_BRANCH_STACK && has_every_branch,
    };
    data->defers_stacks |= (event.flags & PERF_ATTR_DEFER_CALLCHAIN) != 0;
    data->is_timed = (data->is_timed || !data->layouts.count) && layout.has_trailer &&
                     layout.fields & PERF_SAMPLE_TIME;
    while (cursor_left(&ids) >= 8)
        TRY_ALLOC(u64_map_insert(&data->layout_of_id, cursor_u64(&ids), data->layouts.count));
    TRY_ALLOC(vec_push(&data->layouts, layout));
    return NULL;
}

pk_error *perf_data_add_piped_event(struct perf_data *data, struct cursor body)
{
    struct cursor peek = body;
    cursor_u32(&peek);
    struct str attributes = cursor_str(&body, cursor_u32(&peek));
    return add_event(data, attributes, body);
}

static pk_error *read_events(struct perf_data *data, const struct input_file *infile,
                             struct file_part part, uint64_t entry_size)
{
    SCOPED(buffer_free) struct buffer entries = {0};
    SCOPED(buffer_free) struct buffer id_bytes = {0};
    struct cursor in, ids;
    TRY(load_part(infile, part, &entries, &in));
    for (uint64_t ids_size = 0; cursor_left(&in);) {
        struct str attributes = cursor_str(&in, entry_size - sizeof(struct file_part));
        struct file_part id_part = read_part(&in);
        ids_size = saturating_add(ids_size, id_part.size);
        if (in.failed || ids_size > infile->size)
            return damaged("list of events");
        TRY(load_part(infile, id_part, &id_bytes, &ids));
        TRY(add_event(data, attributes, ids));
    }
    return NULL;
}

/* The kernel's mapping has the name of a symbol after its own. */
static struct str build_id_key(struct str path)
{
    struct str kernel = STR("[kernel.kallsyms]");
    return str_starts_with(path, kernel) ? kernel : path;
}

pk_error *perf_data_add_build_id(struct perf_data *data, uint16_t misc, struct cursor body)
{
    cursor_u32(&body); /* the machine's pid */
    struct str id = cursor_str(&body, BUILD_ID_SIZE);
    uint8_t size = (uint8_t)cursor_u32(&body);
    struct str path = build_id_key(cursor_c_string(&body));
    if (body.failed)
        return damaged("list of build ids");
    if (misc & PERF_RECORD_MISC_BUILD_ID_SIZE)
        id.size = MIN(id.size, size);
    TRY_ALLOC(id.data = arena_copy(&data->arena, id.data, id.size));
    name_id name;
    TRY(names_intern(&data->paths, path, md5_key(path), &data->arena, &name));
    if (name == data->build_ids.count)
        TRY_ALLOC(vec_push(&data->build_ids, id));
    return NULL;
}

struct str perf_data_build_id(const struct perf_data *data, struct str path)
{
    path = build_id_key(path);
    name_id name = names_find(&data->paths, path, md5_key(path));
    return name == NO_NAME ? STR("") : data->build_ids.items[name];
}

/* The places of the features that are present follow the records, in the order of their bits. */
static pk_error *read_build_ids(struct perf_data *data, const struct input_file *infile,
                                uint64_t records_end, uint64_t features)
{
    SCOPED(buffer_free) struct buffer bytes = {0};
    struct cursor in;
    uint64_t before = (uint64_t)__builtin_popcountll(features & ((1U << FEATURE_BUILD_IDS) - 1));
    struct file_part entry = {records_end + (before * sizeof entry), sizeof entry};
    TRY(load_part(infile, entry, &bytes, &in));
    TRY(load_part(infile, read_part(&in), &bytes, &in));
    while (cursor_left(&in)) {
        cursor_u32(&in);
        uint16_t misc = cursor_u16(&in);
        struct str body = cursor_str(&in, (uint64_t)cursor_u16(&in) - RECORD_HEADER_SIZE);
        TRY(perf_data_add_build_id(data, misc, cursor_over(body.data, body.size)));
    }
    return NULL;
}

pk_error *perf_data_read_header(struct perf_data *data, const struct input_file *infile)
{
    struct str head = input_file_head(infile);
    if (*head.data != 'P')
        return error_remedy(error_new(PK_UNSUPPORTED, "the recording is from a big-endian machine"),
                            "give the output of perf script instead");
    struct cursor in = cursor_over(head.data, head.size);
    cursor_seek(&in, 8);
    if (cursor_u64(&in) == PIPE_HEADER_SIZE)
        return record_files_add(&data->records, infile, PIPE_HEADER_SIZE, infile->size);
    uint64_t entry_size = cursor_u64(&in);
    struct file_part events = read_part(&in);
    struct file_part records = read_part(&in);
    read_part(&in);
    uint64_t features = cursor_u64(&in);
    if (in.failed)
        return damaged("header");
    if (!records.size)
        return error_remedy(error_new(PK_TRUNCATED, "perf record did not finish this recording"),
                            "stop perf with Ctrl-C or SIGINT, and wait for it to end");
    TRY(check_part(infile, records));
    uint64_t end = records.offset + records.size;
    TRY(record_files_add(&data->records, infile, records.offset, end));
    if (features >> FEATURE_DIRECTORY & 1)
        TRY(record_files_add_numbered(&data->records, infile));
    TRY(read_events(data, infile, events, entry_size));
    return features >> FEATURE_BUILD_IDS & 1 ? read_build_ids(data, infile, end, features) : NULL;
}

void perf_data_free(struct perf_data *data)
{
    if (!data)
        return;
    record_files_free(&data->records);
    free(data->layouts.items);
    free(data->build_ids.items);
    u64_map_free(&data->layout_of_id);
    names_free(&data->paths);
    arena_free(&data->arena);
    free(data);
}
