/* The records of a perf.data file in order, also those that `perf record -z` compressed. */
#ifndef FORMATS_PERF_RECORD_STREAM_H
#define FORMATS_PERF_RECORD_STREAM_H

#include "base/input_file.h"

#include <zstd.h>

enum { RECORD_HEADER_SIZE = 8, RECORD_WINDOW_SIZE = 512 << 10 };

/* A place among the records. Start with the first four fields set. */
struct record_stream {
    const struct input_file *infile;
    uint64_t offset, end; /* of the next record in the file, and of the last one's end */
    uint64_t delivered;   /* the size of all earlier records, decompressed */
    bool has_trace;       /* an AUXTRACE record was passed */

    ZSTD_DCtx *decompressor; /* NULL until a compressed record is met */
    ZSTD_inBuffer compressed;
    bool is_decompressing;
    struct buffer decompressed;
    size_t decompressed_taken;
};

/* Some bytes of the file. It holds the whole of each record that starts before `limit`. */
struct record_window {
    struct buffer bytes;
    uint64_t offset, limit;
};

/* Replaces the content. It does not move the stream, so another thread may do that meanwhile. */
MUST_USE pk_error *record_window_read(struct record_window *window,
                                      const struct record_stream *stream, uint64_t offset,
                                      uint64_t limit);

/*
 * Gives some whole records, which last until the next call, or none once the stream has passed the
 * window's limit. The stream is not before the window's start.
 */
MUST_USE pk_error *record_stream_next(struct record_stream *stream,
                                      const struct record_window *window, struct str *records);
void record_stream_free(struct record_stream *stream);

static inline size_t record_size(const char *record)
{
    return load_u16(record + 6);
}

#endif
