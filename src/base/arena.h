/* Many small allocations with one owner and one free. Pointers stay valid until then. */
#ifndef BASE_ARENA_H
#define BASE_ARENA_H

#include "base/common.h"

/* {0} is empty. Not for two threads at once: give each its own, then arena_adopt(). */
struct arena {
    struct arena_block *blocks;
    char *next;
    size_t left;
    size_t reserved, shared; /* bytes in all blocks, and in those that hold many allocations */
};

MUST_USE void *arena_alloc_block(struct arena *arena, size_t size);

/* Uninitialised and aligned to 8. These give NULL only when memory runs out. */
static inline MUST_USE void *arena_alloc(struct arena *arena, size_t count, size_t item_size)
{
    size_t size = saturating_add(saturating_mul(count, item_size), 7) & ~(size_t)7;
    if (UNLIKELY(size >= arena->left))
        return arena_alloc_block(arena, size);
    void *block = arena->next;
    arena->next += size;
    arena->left -= size;
    return block;
}

static inline MUST_USE void *arena_zeroed(struct arena *arena, size_t count, size_t item_size)
{
    void *block = arena_alloc(arena, count, item_size);
    return block ? memset(block, 0, count * item_size) : NULL;
}

static inline MUST_USE void *arena_copy(struct arena *arena, const void *data, size_t size)
{
    void *block = arena_alloc(arena, size, 1);
    if (block)
        copy_bytes(block, data, size);
    return block;
}

/* A copy with a NUL after it. */
MUST_USE char *arena_string(struct arena *arena, const char *text, size_t size);

#define ARENA_ARRAY(arena, type, count) ((type *)arena_alloc(arena, count, sizeof(type)))
#define ARENA_ZEROED(arena, type, count) ((type *)arena_zeroed(arena, count, sizeof(type)))

/* Moves the ownership of all of `from`, which becomes empty. */
void arena_adopt(struct arena *arena, struct arena *from);
/* Drops the content but keeps the newest block for reuse. */
void arena_reset(struct arena *arena);
void arena_free(struct arena *arena);

#endif
