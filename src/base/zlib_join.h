/* Making one zlib stream of several, so that its parts can be compressed on all cores. */
#ifndef BASE_ZLIB_JOIN_H
#define BASE_ZLIB_JOIN_H

#include "base/buffer.h"

/* {0} is empty. The joined stream is the bytes of each part in turn, and then the checksum. */
struct zlib_part {
    struct buffer bytes;
    size_t plain_size;
    uint32_t checksum;
};

MUST_USE pk_error *zlib_pack_part(struct str plain, bool is_first, bool is_last,
                                  struct zlib_part *part);
/* Appends the checksum of all to the last part's bytes. */
MUST_USE pk_error *zlib_finish_parts(struct zlib_part *parts, size_t count);

#endif
