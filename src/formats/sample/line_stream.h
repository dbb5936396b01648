/* The lines of a file from some offset on, through a buffer that stays in the cache. */
#ifndef FORMATS_SAMPLE_LINE_STREAM_H
#define FORMATS_SAMPLE_LINE_STREAM_H

#include "base/input_file.h"

/* Start as {.source, .buffer (any, to be reused), .next = the first offset}. */
struct line_stream {
    const struct input_file *infile;
    struct buffer *buffer;
    struct str rest; /* read, and not yet given out */
    uint64_t next;   /* the offset of `rest` */
};

MUST_USE pk_error *line_stream_refill(struct line_stream *stream, struct str *line);

/* The next line without its newline, valid until the next call. At the end its data is NULL. */
static inline MUST_USE pk_error *line_stream_next(struct line_stream *stream, struct str *line)
{
    size_t size = str_find(stream->rest, '\n');
    if (UNLIKELY(size == stream->rest.size))
        return line_stream_refill(stream, line);
    *line = str_before(stream->rest, size);
    stream->rest = str_from(stream->rest, size + 1);
    stream->next += size + 1;
    return NULL;
}

/* Moves past the next newline, or to `limit` or beyond if there is none before that. */
MUST_USE pk_error *line_stream_skip(struct line_stream *stream, uint64_t limit);

/* The number, from 1, of the line that starts at the offset. */
MUST_USE pk_error *line_number_at(const struct input_file *infile, uint64_t offset,
                                  uint64_t *number);

#endif
