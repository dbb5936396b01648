/*
 * The bytes of an input, decompressed and without a byte order mark.
 *
 * Files are read, never mapped: a file that shrinks cannot kill the process, and bytes that were
 * checked cannot change afterwards. Reading in chunks that fit the cache is also faster.
 * All functions but open and close may run on many threads at once. Errors name the file.
 */
#ifndef BASE_INPUT_FILE_H
#define BASE_INPUT_FILE_H

#include "base/buffer.h"
#include "os/file.h"
#include "os/thread.h"

#include <stdatomic.h>

enum { INPUT_HEAD_SIZE = 4096 };

/* {0} is closed. Only `path` and `size` are for callers. It must not be moved while open. */
struct input_file {
    char *path;
    uint64_t size;

    const char *memory; /* the whole content, if it is not read from the file on demand */
    struct buffer owned;
    bool is_file;
    bool spools, is_spooled; /* a temporary file may, and does, stand in for the input */
    int fd;
    struct os_status opened;
    size_t skipped;
    char head[INPUT_HEAD_SIZE];
    struct os_mutex lock;
    char *_Atomic image; /* views point here; blocks are filled on first use */
    atomic_bool *filled;
};

/* input_file_close() is needed even if this fails: start with SCOPED(input_file_close) and {0}. */
MUST_USE pk_error *input_file_open(struct input_file *infile, const pk_input *input);
/* The same for any size: a pipe or a compressed file goes to a temporary file, not to memory. */
MUST_USE pk_error *input_file_open_spooled(struct input_file *infile, const pk_input *input);
/* The same, to tell the kind by: a compressed file is cut short. */
MUST_USE pk_error *input_file_open_start(struct input_file *infile, const pk_input *input);
void input_file_close(struct input_file *infile);

/* The first bytes, up to about INPUT_HEAD_SIZE, to tell the format by. Costs no read. */
struct str input_file_head(const struct input_file *infile);

/* Copies a range, for streaming through a small buffer. End with input_file_check_unchanged(). */
MUST_USE pk_error *input_file_read(const struct input_file *infile, uint64_t offset, void *to,
                                   size_t size);
/* Fails if the file has been written to since it was opened. */
MUST_USE pk_error *input_file_check_unchanged(const struct input_file *infile);

/*
 * A range that stays valid and constant until the file is closed. Only what is viewed is read
 * or takes memory, and only the first view allocates. Views of adjacent ranges are adjacent.
 */
MUST_USE pk_error *input_file_view(struct input_file *infile, uint64_t offset, uint64_t size,
                                   struct str *view);
/* A view of everything, read on all cores. */
MUST_USE pk_error *input_file_view_all(const pk_env *env, struct input_file *infile,
                                       struct str *view);

#endif
