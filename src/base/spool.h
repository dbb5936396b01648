/* Temporary files that make a pipe or a compressed file readable at any offset, in little memory.
 */
#ifndef BASE_SPOOL_H
#define BASE_SPOOL_H

#include "base/error.h"

/* A file without a name, in $TMPDIR or /tmp. The caller closes *fd. */
MUST_USE pk_error *spool_create(int *fd);
/* Copies up to the end. */
MUST_USE pk_error *spool_copy(int from, int to);
/* Decompresses a whole gzip, zstd or xz file. */
MUST_USE pk_error *spool_decompress(int from, int to);

#endif
