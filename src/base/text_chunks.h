/* Cutting a text file into chunks of whole lines, which threads can then parse in any order. */
#ifndef BASE_TEXT_CHUNKS_H
#define BASE_TEXT_CHUNKS_H

#include "base/input_file.h"

/* Whether a chunk may start at `line`. Both lines are whole, and lack only their newline. */
typedef bool cut_predicate(struct str previous_line, struct str line);

/* {0} is empty. Chunk i has the bytes from starts[i] up to starts[i + 1]. */
struct text_chunks {
    uint64_t *starts;
    size_t count;
};

/*
 * Cuts at the first line that `may_cut` accepts after each multiple of `size`. Where it accepts
 * none, a chunk grows without bound. There is always a chunk, and the cuts depend only on the text.
 */
MUST_USE pk_error *text_chunks_cut(const pk_env *env, const struct input_file *file, size_t size,
                                   cut_predicate *may_cut, struct text_chunks *chunks);
void text_chunks_free(struct text_chunks *chunks);

/* Reads a chunk into `scratch`, whose content it replaces. */
MUST_USE pk_error *text_chunk_read(const struct input_file *file, const struct text_chunks *chunks,
                                   size_t index, struct buffer *scratch, struct str *text);

/* The number, from 1, of the line that holds the offset. This reads all that comes before. */
MUST_USE pk_error *text_line_number(const struct input_file *file, uint64_t offset, uint64_t *line);
/* error_at_line() with that number. */
MUST_USE pk_error *error_at_line_of_offset(pk_error *error, const struct input_file *file,
                                           uint64_t offset);

#endif
