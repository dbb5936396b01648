/*
 * The frames and call stacks of indexed versions 3 and 4. Most stacks share their outer callers, so
 * the "radix tree" stores those once. It is an array of 32-bit words. A stack is its depth and then
 * its frames from the innermost, and a negative word jumps ahead to callers that another stack
 * holds:
 *
 *     position   0   1   2   3   4   5   6
 *     word       3   c  -3   3   b   f   main       the stack at 0 is c, f, main
 *                        |           ^              the stack at 3 is b, f, main
 *                        +-----------+
 *
 * A jump always lands on a frame, never on another jump.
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
 * word at which each stack starts.
 */
MUST_USE pk_error *radix_tree_write(const pk_env *env, const struct memprof_stacks *stacks,
                                    const uint64_t *frame_ids, struct buffer *to,
                                    size_t *tree_start, uint32_t *positions);

/* The profile's sites have words of the tree in place of their stacks, which this gives them. */
MUST_USE pk_error *radix_tree_read(const pk_env *env, struct str frames, struct str tree,
                                   struct memprof *profile);

#endif
