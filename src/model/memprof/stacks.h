/* Interned frames and call stacks. */
#ifndef MODEL_MEMPROF_STACKS_H
#define MODEL_MEMPROF_STACKS_H

#include "base/arena.h"
#include "base/error.h"
#include "base/hash.h"
#include "base/memory.h"

enum { MEMPROF_MAX_DEPTH = 16384 };

struct memprof_frame {
    uint64_t function; /* the key of its name */
    uint32_t line_offset, column;
    bool is_inline;
};

struct memprof_stack {
    const uint32_t *frames; /* innermost first */
    size_t depth;
};

/* {0} is empty. */
struct memprof_stacks {
    VEC(struct memprof_frame) frames;
    VEC(struct memprof_stack) all;
    struct hash_index frame_index, stack_index;
    struct arena arena;
};

void memprof_stacks_free(struct memprof_stacks *stacks);

/* Saves growing by steps, for this many more. */
MUST_USE pk_error *memprof_expect_frames(struct memprof_stacks *stacks, size_t count);
MUST_USE pk_error *memprof_intern_frame(struct memprof_stacks *stacks, struct memprof_frame frame,
                                        uint32_t *index);

MUST_USE pk_error *memprof_check_depth(size_t depth);
/* Copies a new stack. */
MUST_USE pk_error *memprof_intern_stack(struct memprof_stacks *stacks, struct memprof_stack stack,
                                        uint32_t *index);

typedef VEC(uint32_t) frame_list;

/* Appends the frames of the stack with this number, which are interned already. */
typedef pk_error *stack_maker(const void *context, size_t number, frame_list *frames);

/* Makes `count` stacks on all cores, interns them in order, and fills `indices`. */
MUST_USE pk_error *memprof_intern_stacks(const pk_env *env, struct memprof_stacks *stacks,
                                         size_t count, stack_maker *make, const void *context,
                                         uint32_t *indices);

/* Adds all of `from`, and fills `new_index` for each of its stacks. */
MUST_USE pk_error *memprof_stacks_merge(struct memprof_stacks *stacks,
                                        const struct memprof_stacks *from, uint32_t *new_index);

static inline uint64_t memprof_place_hash(struct memprof_frame frame)
{
    return hash_pair(frame.function, (uint64_t)frame.line_offset << 32 | frame.column);
}

#endif
