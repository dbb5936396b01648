#include "base/arena.h"

#include "base/memory.h"

enum { SMALLEST_BLOCK = 1 << 10, LARGEST_SMALL_BLOCK = 256 << 10, LARGE_BLOCK = 2 << 20 };

struct arena_block {
    struct arena_block *older;
    size_t size;
};

void *arena_alloc_block(struct arena *arena, size_t size)
{
    size_t usual =
        arena->shared >= LARGEST_SMALL_BLOCK ? LARGE_BLOCK : MAX(arena->shared, SMALLEST_BLOCK);
    /* Blocks grow with the small requests that came before, and at once to suit this one. */
    if (size < LARGEST_SMALL_BLOCK / 16)
        usual = MAX(usual, 4 * size);
    bool alone = size > usual / 4;
    size_t total = alone ? saturating_add(size, sizeof(struct arena_block)) : usual;
    struct arena_block *block = mem_alloc(total, 1);
    if (!block)
        return NULL;
    arena->reserved += total;
    arena->shared += alone && size >= LARGEST_SMALL_BLOCK / 2 ? 0 : total;
    /* A large request goes behind the current block, whose free space then stays in use. */
    bool behind = alone && arena->blocks;
    struct arena_block **link = behind ? &arena->blocks->older : &arena->blocks;
    *block = (struct arena_block){*link, total};
    *link = block;
    if (!behind) {
        arena->next = (char *)(block + 1) + size;
        arena->left = total - sizeof *block - size;
    }
    return block + 1;
}

char *arena_string(struct arena *arena, const char *text, size_t size)
{
    char *copy = arena_alloc(arena, size + 1, 1);
    if (copy) {
        copy_bytes(copy, text, size);
        copy[size] = '\0';
    }
    return copy;
}

void arena_adopt(struct arena *arena, struct arena *from)
{
    if (!arena->blocks) {
        *arena = *from;
    } else if (from->blocks) {
        struct arena_block *oldest = from->blocks;
        while (oldest->older)
            oldest = oldest->older;
        oldest->older = arena->blocks->older;
        arena->blocks->older = from->blocks;
        arena->reserved += from->reserved;
        arena->shared += from->shared;
    }
    *from = (struct arena){0};
}

static void free_blocks(struct arena_block *block)
{
    while (block) {
        struct arena_block *older = block->older;
        free(block);
        block = older;
    }
}

void arena_reset(struct arena *arena)
{
    struct arena_block *kept = arena->blocks;
    if (!kept)
        return;
    free_blocks(kept->older);
    kept->older = NULL;
    *arena =
        (struct arena){kept, (char *)(kept + 1), kept->size - sizeof *kept, kept->size, kept->size};
}

void arena_free(struct arena *arena)
{
    free_blocks(arena->blocks);
    *arena = (struct arena){0};
}
