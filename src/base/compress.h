/* zlib streams inside profiles, and whole files compressed with gzip, zstd or xz. */
#ifndef BASE_COMPRESS_H
#define BASE_COMPRESS_H

#include "base/buffer.h"

#define MAX_DECOMPRESSED_SIZE (UINT64_C(16) << 30)

/* Refuses a size, claimed for part of a file, that is past the limits. Call it first. */
MUST_USE pk_error *decompress_check_size(uint64_t compressed_size, uint64_t decompressed_size);
/* The same, and refuses a size that no zlib stream of this length can have. */
MUST_USE pk_error *zlib_check_size(uint64_t compressed_size, uint64_t decompressed_size);
/* The stream must give exactly `size` bytes. */
MUST_USE pk_error *zlib_decompress(struct str compressed, void *to, size_t size);
/* Appends a zlib stream, at a level from 1 (fastest) to 12. */
MUST_USE pk_error *zlib_compress(struct str plain, int level, struct buffer *to);
/* Appends what zlib's level 9 gives, as LLVM writes it. */
MUST_USE pk_error *zlib_compress_as_llvm(struct str plain, struct buffer *to);

/* Whether a file that starts so is compressed. Six bytes tell. */
bool is_compressed_file(struct str start);
/* Fills an empty buffer with the content of all members or frames. */
MUST_USE pk_error *decompress_file(struct str compressed, struct buffer *to);

/* The same, but at most the first mebibyte. */
MUST_USE pk_error *decompress_start(struct str compressed, struct buffer *to);

/* A whole file in steps, where only the ratio is limited. */
struct decompress_job {
    struct str compressed; /* what is at hand and not yet taken; at first, six bytes or more */
    bool is_last;          /* nothing follows that */
    struct buffer *to;
    uint64_t taken, given; /* compressed and decompressed bytes so far */
    /* May be NULL. After each step it may empty `to`, and refills `compressed` if that is empty. */
    pk_error *(*exchange)(struct decompress_job *job);
    void *context;
};

MUST_USE pk_error *decompress_in_steps(struct decompress_job *job);

#endif
