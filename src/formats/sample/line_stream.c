#include "formats/sample/line_stream.h"

enum { READ_STEP = 96 << 10 };

/* Reads more behind `rest`. The step grows with a long line, so that it is searched few times. */
static pk_error *read_more(struct line_stream *stream, bool *more)
{
    struct buffer *buffer = stream->buffer;
    uint64_t offset = stream->next + stream->rest.size;
    size_t step = MIN(MAX(READ_STEP, stream->rest.size), stream->infile->size - offset);
    *more = step > 0;
    if (stream->rest.size)
        memmove(buffer->data, stream->rest.data, stream->rest.size);
    buffer->size = stream->rest.size;
    char *to = buffer_space(buffer, step);
    TRY_ALLOC(to);
    TRY(input_file_read(stream->infile, offset, to, step));
    stream->rest = (struct str){buffer->data, buffer->size + step};
    return NULL;
}

static struct str take_line(struct line_stream *stream)
{
    size_t before = stream->rest.size;
    struct str line = str_take_until(&stream->rest, '\n');
    stream->next += before - stream->rest.size;
    return line;
}

pk_error *line_stream_refill(struct line_stream *stream, struct str *line)
{
    for (bool more = true; more && str_find(stream->rest, '\n') == stream->rest.size;)
        TRY(read_more(stream, &more));
    *line = stream->rest.size ? take_line(stream) : (struct str){0};
    return NULL;
}

pk_error *line_stream_skip(struct line_stream *stream, uint64_t limit)
{
    for (bool more = true; more && stream->next < limit;) {
        TRY(read_more(stream, &more));
        size_t available = stream->rest.size;
        if (take_line(stream).size < available)
            break;
    }
    return NULL;
}

pk_error *line_number_at(const struct input_file *infile, uint64_t offset, uint64_t *number)
{
    SCOPED(buffer_free) struct buffer buffer = {0};
    struct line_stream stream = {.infile = infile, .buffer = &buffer};
    for (*number = 1; stream.next < offset; ++*number) {
        struct str line;
        TRY(line_stream_next(&stream, &line));
    }
    return NULL;
}
