/*
 * Names as compilers pack them: pieces of two ULEB128 sizes (plain, then compressed or 0) and names
 * separated by \1, with zero padding between pieces.
 */
#ifndef FORMATS_NAME_BLOB_H
#define FORMATS_NAME_BLOB_H

#include "base/arena.h"
#include "base/buffer.h"
#include "base/memory.h"

typedef VEC(struct str) str_list;

/* Appends the names, whose bytes go to the arena. The caller adds file and place to an error. */
MUST_USE pk_error *name_blob_decode(const pk_env *env, struct str blob, bool allow_empty,
                                    struct arena *arena, str_list *names);
/* Appends one compressed piece, or nothing if there are no names. */
MUST_USE pk_error *name_blob_encode(const struct str *names, size_t count, struct buffer *to);

#endif
