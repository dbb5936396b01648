/* The records of a perf.data file in order, with those that `perf record -z` packed unpacked. */
#ifndef FORMATS_PERF_RECORD_STREAM_H
#define FORMATS_PERF_RECORD_STREAM_H

#include "base/source.h"

#include <zstd.h>

enum { RECORD_HEADER_SIZE = 8, RECORD_BLOCK_SIZE = 256 << 10 };

/* Start with the first three fields set. */
struct record_stream {
    const struct source *source;
    uint64_t offset, end; /* of the next record in the file, and of the last one's end */
    uint64_t delivered;   /* the size of all earlier blocks */

    struct buffer window;
    uint64_t window_offset;
    ZSTD_DCtx *unpacker;
    ZSTD_inBuffer packed;
    bool is_unpacking;
    struct buffer unpacked;
};

/* Replaces the content of *block by some whole records. It is empty at the end. */
MUST_USE pk_error *record_stream_next(struct record_stream *stream, struct buffer *block);
void record_stream_free(struct record_stream *stream);

static inline size_t record_size(const char *record)
{
    return load_u16(record + 6);
}

#endif
