#include "formats/perf/data_accesses.h"

#include "base/parallel.h"
#include "formats/perf/script.h"
#include "formats/perf/script_line.h"

struct access_reading {
    struct input_file infile;
    struct text_chunks chunks;
    struct address_map map;
    data_access_visitor *visit;
    void *context;
};

static void free_reading(struct access_reading *reading)
{
    input_file_close(&reading->infile);
    text_chunks_free(&reading->chunks);
    address_map_free(&reading->map);
}

/* Moves *text to the start of a part of it. */
static bool seek_to(struct str *text, struct str part)
{
    const char *found = text->size ? os_memmem(text->data, text->size, part.data, part.size) : NULL;
    if (found)
        *text = str_from(*text, (size_t)(found - text->data));
    return found;
}

static bool seek_past(struct str *text, struct str part)
{
    return seek_to(text, part) && str_skip(text, part);
}

static pk_error *note_mapping(struct access_reading *reading, struct str line, uint64_t offset)
{
    struct perf_mapping mapping;
    char id[MAX_RECORDED_BUILD_ID];
    if (!seek_to(&line, STR("PERF_RECORD_MMAP")) || !script_line_mapping(line, &mapping, id))
        return NULL;
    return address_map_add(&reading->map, offset, &mapping);
}

/* ... PERF_RECORD_SAMPLE(IP, 0x4002): PID/TID: 0xINSTRUCTION period: N addr: 0xDATA */
static pk_error *note_access(struct access_reading *reading, struct str line, uint64_t offset)
{
    uint64_t pid, instruction, data;
    if (!seek_past(&line, STR("PERF_RECORD_SAMPLE(")) || !seek_past(&line, STR("): ")) ||
        !str_take_u64(&line, &pid) || !seek_past(&line, STR(": ")) ||
        !take_prefixed_hex(&line, &instruction) || !seek_past(&line, STR("addr: ")) ||
        !take_prefixed_hex(&line, &data))
        return NULL;
    struct address_space space = address_map_space(&reading->map, 0, offset);
    const struct placement *code = address_space_find(&space, instruction);
    if (!code || code->is_other_build || code != address_space_find(&space, data) ||
        !perf_selection_has_pid(reading->map.wanted, (uint32_t)pid))
        return NULL;
    return reading->visit(reading->context, code->target, instruction + code->bias,
                          data + code->bias);
}

static pk_error *read_lines(struct access_reading *reading,
                            pk_error *(*note)(struct access_reading *, struct str, uint64_t))
{
    SCOPED(buffer_free) struct buffer scratch = {0};
    for (size_t i = 0; i < reading->chunks.count; i++) {
        struct str text;
        TRY(text_chunk_read(&reading->infile, &reading->chunks, i, &scratch, &text));
        for (struct str rest = text; rest.size;) {
            uint64_t offset = reading->chunks.starts[i] + (text.size - rest.size);
            TRY(note(reading, str_take_until(&rest, '\n'), offset));
        }
    }
    return input_file_check_unchanged(&reading->infile);
}

static bool is_any_line(struct str previous, struct str line)
{
    return true;
}

static pk_error *read_twice(struct access_reading *reading)
{
    TRY(script_cut(&ONE_THREAD, &reading->infile, is_any_line, &reading->chunks));
    TRY(read_lines(reading, note_mapping));
    TRY(address_map_finish(&reading->map));
    return read_lines(reading, note_access);
}

pk_error *data_accesses_read(const pk_input *input, const struct perf_selection *wanted,
                             data_access_visitor *visit, void *context)
{
    SCOPED(free_reading)
    struct access_reading reading = {.map = {wanted, .ignores_pids = true, .maps_data = true},
                                     .visit = visit,
                                     .context = context};
    TRY(input_file_open_spooled(&reading.infile, input));
    reading.map.modified = reading.infile.opened.modified;
    return error_in_file(read_twice(&reading), reading.infile.path);
}
