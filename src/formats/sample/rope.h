/* Bytes in strands that were made on all cores, for the writers that must know a size first. */
#ifndef FORMATS_SAMPLE_ROPE_H
#define FORMATS_SAMPLE_ROPE_H

#include "base/arena.h"
#include "base/memory.h"
#include "base/output.h"

/* {0} is empty. */
struct rope {
    VEC(struct str) strands;
    uint64_t size;
    struct arena arena;
};

/* Moves the buffer's bytes to the end of the rope. Reports the buffer's own failure too. */
MUST_USE pk_error *rope_append(struct rope *rope, struct buffer *buffer);
/* Like output_render(), into the rope. Each strand of `grain` items is one strand of the rope. */
MUST_USE pk_error *rope_render(const pk_env *env, struct rope *rope, size_t count, size_t grain,
                               output_renderer *render, void *context);
/* Replaces each rope that is not empty by its two sizes and a zlib stream, as ext-binary has it. */
MUST_USE pk_error *ropes_compress(const pk_env *env, struct rope *const *ropes, size_t count);
MUST_USE pk_error *rope_write(const struct rope *rope, pk_output *output);
void rope_free(struct rope *rope);

#endif
