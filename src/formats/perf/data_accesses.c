#include "formats/perf/data_accesses.h"

#include "formats/perf/script_line.h"
#include "formats/perf/text_pieces.h"

struct access_reading {
    struct input_file infile;
    struct address_map map;
    data_access_visitor *visit;
    void *context;
};

static void free_reading(struct access_reading *reading)
{
    input_file_close(&reading->infile);
    address_map_free(&reading->map);
}

/* Moves *text to the start of a part of it. */
static bool seek_to(struct str *text, struct str part)
{
    const char *found = text->size ? memmem(text->data, text->size, part.data, part.size) : NULL;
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
    const struct perf_target *target = reading->map.target;
    struct address_space space = address_map_space(&reading->map, 0, offset);
    instruction = address_space_translate(&space, instruction);
    data = address_space_translate(&space, data);
    if (instruction == OUTSIDE_BINARY || data == OUTSIDE_BINARY ||
        (target->has_pid && pid != target->pid))
        return NULL;
    return reading->visit(reading->context, instruction, data);
}

static pk_error *read_lines(struct access_reading *reading,
                            pk_error *(*note)(struct access_reading *, struct str, uint64_t))
{
    SCOPED(buffer_free) struct buffer room = {0};
    for (size_t i = 0; i < text_piece_count(&reading->infile); i++) {
        struct text_piece piece;
        TRY(error_in_file(text_piece_read(&reading->infile, i, &room, &piece),
                          reading->infile.path));
        for (struct str rest = piece.text; rest.size;) {
            struct str line = str_take_until(&rest, '\n');
            TRY(note(reading, line, text_piece_offset(&piece, line.data)));
        }
    }
    return input_file_check_unchanged(&reading->infile);
}

pk_error *data_accesses_read(const pk_input *input, const struct perf_target *target,
                             data_access_visitor *visit, void *context)
{
    SCOPED(free_reading)
    struct access_reading reading = {
        .map = {.target = target, .ignores_pids = true, .maps_data = true},
        .visit = visit,
        .context = context};
    TRY(input_file_open_spooled(&reading.infile, input));
    TRY(read_lines(&reading, note_mapping));
    TRY(address_map_finish(&reading.map));
    return read_lines(&reading, note_access);
}
