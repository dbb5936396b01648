#include "formats/perf/record_stream.h"

#include "formats/perf/perf_abi.h"

enum { MAX_RECORD_SIZE = UINT16_MAX, DECOMPRESSED_PER_STEP = 256 << 10 };

static pk_error *damaged(const struct record_stream *stream, pk_code code, const char *cause)
{
    pk_error *error = error_remedy(error_new(code, "%s", cause), "copy it again, or record again");
    return error_in_file(error_at_byte(error, stream->offset), stream->infile->path);
}

static pk_error *cut_short(const struct record_stream *stream)
{
    return damaged(stream, PK_TRUNCATED, "the recording ends inside a record");
}

pk_error *record_window_read(struct record_window *window, const struct record_stream *stream,
                             uint64_t offset, uint64_t limit)
{
    window->offset = offset;
    window->limit = MIN(limit, stream->end);
    size_t size = MIN(limit + MAX_RECORD_SIZE, stream->end) - offset;
    window->bytes.size = 0;
    TRY_ALLOC(buffer_space(&window->bytes, size));
    window->bytes.size = size;
    return input_file_read(stream->infile, offset, window->bytes.data, size);
}

/* The first record, or nothing if it is not whole. */
static pk_error *first_record(const struct record_stream *stream, struct str bytes,
                              struct str *record)
{
    size_t size = bytes.size < RECORD_HEADER_SIZE ? SIZE_MAX : record_size(bytes.data);
    *record = str_before(bytes, size <= bytes.size ? size : 0);
    return size < RECORD_HEADER_SIZE
               ? damaged(stream, PK_MALFORMED, "a record is smaller than its header")
               : NULL;
}

/* All compressed records are one zstd stream, and a record inside it may span several of them. */
static pk_error *decompress_some(struct record_stream *stream, struct str *records)
{
    struct buffer *decompressed = &stream->decompressed;
    ZSTD_outBuffer out = {.size = DECOMPRESSED_PER_STEP};
    decompressed->size -= stream->decompressed_taken;
    if (decompressed->size)
        memmove(decompressed->data, decompressed->data + stream->decompressed_taken,
                decompressed->size);
    stream->decompressed_taken = 0;
    TRY_ALLOC(out.dst = buffer_space(decompressed, out.size));
    if (ZSTD_isError(ZSTD_decompressStream(stream->decompressor, &out, &stream->compressed)))
        return damaged(stream, PK_MALFORMED, "the zstd stream is damaged");
    stream->is_decompressing =
        stream->compressed.pos < stream->compressed.size || out.pos == out.size;
    decompressed->size += out.pos;
    struct str record;
    do {
        TRY(first_record(stream, str_from(buffer_text(decompressed), stream->decompressed_taken),
                         &record));
        stream->decompressed_taken += record.size;
    } while (record.size);
    *records = str_before(buffer_text(decompressed), stream->decompressed_taken);
    return NULL;
}

static pk_error *start_decompressing(struct record_stream *stream, uint32_t type, struct str body)
{
    if (type == PERF_RECORD_COMPRESSED2) {
        if (body.size < 8 || load_u64(body.data) > body.size - 8)
            return damaged(stream, PK_MALFORMED, "a compressed record has a wrong size");
        body = (struct str){body.data + 8, load_u64(body.data)};
    }
    if (!stream->decompressor)
        TRY_ALLOC(stream->decompressor = ZSTD_createDCtx());
    stream->compressed = (ZSTD_inBuffer){body.data, body.size, 0};
    stream->is_decompressing = true;
    return NULL;
}

static bool is_container(uint32_t type)
{
    return type == PERF_RECORD_COMPRESSED || type == PERF_RECORD_COMPRESSED2 ||
           type == PERF_RECORD_AUXTRACE || type == PERF_RECORD_HEADER_TRACING_DATA;
}

/* A container has compressed records inside it, or a payload after it that is skipped. */
static pk_error *take_container(struct record_stream *stream, struct str record)
{
    uint32_t type = load_u32(record.data);
    struct str body = str_from(record, RECORD_HEADER_SIZE);
    uint64_t size = record.size;
    if (type == PERF_RECORD_AUXTRACE)
        size = saturating_add(size, body.size >= 8 ? load_u64(body.data) : 0);
    else if (type == PERF_RECORD_HEADER_TRACING_DATA)
        size += body.size >= 4 ? load_u32(body.data) : 0;
    else
        TRY(start_decompressing(stream, type, body));
    if (size > stream->end - stream->offset)
        return cut_short(stream);
    stream->has_trace |= type == PERF_RECORD_AUXTRACE;
    stream->offset += size;
    return NULL;
}

/* Takes a container, or all records up to the next one. */
static pk_error *take_from_window(struct record_stream *stream, const struct record_window *window,
                                  struct str *records)
{
    struct str rest = str_from(buffer_text(&window->bytes), stream->offset - window->offset);
    for (*records = str_before(rest, 0); stream->offset < window->limit;) {
        struct str record;
        TRY(first_record(stream, str_from(rest, records->size), &record));
        if (!record.size)
            return cut_short(stream);
        if (is_container(load_u32(record.data)))
            return records->size ? NULL : take_container(stream, record);
        records->size += record.size;
        stream->offset += record.size;
    }
    return NULL;
}

pk_error *record_stream_next(struct record_stream *stream, const struct record_window *window,
                             struct str *records)
{
    *records = STR("");
    while (!records->size && (stream->is_decompressing || stream->offset < window->limit))
        TRY(stream->is_decompressing ? decompress_some(stream, records)
                                     : take_from_window(stream, window, records));
    stream->delivered += records->size;
    if (!records->size && stream->offset == stream->end &&
        stream->decompressed.size > stream->decompressed_taken)
        return damaged(stream, PK_TRUNCATED, "the recording ends inside a compressed record");
    return NULL;
}

void record_stream_free(struct record_stream *stream)
{
    ZSTD_freeDCtx(stream->decompressor);
    buffer_free(&stream->decompressed);
}
