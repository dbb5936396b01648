/* Reading a file's functions in chunks, one to a task, and joining what the tasks found. */
#ifndef FORMATS_SAMPLE_CHUNKS_H
#define FORMATS_SAMPLE_CHUNKS_H

#include "model/sample/profile.h"

/* Bytes of a binary format for one task. */
enum { SAMPLE_CHUNK_SIZE = 96 << 10 };

typedef pk_error *sample_chunk_reader(void *context, size_t chunk, unsigned worker,
                                      sample_functions *found);

/*
 * Appends the functions of all chunks, in the order of the file. With the size of the table that
 * their `entry` refers to, they come in the order of that table, which LLVM sorts.
 */
MUST_USE pk_error *sample_read_chunks(const pk_env *env, size_t chunk_count,
                                      sample_chunk_reader *read, void *context, size_t table_size,
                                      sample_functions *functions);

/* Takes note of where an item starts. False when memory runs out. */
static inline MUST_USE bool sample_may_cut_at(sample_cuts *cuts, size_t offset)
{
    return (cuts->count && offset - cuts->items[cuts->count - 1] < SAMPLE_CHUNK_SIZE) ||
           vec_push(cuts, offset);
}

#endif
