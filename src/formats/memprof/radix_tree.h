/*
 * The frames and call stacks of indexed versions 3 and 4. A stack is its length and then its frames
 * from the innermost, where a negative word jumps ahead to callers that another stack shares.
 */
#ifndef FORMATS_MEMPROF_RADIX_TREE_H
#define FORMATS_MEMPROF_RADIX_TREE_H

#include "base/buffer.h"
#include "model/memprof/profile.h"

enum { FRAME_SIZE = 17 };

static inline char *put_frame(char *to, struct memprof_frame frame)
{
    store_u64(to, frame.function);
    store_u32(to + 8, frame.line_offset);
    store_u32(to + 12, frame.column);
    to[16] = (char)frame.is_inline;
    return to + FRAME_SIZE;
}

static inline struct memprof_frame load_frame(const char *from)
{
    return (struct memprof_frame){load_u64(from), load_u32(from + 8), load_u32(from + 12),
                                  from[16] != 0};
}

/*
 * Appends the frames, then from *tree_start on the tree, with LLVM's order. `positions` gets the
 * word at which each stack that a site uses starts.
 */
MUST_USE pk_error *radix_tree_write(const struct memprof *profile, const uint64_t *frame_ids,
                                    struct buffer *to, size_t *tree_start, uint32_t *positions);

/* {0} is closed. */
struct radix_reader {
    struct memprof_stacks *stacks;
    const char *words;
    size_t word_count, frame_count;
    uint32_t *frames;   /* by their index in the file */
    uint32_t *stack_at; /* by word: the stack that ends in it, once known */
    VEC(uint32_t) path;
};

MUST_USE pk_error *radix_reader_open(struct radix_reader *reader, struct memprof_stacks *stacks,
                                     struct str frames, struct str tree);
MUST_USE pk_error *radix_reader_stack(struct radix_reader *reader, uint32_t position,
                                      uint32_t *stack);
void radix_reader_close(struct radix_reader *reader);

#endif
