/* What the library's writers need of a pk_output besides its public functions. */
#ifndef BASE_OUTPUT_H
#define BASE_OUTPUT_H

#include "base/buffer.h"

/* As it was given, for messages; NULL for memory. */
const char *output_path(const pk_output *output);

/* Writes the buffer and empties it. Reports the buffer's own failure too. */
MUST_USE pk_error *output_drain(pk_output *output, struct buffer *buffer);

/* Appends items begin..end to an empty buffer. */
typedef pk_error *output_renderer(void *context, size_t begin, size_t end, unsigned worker,
                                  struct buffer *to);

/*
 * Renders 0..count in chunks of `grain` on all cores and writes them in order, a chunk a core in
 * memory.
 */
MUST_USE pk_error *output_render(const pk_env *env, pk_output *output, size_t count, size_t grain,
                                 output_renderer *render, void *context);

/* pk_output_commit(), and the new file has reached the disk when this returns. */
MUST_USE pk_error *output_commit_durably(pk_output *output);

/* For SCOPED. */
static inline void output_release(pk_output **output)
{
    pk_output_free(*output);
}

#endif
