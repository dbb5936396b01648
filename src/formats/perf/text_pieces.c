#include "formats/perf/text_pieces.h"

enum { PIECE_SIZE = 256 << 10, USUAL_SAMPLE_SIZE = 8 << 10, MAX_SAMPLE_SIZE = 128 << 10 };

size_t text_piece_count(const struct input_file *infile)
{
    return (infile->size + PIECE_SIZE - 1) / PIECE_SIZE;
}

/* A blank line or a line of branches ends a sample. A frame, which starts with a tab, does not. */
static bool ends_sample(struct str line)
{
    return !str_trim(line).size || (*line.data != '\t' && str_find(line, '/') < line.size);
}

/* Just after the first whole line that ends a sample and is not the last, or SIZE_MAX. */
static size_t find_sample_end(struct str text)
{
    struct str rest = text;
    for (str_take_until(&rest, '\n'); rest.size;)
        if (ends_sample(str_take_until(&rest, '\n')) && rest.size)
            return text.size - rest.size;
    return SIZE_MAX;
}

/*
 * Where the piece that is due at the start of `text` begins, or SIZE_MAX. Where no line ends a
 * sample, each is one.
 */
static size_t find_cut(struct str text)
{
    struct str window = str_before(text, MIN(text.size, MAX_SAMPLE_SIZE));
    size_t cut = find_sample_end(window), first_line = str_find(window, '\n');
    if (cut != SIZE_MAX)
        return cut;
    if (window.size < MAX_SAMPLE_SIZE)
        return window.size;
    return first_line < window.size ? first_line + 1 : SIZE_MAX;
}

pk_error *text_piece_read(const struct input_file *infile, size_t index, struct buffer *room,
                          struct text_piece *piece)
{
    uint64_t offset = (uint64_t)index * PIECE_SIZE;
    size_t most = MIN(infile->size - offset, PIECE_SIZE + MAX_SAMPLE_SIZE);
    TRY_ALLOC(buffer_space(room, most));
    struct str text = {room->data, MIN(most, PIECE_SIZE + USUAL_SAMPLE_SIZE)};
    size_t due_end = MIN(most, PIECE_SIZE);
    TRY(input_file_read(infile, offset, room->data, text.size));
    if (find_sample_end(str_from(text, due_end)) == SIZE_MAX) {
        TRY(input_file_read(infile, offset + text.size, room->data + text.size, most - text.size));
        text.size = most;
    }
    size_t start = index ? find_cut(text) : 0;
    size_t overhang = find_cut(str_from(text, due_end));
    if (start == SIZE_MAX || overhang == SIZE_MAX)
        return error_at_byte(
            error_remedy(error_new(PK_LIMIT, "a line is longer than %d KiB", MAX_SAMPLE_SIZE >> 10),
                         "give a perf.data file, or the output of perf script"),
            offset + (start == SIZE_MAX ? 0 : due_end));
    *piece =
        (struct text_piece){str_from(str_before(text, due_end + overhang), start), offset + start};
    return NULL;
}

pk_error *error_at_line_of(pk_error *error, const struct input_file *infile, uint64_t offset)
{
    char bytes[INPUT_HEAD_SIZE];
    uint64_t line = 1;
    for (uint64_t done = 0; done < offset; done += sizeof bytes) {
        size_t size = MIN(offset - done, sizeof bytes);
        pk_error *failure = input_file_read(infile, done, bytes, size);
        if (failure) {
            pk_error_free(failure);
            return error_at_byte(error, offset);
        }
        for (size_t i = 0; i < size; i++)
            line += bytes[i] == '\n';
    }
    return error_at_line(error, line);
}
