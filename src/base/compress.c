#include "base/compress.h"

#include <inttypes.h>
#include <libdeflate.h>
#include <limits.h>
#include <lzma.h>
#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>
#include <zstd_errors.h>

enum { BEST_DEFLATE_RATIO = 1032, STEP = 1 << 20, MAX_WINDOW_BITS = 28 };

/*
 * Up to its allowance, data may decompress at any ratio. A whole file has the larger one because it
 * may hold nothing but counters, nearly all zero.
 */
enum { MAX_RATIO = 500, SECTION_ALLOWANCE = 32 << 20, FILE_ALLOWANCE = 512 << 20 };

static bool is_out_of_proportion(uint64_t compressed_size, uint64_t decompressed_size,
                                 int allowance)
{
    return decompressed_size > MAX((uint64_t)allowance, saturating_mul(compressed_size, MAX_RATIO));
}

static pk_error *out_of_proportion(int allowance)
{
    return error_new(
        PK_LIMIT,
        "it decompresses to more than the limit of %d MiB or %d times its compressed size",
        allowance >> 20, MAX_RATIO);
}

static pk_error *too_large(void)
{
    return error_new(PK_LIMIT, "it decompresses to more than the limit of %" PRIu64 " GiB",
                     MAX_DECOMPRESSED_SIZE >> 30);
}

pk_error *decompress_check_size(uint64_t compressed_size, uint64_t decompressed_size)
{
    if (is_out_of_proportion(compressed_size, decompressed_size, SECTION_ALLOWANCE))
        return out_of_proportion(SECTION_ALLOWANCE);
    return decompressed_size > MAX_DECOMPRESSED_SIZE ? too_large() : NULL;
}

pk_error *zlib_check_size(uint64_t compressed_size, uint64_t decompressed_size)
{
    if (decompressed_size / BEST_DEFLATE_RATIO > compressed_size)
        return error_new(PK_MALFORMED,
                         "%" PRIu64 " compressed bytes cannot hold the %" PRIu64 " claimed",
                         compressed_size, decompressed_size);
    return decompress_check_size(compressed_size, decompressed_size);
}

pk_error *zlib_decompress(struct str compressed, void *to, size_t size)
{
    struct libdeflate_decompressor *inflater = libdeflate_alloc_decompressor();
    TRY_ALLOC(inflater);
    enum libdeflate_result result =
        libdeflate_zlib_decompress(inflater, compressed.data, compressed.size, to, size, NULL);
    libdeflate_free_decompressor(inflater);
    return result == LIBDEFLATE_SUCCESS ? NULL
                                        : error_new(PK_MALFORMED, "the compressed data is damaged");
}

pk_error *zlib_compress(struct str plain, int level, struct buffer *to)
{
    size_t room = libdeflate_zlib_compress_bound(NULL, plain.size);
    char *space = buffer_space(to, room);
    TRY_ALLOC(space);
    struct libdeflate_compressor *deflater = libdeflate_alloc_compressor(level);
    TRY_ALLOC(deflater);
    to->size += libdeflate_zlib_compress(deflater, plain.data, plain.size, space, room);
    libdeflate_free_compressor(deflater);
    return NULL;
}

pk_error *zlib_compress_as_llvm(struct str plain, struct buffer *to)
{
    /* zlib's one-call functions count in longs, which have 32 bits on Windows. */
    if (plain.size > ULONG_MAX / 2)
        return error_new(PK_LIMIT,
                         "a section of 2 GiB or more cannot be compressed on this system");
    uLongf size = compressBound((uLong)plain.size);
    char *space = buffer_space(to, size);
    TRY_ALLOC(space && compress2((Bytef *)space, &size, (const Bytef *)plain.data,
                                 (uLong)plain.size, Z_BEST_COMPRESSION) == Z_OK);
    to->size += size;
    return NULL;
}

enum step_result { STEP_MORE, STEP_ENDED, STEP_DAMAGED, STEP_WINDOW_TOO_LARGE, STEP_NO_MEMORY };

/* Takes from job->compressed and appends at most STEP bytes, for which there is room. */
typedef enum step_result decompress_step(void *decoder, struct decompress_job *job);

