/* Interned frames and call stacks. Stacks form a tree, so common callers are stored once. */
#ifndef MODEL_MEMPROF_STACKS_H
#define MODEL_MEMPROF_STACKS_H

#include "base/error.h"
#include "base/hash.h"
#include "base/memory.h"

enum { MEMPROF_EMPTY_STACK = 0, MEMPROF_MAX_DEPTH = 16384 };

struct memprof_frame {
    uint64_t function; /* the key of its name */
    uint32_t line_offset, column;
    bool is_inline;
};

/* The innermost frame, on the stack of its callers, which has a lower index. */
struct memprof_stack {
    uint32_t frame, callers, depth;
    uint32_t first_callee; /* most stacks have at most one, and it needs no hash table entry */
};

struct memprof_stacks {
    VEC(struct memprof_frame) frames;
    VEC(struct memprof_stack) nodes;
    struct hash_index frame_index, later_callees;
};

/* Adds the empty stack to a zeroed struct. */
MUST_USE pk_error *memprof_stacks_init(struct memprof_stacks *stacks);
void memprof_stacks_free(struct memprof_stacks *stacks);

/* Saves growing by steps, for about this many more nodes in this many more stacks. */
MUST_USE pk_error *memprof_stacks_reserve(struct memprof_stacks *stacks, size_t nodes, size_t tops);
MUST_USE pk_error *memprof_intern_frame(struct memprof_stacks *stacks, struct memprof_frame frame,
                                        uint32_t *index);
/* Puts frames, given innermost first, on top of *stack. */
MUST_USE pk_error *memprof_push_frames(struct memprof_stacks *stacks, const uint32_t *frames,
                                       size_t count, uint32_t *stack);

static inline void memprof_prefetch_push(const struct memprof_stacks *stacks, uint32_t stack,
                                         uint32_t frame)
{
    __builtin_prefetch(&stacks->nodes.items[stack]);
    hash_index_prefetch(&stacks->later_callees, hash_pair(stack, frame));
}

/* Adds all of `from`, and fills `new_index` for each of its stacks. */
MUST_USE pk_error *memprof_stacks_merge(struct memprof_stacks *stacks,
                                        const struct memprof_stacks *from, uint32_t *new_index);

static inline uint64_t memprof_place_hash(struct memprof_frame frame)
{
    return hash_pair(frame.function, (uint64_t)frame.line_offset << 32 | frame.column);
}

#endif
