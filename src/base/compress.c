#include "base/compress.h"

#include <inttypes.h>
#include <libdeflate.h>
#include <lzma.h>
#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>
#include <zstd_errors.h>

enum { BEST_DEFLATE_RATIO = 1032, STEP = 1 << 20, XZ_MEMORY_LIMIT = 1 << 30 };

static pk_error *too_large(void)
{
    return error_new(PK_LIMIT, "it unpacks to more than the limit of %" PRIu64 " GiB",
                     MAX_UNPACKED_SIZE >> 30);
}

pk_error *zlib_check_size(uint64_t packed_size, uint64_t unpacked_size)
{
    if (unpacked_size / BEST_DEFLATE_RATIO > packed_size)
        return error_new(PK_MALFORMED,
                         "%" PRIu64 " compressed bytes cannot hold the %" PRIu64 " claimed",
                         packed_size, unpacked_size);
    return unpacked_size > MAX_UNPACKED_SIZE ? too_large() : NULL;
}

pk_error *zlib_unpack(struct str packed, void *to, size_t size)
{
    struct libdeflate_decompressor *inflater = libdeflate_alloc_decompressor();
    TRY_ALLOC(inflater);
    enum libdeflate_result result =
        libdeflate_zlib_decompress(inflater, packed.data, packed.size, to, size, NULL);
    libdeflate_free_decompressor(inflater);
    return result == LIBDEFLATE_SUCCESS ? NULL
                                        : error_new(PK_MALFORMED, "the compressed data is damaged");
}

pk_error *zlib_pack_as_llvm(struct str plain, struct buffer *to)
{
    uLongf size = compressBound(plain.size);
    char *space = buffer_space(to, size);
    TRY_ALLOC(space && compress2((Bytef *)space, &size, (const Bytef *)plain.data, plain.size,
                                 Z_BEST_COMPRESSION) == Z_OK);
    to->size += size;
    return NULL;
}

enum step_result { STEP_MORE, STEP_ENDED, STEP_DAMAGED, STEP_NO_MEMORY };

/* Takes from *packed and appends at most STEP bytes, for which there is room. */
typedef enum step_result unpack_step(void *decoder, struct str *packed, struct buffer *to);

static pk_error *run_steps(const char *format, unpack_step *step, void *decoder, struct str packed,
                           struct buffer *to)
{
    for (struct str rest = packed;;) {
        TRY_ALLOC(buffer_space(to, STEP));
        size_t had = to->size;
        size_t left = rest.size;
        enum step_result result = step(decoder, &rest, to);
        TRY_ALLOC(result != STEP_NO_MEMORY);
        if (result == STEP_DAMAGED)
            return error_at_byte(error_new(PK_MALFORMED, "the %s data is damaged", format),
                                 packed.size - rest.size);
        if (to->size > MAX_UNPACKED_SIZE)
            return too_large();
        if (result == STEP_ENDED && !rest.size)
            return NULL;
        if (to->size == had && rest.size == left)
            return error_at_byte(error_new(PK_TRUNCATED, "the %s data is cut short", format),
                                 packed.size);
    }
}

static enum step_result gzip_step(void *decoder, struct str *packed, struct buffer *to)
{
    z_stream *stream = decoder;
    stream->next_in = (const Bytef *)packed->data;
    stream->avail_in = (uInt)MIN(packed->size, STEP);
    stream->next_out = (Bytef *)to->data + to->size;
    stream->avail_out = STEP;
    int result = inflate(stream, Z_NO_FLUSH);
    *packed = str_from(*packed, (size_t)((const char *)stream->next_in - packed->data));
    to->size += STEP - stream->avail_out;
    if (result == Z_STREAM_END)
        return inflateReset(stream) == Z_OK ? STEP_ENDED : STEP_DAMAGED;
    if (result == Z_MEM_ERROR)
        return STEP_NO_MEMORY;
    return result == Z_OK || result == Z_BUF_ERROR ? STEP_MORE : STEP_DAMAGED;
}

static pk_error *unpack_gzip(struct str packed, struct buffer *to)
{
    enum { GZIP_WRAPPER = 16 };
    z_stream stream = {0};
    TRY_ALLOC(inflateInit2(&stream, GZIP_WRAPPER + MAX_WBITS) == Z_OK);
    pk_error *error = run_steps("gzip", gzip_step, &stream, packed, to);
    inflateEnd(&stream);
    return error;
}

static enum step_result zstd_step(void *decoder, struct str *packed, struct buffer *to)
{
    ZSTD_inBuffer in = {packed->data, packed->size, 0};
    ZSTD_outBuffer out = {to->data + to->size, STEP, 0};
    size_t result = ZSTD_decompressStream(decoder, &out, &in);
    *packed = str_from(*packed, in.pos);
    to->size += out.pos;
    if (ZSTD_isError(result))
        return ZSTD_getErrorCode(result) == ZSTD_error_memory_allocation ? STEP_NO_MEMORY
                                                                         : STEP_DAMAGED;
    return result ? STEP_MORE : STEP_ENDED;
}

static pk_error *unpack_zstd(struct str packed, struct buffer *to)
{
    ZSTD_DCtx *decoder = ZSTD_createDCtx();
    TRY_ALLOC(decoder);
    pk_error *error = run_steps("zstd", zstd_step, decoder, packed, to);
    ZSTD_freeDCtx(decoder);
    return error;
}

static enum step_result xz_step(void *decoder, struct str *packed, struct buffer *to)
{
    lzma_stream *stream = decoder;
    stream->next_in = (const uint8_t *)packed->data;
    stream->avail_in = packed->size;
    stream->next_out = (uint8_t *)to->data + to->size;
    stream->avail_out = STEP;
    lzma_ret result = lzma_code(stream, LZMA_FINISH);
    *packed = str_from(*packed, packed->size - stream->avail_in);
    to->size += STEP - stream->avail_out;
    if (result == LZMA_STREAM_END)
        return STEP_ENDED;
    if (result == LZMA_MEM_ERROR)
        return STEP_NO_MEMORY;
    return result == LZMA_OK || result == LZMA_BUF_ERROR ? STEP_MORE : STEP_DAMAGED;
}

static pk_error *unpack_xz(struct str packed, struct buffer *to)
{
    lzma_stream stream = LZMA_STREAM_INIT;
    TRY_ALLOC(lzma_stream_decoder(&stream, XZ_MEMORY_LIMIT, LZMA_CONCATENATED) == LZMA_OK);
    pk_error *error = run_steps("xz", xz_step, &stream, packed, to);
    lzma_end(&stream);
    return error;
}

typedef pk_error *unpacker(struct str packed, struct buffer *to);

static unpacker *unpacker_for(struct str start)
{
    if (str_starts_with(start, STR("\x1f\x8b")))
        return unpack_gzip;
    if (str_starts_with(start, STR("\x28\xb5\x2f\xfd")))
        return unpack_zstd;
    return str_starts_with(start, STR("\3757zXZ\0")) ? unpack_xz : NULL;
}

bool is_packed_file(struct str start)
{
    return unpacker_for(start) != NULL;
}

pk_error *unpack_file(struct str packed, struct buffer *to)
{
    return unpacker_for(packed)(packed, to);
}