static pk_error *judge_step(const char *format, enum step_result result,
                            const struct decompress_job *job)
{
    static const char decompress_first[] = "if the file is sound, decompress it first";
    TRY_ALLOC(result != STEP_NO_MEMORY);
    if (result == STEP_DAMAGED)
        return error_at_byte(error_new(PK_MALFORMED, "the %s data is damaged", format), job->taken);
    if (result == STEP_WINDOW_TOO_LARGE)
        return error_remedy(error_new(PK_LIMIT, "its %s window is over the limit of %d MiB", format,
                                      1 << (MAX_WINDOW_BITS - 20)),
                            decompress_first);
    if (is_out_of_proportion(job->taken, job->given, FILE_ALLOWANCE))
        return error_remedy(out_of_proportion(FILE_ALLOWANCE), decompress_first);
    return NULL;
}

/* Tapes, tar and dd pad a file with zeros to a whole block. */
static bool skip_padding(struct str *bytes)
{
    size_t before = bytes->size;
    while (bytes->size && !*bytes->data)
        *bytes = str_from(*bytes, 1);
    return bytes->size < before;
}

static pk_error *run_steps(const char *format, decompress_step *step, void *decoder,
                           struct decompress_job *job)
{
    for (enum step_result result = STEP_MORE;;) {
        TRY_ALLOC(buffer_space(job->to, STEP));
        size_t had = job->to->size;
        size_t left = job->compressed.size;
        if (result != STEP_ENDED || !skip_padding(&job->compressed))
            result = step(decoder, job);
        job->taken += left - job->compressed.size;
        job->given += job->to->size - had;
        bool is_stuck = job->to->size == had && job->compressed.size == left;
        TRY(judge_step(format, result, job));
        if (job->exchange)
            TRY(job->exchange(job));
        if (result == STEP_ENDED && !job->compressed.size)
            return NULL;
        if (is_stuck)
            return error_at_byte(error_new(PK_TRUNCATED, "the %s data is cut short", format),
                                 job->taken + job->compressed.size);
    }
}

static enum step_result gzip_step(void *decoder, struct decompress_job *job)
{
    z_stream *stream = decoder;
    stream->next_in = (const Bytef *)job->compressed.data;
    stream->avail_in = (uInt)MIN(job->compressed.size, STEP);
    stream->next_out = (Bytef *)job->to->data + job->to->size;
    stream->avail_out = STEP;
    int result = inflate(stream, Z_NO_FLUSH);
    job->compressed =
        str_from(job->compressed, (size_t)((const char *)stream->next_in - job->compressed.data));
    job->to->size += STEP - stream->avail_out;
    if (result == Z_STREAM_END)
        return inflateReset(stream) == Z_OK ? STEP_ENDED : STEP_DAMAGED;
    if (result == Z_MEM_ERROR)
        return STEP_NO_MEMORY;
    return result == Z_OK || result == Z_BUF_ERROR ? STEP_MORE : STEP_DAMAGED;
}

static pk_error *decompress_gzip(struct decompress_job *job)
{
    enum { GZIP_WRAPPER = 16 };
    z_stream stream = {0};
    TRY_ALLOC(inflateInit2(&stream, GZIP_WRAPPER + MAX_WBITS) == Z_OK);
    pk_error *error = run_steps("gzip", gzip_step, &stream, job);
    inflateEnd(&stream);
    return error;
}

static enum step_result zstd_step(void *decoder, struct decompress_job *job)
{
    ZSTD_inBuffer in = {job->compressed.data, job->compressed.size, 0};
    ZSTD_outBuffer out = {job->to->data + job->to->size, STEP, 0};
    size_t result = ZSTD_decompressStream(decoder, &out, &in);
    job->compressed = str_from(job->compressed, in.pos);
    job->to->size += out.pos;
    if (ZSTD_getErrorCode(result) == ZSTD_error_frameParameter_windowTooLarge)
        return STEP_WINDOW_TOO_LARGE;
    if (ZSTD_isError(result))
        return ZSTD_getErrorCode(result) == ZSTD_error_memory_allocation ? STEP_NO_MEMORY
                                                                         : STEP_DAMAGED;
    return result ? STEP_MORE : STEP_ENDED;
}

