#include "formats/perf/record_stream.h"

/* Record types of the perf tool's own. */
enum { TRACING_DATA = 66, AUXTRACE = 71, COMPRESSED = 81, COMPRESSED_WITH_SIZE = 83 };

static pk_error *damaged(const struct record_stream *stream, pk_code code, const char *cause)
{
    pk_error *error = error_remedy(error_new(code, "%s", cause), "copy it again, or record again");
    return error_at_byte(error, stream->offset);
}

/* Makes the window hold the next `size` bytes of the file. */
static pk_error *look_ahead(struct record_stream *stream, size_t size, const char **bytes)
{
    struct buffer *window = &stream->window;
    if (size > stream->end - stream->offset)
        return damaged(stream, PK_TRUNCATED, "the recording ends inside a record");
    if (stream->offset + size > stream->window_offset + window->size) {
        size_t wanted = MIN(stream->end - stream->offset, RECORD_BLOCK_SIZE);
        window->size = 0;
        TRY_ALLOC(buffer_space(window, wanted));
        TRY(source_read(stream->source, stream->offset, window->data, wanted));
        window->size = wanted;
        stream->window_offset = stream->offset;
    }
    *bytes = window->data + (stream->offset - stream->window_offset);
    return NULL;
}

static pk_error *start_unpacking(struct record_stream *stream, uint32_t type, struct str body)
{
    if (type == COMPRESSED_WITH_SIZE) {
        if (body.size < 8 || load_u64(body.data) > body.size - 8)
            return damaged(stream, PK_MALFORMED, "a compressed record has a wrong size");
        body = (struct str){body.data + 8, load_u64(body.data)};
    }
    if (!stream->unpacker)
        TRY_ALLOC(stream->unpacker = ZSTD_createDCtx());
    stream->packed = (ZSTD_inBuffer){body.data, body.size, 0};
    stream->is_unpacking = true;
    return NULL;
}

/* All compressed records are one zstd stream, and a record inside it may span several of them. */
static pk_error *unpack_some(struct record_stream *stream, struct buffer *block)
{
    struct buffer *unpacked = &stream->unpacked;
    ZSTD_outBuffer out = {buffer_space(unpacked, RECORD_BLOCK_SIZE), RECORD_BLOCK_SIZE, 0};
    TRY_ALLOC(out.dst);
    if (ZSTD_isError(ZSTD_decompressStream(stream->unpacker, &out, &stream->packed)))
        return damaged(stream, PK_MALFORMED, "the zstd stream is damaged");
    stream->is_unpacking = stream->packed.pos < stream->packed.size || out.pos == out.size;
    unpacked->size += out.pos;
    size_t whole = 0;
    while (unpacked->size - whole >= RECORD_HEADER_SIZE) {
        size_t size = record_size(unpacked->data + whole);
        if (size < RECORD_HEADER_SIZE)
            return damaged(stream, PK_MALFORMED, "a record is smaller than its header");
        if (size > unpacked->size - whole)
            break;
        whole += size;
    }
    buffer_bytes(block, unpacked->data, whole);
    unpacked->size -= whole;
    memmove(unpacked->data, unpacked->data + whole, unpacked->size);
    return NULL;
}

static pk_error *take_record(struct record_stream *stream, struct buffer *block)
{
    const char *record;
    TRY(look_ahead(stream, RECORD_HEADER_SIZE, &record));
    uint64_t size = record_size(record);
    if (size < RECORD_HEADER_SIZE)
        return damaged(stream, PK_MALFORMED, "a record is smaller than its header");
    TRY(look_ahead(stream, size, &record));
    uint32_t type = load_u32(record);
    struct str body = {record + RECORD_HEADER_SIZE, size - RECORD_HEADER_SIZE};
    if (type == COMPRESSED || type == COMPRESSED_WITH_SIZE)
        TRY(start_unpacking(stream, type, body));
    else if (type == AUXTRACE && body.size >= 8) /* these two are followed by a payload */
        size = saturating_add(size, load_u64(body.data));
    else if (type == TRACING_DATA && body.size >= 4)
        size += load_u32(body.data);
    else
        buffer_bytes(block, record, size);
    if (size > stream->end - stream->offset)
        return damaged(stream, PK_TRUNCATED, "the recording ends inside a record");
    stream->offset += size;
    return NULL;
}

pk_error *record_stream_next(struct record_stream *stream, struct buffer *block)
{
    block->size = 0;
    while (block->size < RECORD_BLOCK_SIZE &&
           (stream->is_unpacking || stream->offset < stream->end)) {
        TRY(stream->is_unpacking ? unpack_some(stream, block) : take_record(stream, block));
        TRY(buffer_check(block));
    }
    if (!block->size && stream->unpacked.size)
        return damaged(stream, PK_TRUNCATED, "the recording ends inside a compressed record");
    stream->delivered += block->size;
    return NULL;
}

void record_stream_free(struct record_stream *stream)
{
    ZSTD_freeDCtx(stream->unpacker);
    buffer_free(&stream->window);
    buffer_free(&stream->unpacked);
}
