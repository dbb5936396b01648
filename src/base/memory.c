#include "base/memory.h"

#include "os/system.h"
#include "profkit/core.h"

/* Clearing a huge page is cheaper than faulting in this much of it page by page. */
enum { WORTH_A_HUGE_PAGE = 768 << 10 };

static size_t block_size(size_t count, size_t item_size)
{
    return MAX(MIN(saturating_mul(count, item_size), (size_t)PTRDIFF_MAX / 2), 1);
}

static void *prefer_huge_pages(void *block, size_t size)
{
    if (block && size >= OS_HUGE_PAGE)
        os_prefer_huge_pages(block, size);
    return block;
}

void *mem_alloc(size_t count, size_t item_size)
{
    size_t size = block_size(count, item_size);
    if (size < WORTH_A_HUGE_PAGE)
        return malloc(size);
    if (size % OS_HUGE_PAGE >= WORTH_A_HUGE_PAGE)
        size = align_up(size, OS_HUGE_PAGE);
    return prefer_huge_pages(os_allocate_for_huge_pages(size), size);
}

void *mem_zeroed(size_t count, size_t item_size)
{
    size_t size = block_size(count, item_size);
    if (size >= (size_t)8 * OS_HUGE_PAGE)
        return prefer_huge_pages(calloc(size, 1), size);
    void *block = mem_alloc(size, 1);
    return block ? memset(block, 0, size) : NULL;
}

void *mem_resize(void *block, size_t count, size_t item_size)
{
    size_t size = block_size(count, item_size);
    return block ? prefer_huge_pages(realloc(block, size), size) : mem_alloc(size, 1);
}

bool vec_grow(void *items_pointer, size_t *capacity, size_t needed, size_t item_size)
{
    size_t grown = MAX(MAX(needed, *capacity * 2), 8);
    void *items;
    memcpy((void *)&items, items_pointer, sizeof items);
    items = mem_resize(items, grown, item_size);
    if (!items)
        return false;
    memcpy(items_pointer, (void *)&items, sizeof items);
    *capacity = grown;
    return true;
}

void pk_free(void *block)
{
    free(block);
}