static pk_error *decompress_zstd(struct decompress_job *job)
{
    ZSTD_DCtx *decoder = ZSTD_createDCtx();
    TRY_ALLOC(decoder);
    ZSTD_DCtx_setParameter(decoder, ZSTD_d_windowLogMax, MAX_WINDOW_BITS);
    pk_error *error = run_steps("zstd", zstd_step, decoder, job);
    ZSTD_freeDCtx(decoder);
    return error;
}

static enum step_result xz_step(void *decoder, struct decompress_job *job)
{
    lzma_stream *stream = decoder;
    stream->next_in = (const uint8_t *)job->compressed.data;
    stream->avail_in = job->compressed.size;
    stream->next_out = (uint8_t *)job->to->data + job->to->size;
    stream->avail_out = STEP;
    lzma_ret result = lzma_code(stream, job->is_last ? LZMA_FINISH : LZMA_RUN);
    job->compressed = str_from(job->compressed, job->compressed.size - stream->avail_in);
    job->to->size += STEP - stream->avail_out;
    if (result == LZMA_STREAM_END)
        return STEP_ENDED;
    if (result == LZMA_MEMLIMIT_ERROR)
        return STEP_WINDOW_TOO_LARGE;
    if (result == LZMA_MEM_ERROR)
        return STEP_NO_MEMORY;
    return result == LZMA_OK || result == LZMA_BUF_ERROR ? STEP_MORE : STEP_DAMAGED;
}

static pk_error *decompress_xz(struct decompress_job *job)
{
    lzma_stream stream = LZMA_STREAM_INIT;
    TRY_ALLOC(lzma_stream_decoder(&stream, (1 << MAX_WINDOW_BITS) + STEP, LZMA_CONCATENATED) ==
              LZMA_OK);
    pk_error *error = run_steps("xz", xz_step, &stream, job);
    lzma_end(&stream);
    return error;
}

typedef pk_error *decompressor(struct decompress_job *job);

static decompressor *decompressor_for(struct str start)
{
    if (str_starts_with(start, STR("\x1f\x8b")))
        return decompress_gzip;
    /* pzstd starts with a skippable frame. */
    if (str_starts_with(start, STR("\x28\xb5\x2f\xfd")) || str_starts_with(start, STR("P*M\x18")))
        return decompress_zstd;
    return str_starts_with(start, STR("\3757zXZ\0")) ? decompress_xz : NULL;
}

bool is_compressed_file(struct str start)
{
    return decompressor_for(start) != NULL;
}

/* Content that is heading for a refusal is only measured, so that a refusal takes little memory. */
static pk_error *drop_if_suspect(struct decompress_job *job)
{
    bool has_dropped = job->to->size < job->given;
    if (job->given > MAX_DECOMPRESSED_SIZE)
        return too_large();
    if (has_dropped || is_out_of_proportion(job->taken, job->given, SECTION_ALLOWANCE))
        job->to->size = 0;
    return NULL;
}

pk_error *decompress_file(struct str compressed, struct buffer *to)
{
    struct decompress_job trial = {compressed, true, .to = to, .exchange = drop_if_suspect};
    TRY(decompress_in_steps(&trial));
    return to->size == trial.given
               ? NULL
               : decompress_in_steps(&(struct decompress_job){compressed, true, .to = to});
}

static pk_error *stop_after_a_step(struct decompress_job *job)
{
    return job->given < STEP ? NULL : error_new(PK_LIMIT, "enough has been decompressed");
}

pk_error *decompress_start(struct str compressed, struct buffer *to)
{
    struct decompress_job job = {compressed, true, .to = to, .exchange = stop_after_a_step};
    pk_error *error = decompress_in_steps(&job);
    if (job.given < STEP)
        return error;
    pk_error_free(error);
    to->size = STEP;
    return NULL;
}

pk_error *decompress_in_steps(struct decompress_job *job)
{
    return decompressor_for(job->compressed)(job);
}
