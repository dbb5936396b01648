#include "base/zlib_fast.h"

#include <libdeflate.h>

/* The lowest that keeps profiles within 5% of zlib's best. */
enum { LEVEL = 6 };

pk_error *zlib_pack_fast(struct str plain, struct buffer *to)
{
    size_t room = libdeflate_zlib_compress_bound(NULL, plain.size);
    char *space = buffer_space(to, room);
    TRY_ALLOC(space);
    struct libdeflate_compressor *deflater = libdeflate_alloc_compressor(LEVEL);
    TRY_ALLOC(deflater);
    to->size += libdeflate_zlib_compress(deflater, plain.data, plain.size, space, room);
    libdeflate_free_compressor(deflater);
    return NULL;
}
