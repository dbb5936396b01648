/* Compressing where the bytes need not equal zlib's. */
#ifndef BASE_ZLIB_FAST_H
#define BASE_ZLIB_FAST_H

#include "base/buffer.h"

/* Appends a zlib stream within a few percent of the size that zlib's level 9 gives. */
MUST_USE pk_error *zlib_pack_fast(struct str plain, struct buffer *to);

#endif
