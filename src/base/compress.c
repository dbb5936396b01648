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

/* Takes from job->packed and appends at most STEP bytes, for which there is room. */
typedef enum step_result unpack_step(void *decoder, struct unpack_job *job);

static pk_error *run_steps(const char *format, unpack_step *step, void *decoder,
                           struct unpack_job *job)
{
    for (uint64_t taken = 0;;) {
        TRY_ALLOC(buffer_space(job->to, STEP));
        size_t had = job->to->size;
        size_t left = job->packed.size;
        enum step_result result = step(decoder, job);
        TRY_ALLOC(result != STEP_NO_MEMORY);
        taken += left - job->packed.size;
        bool is_stuck = job->to->size == had && job->packed.size == left;
        if (result == STEP_DAMAGED)
            return error_at_byte(error_new(PK_MALFORMED, "the %s data is damaged", format), taken);
        if (job->to->size > MAX_UNPACKED_SIZE)
            return too_large();
        if (job->exchange)
            TRY(job->exchange(job));
        if (result == STEP_ENDED && !job->packed.size)
            return NULL;
        if (is_stuck)
            return error_at_byte(error_new(PK_TRUNCATED, "the %s data is cut short", format),
                                 taken + job->packed.size);
    }
}

static enum step_result gzip_step(void *decoder, struct unpack_job *job)
{
    z_stream *stream = decoder;
    stream->next_in = (const Bytef *)job->packed.data;
    stream->avail_in = (uInt)MIN(job->packed.size, STEP);
    stream->next_out = (Bytef *)job->to->data + job->to->size;
    stream->avail_out = STEP;
    int result = inflate(stream, Z_NO_FLUSH);
    job->packed = str_from(job->packed, (size_t)((const char *)stream->next_in - job->packed.data));
    job->to->size += STEP - stream->avail_out;
    if (result == Z_STREAM_END)
        return inflateReset(stream) == Z_OK ? STEP_ENDED : STEP_DAMAGED;
    if (result == Z_MEM_ERROR)
        return STEP_NO_MEMORY;
    return result == Z_OK || result == Z_BUF_ERROR ? STEP_MORE : STEP_DAMAGED;
}

static pk_error *unpack_gzip(struct unpack_job *job)
{
    enum { GZIP_WRAPPER = 16 };
    z_stream stream = {0};
    TRY_ALLOC(inflateInit2(&stream, GZIP_WRAPPER + MAX_WBITS) == Z_OK);
    pk_error *error = run_steps("gzip", gzip_step, &stream, job);
    inflateEnd(&stream);
    return error;
}

static enum step_result zstd_step(void *decoder, struct unpack_job *job)
{
    ZSTD_inBuffer in = {job->packed.data, job->packed.size, 0};
    ZSTD_outBuffer out = {job->to->data + job->to->size, STEP, 0};
    size_t result = ZSTD_decompressStream(decoder, &out, &in);
    job->packed = str_from(job->packed, in.pos);
    job->to->size += out.pos;
    if (ZSTD_isError(result))
        return ZSTD_getErrorCode(result) == ZSTD_error_memory_allocation ? STEP_NO_MEMORY
                                                                         : STEP_DAMAGED;
    return result ? STEP_MORE : STEP_ENDED;
}

static pk_error *unpack_zstd(struct unpack_job *job)
{
    ZSTD_DCtx *decoder = ZSTD_createDCtx();
    TRY_ALLOC(decoder);
    pk_error *error = run_steps("zstd", zstd_step, decoder, job);
    ZSTD_freeDCtx(decoder);
    return error;
}

static enum step_result xz_step(void *decoder, struct unpack_job *job)
{
    lzma_stream *stream = decoder;
    stream->next_in = (const uint8_t *)job->packed.data;
    stream->avail_in = job->packed.size;
    stream->next_out = (uint8_t *)job->to->data + job->to->size;
    stream->avail_out = STEP;
    lzma_ret result = lzma_code(stream, job->is_last ? LZMA_FINISH : LZMA_RUN);
    job->packed = str_from(job->packed, job->packed.size - stream->avail_in);
    job->to->size += STEP - stream->avail_out;
    if (result == LZMA_STREAM_END)
        return STEP_ENDED;
    if (result == LZMA_MEM_ERROR)
        return STEP_NO_MEMORY;
    return result == LZMA_OK || result == LZMA_BUF_ERROR ? STEP_MORE : STEP_DAMAGED;
}

static pk_error *unpack_xz(struct unpack_job *job)
{
    lzma_stream stream = LZMA_STREAM_INIT;
    TRY_ALLOC(lzma_stream_decoder(&stream, XZ_MEMORY_LIMIT, LZMA_CONCATENATED) == LZMA_OK);
    pk_error *error = run_steps("xz", xz_step, &stream, job);
    lzma_end(&stream);
    return error;
}

typedef pk_error *unpacker(struct unpack_job *job);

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
    return unpack_pieces(&(struct unpack_job){packed, true, .to = to});
}

pk_error *unpack_pieces(struct unpack_job *job)
{
    return unpacker_for(job->packed)(job);
}
