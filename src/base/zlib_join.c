/*
 * A reader expects one zlib stream, but threads compress chunks apart. Deflate blocks (RFC 1951)
 * can follow one another if only the very last has its "final" bit set and each chunk ends on a
 * byte boundary. So that bit is cleared in each chunk, and an empty stored block pads the chunk.
 */
#include "base/zlib_join.h"

#include "base/compress.h"
#include "base/memory.h"

#define ZLIB_CONST
#include <zlib.h>

enum { HEADER_SIZE = 2, CHECKSUM_SIZE = 4, BLOCK_HEADER_BITS = 3, SCRATCH_SIZE = 256 << 10 };
/* The fields of z_stream.data_type. */
enum { UNUSED_BITS = 63, IN_LAST_BLOCK = 64, BETWEEN_BLOCKS = 128 };

/* The lowest that keeps profiles within 5% of zlib's best. */
enum { LEVEL = 6 };

/* Finds the bits at which the last block starts and ends. Nothing but decoding tells. */
static pk_error *find_last_block(struct str blocks, size_t *start, size_t *end)
{
    AUTO_FREE Bytef *scratch = NEW_ARRAY(Bytef, SCRATCH_SIZE);
    z_stream stream = {.next_in = (const Bytef *)blocks.data, .avail_in = (uInt)blocks.size};
    TRY_ALLOC(scratch && inflateInit2(&stream, -MAX_WBITS) == Z_OK);
    int result = Z_OK;
    for (bool is_done = false; !is_done && result == Z_OK;) {
        stream.next_out = scratch;
        stream.avail_out = SCRATCH_SIZE;
        result = inflate(&stream, Z_BLOCK);
        if (stream.data_type & BETWEEN_BLOCKS) {
            is_done = stream.data_type & IN_LAST_BLOCK;
            *(is_done ? end : start) =
                (8 * stream.total_in) - (size_t)(stream.data_type & UNUSED_BITS);
        }
    }
    inflateEnd(&stream);
    TRY_ALLOC(result == Z_OK);
    return NULL;
}

/* Takes the mark off the last block, and adds an empty stored one, which ends on a whole byte. */
static pk_error *let_blocks_continue(struct buffer *bytes)
{
    size_t start = 0;
    size_t end = 0;
    TRY(find_last_block(str_from(buffer_text(bytes), HEADER_SIZE), &start, &end));
    uint8_t *blocks = (uint8_t *)bytes->data + HEADER_SIZE;
    blocks[start / 8] &= (uint8_t)~(1U << start % 8);
    size_t unused_bits = -end % 8;
    blocks[(end - 1) / 8] &= (uint8_t)(UINT8_MAX >> unused_bits);
    if (unused_bits < BLOCK_HEADER_BITS)
        buffer_char(bytes, '\0');
    buffer_str(bytes, STR("\0\0\xff\xff"));
    return buffer_check(bytes);
}

pk_error *zlib_pack_part(struct str plain, bool is_first, bool is_last, struct zlib_part *part)
{
    SCOPED(buffer_free) struct buffer stream = {0};
    TRY(zlib_compress(plain, LEVEL, &stream));
    stream.size -= CHECKSUM_SIZE;
    part->checksum = __builtin_bswap32(load_u32(stream.data + stream.size));
    part->plain_size = plain.size;
    if (!is_last)
        TRY(let_blocks_continue(&stream));
    buffer_str(&part->bytes, str_from(buffer_text(&stream), is_first ? 0 : HEADER_SIZE));
    return buffer_check(&part->bytes);
}

pk_error *zlib_finish_parts(struct zlib_part *parts, size_t count)
{
    uLong checksum = parts[0].checksum;
    for (size_t i = 1; i < count; i++)
        checksum = adler32_combine(checksum, parts[i].checksum, (z_off_t)parts[i].plain_size);
    buffer_u32(&parts[count - 1].bytes, __builtin_bswap32((uint32_t)checksum));
    return buffer_check(&parts[count - 1].bytes);
}
