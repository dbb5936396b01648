/*
 * Names as compilers store them. Each object file adds one chunk, and zero padding may follow it:
 *
 *     ULEB128 size of the text
 *     ULEB128 size after zlib, or 0 if it is not compressed
 *     the text: names, separated by the byte 1
 */
#ifndef FORMATS_NAME_BLOB_H
#define FORMATS_NAME_BLOB_H

#include "base/arena.h"
#include "base/buffer.h"
#include "base/memory.h"

typedef VEC(struct str) str_list;

struct name_chunk {
    struct str whole;  /* with its sizes and padding */
    struct str stored; /* the text, or its zlib stream */
    size_t size;       /* of the text */
    bool is_compressed;
};

typedef VEC(struct name_chunk) name_chunk_list;

/* The caller of these three adds file and place to an error. */
MUST_USE pk_error *name_blob_list(struct str blob, name_chunk_list *chunks);
/* These append the names, whose bytes go to `text`, which has room for them, or to the arena. */
MUST_USE pk_error *name_chunk_decode(const struct name_chunk *chunk, char *text, str_list *names);
MUST_USE pk_error *name_blob_decode(const pk_env *env, struct str blob, bool allow_empty,
                                    struct arena *arena, str_list *names);
/* Appends one compressed chunk, or nothing if there are no names. */
MUST_USE pk_error *name_blob_encode(const struct str *names, size_t count, struct buffer *to);

#endif
