#include "base/memory.h"

#include <sys/mman.h>
#include <unistd.h>

enum {
    HUGE_PAGE = 2 << 20,
    /* Clearing a huge page is cheaper than faulting in this much of it page by page. */
    WORTH_A_HUGE_PAGE = 768 << 10,
};

static size_t block_size(size_t count, size_t item_size)
{
    return MAX(MIN(saturating_mul(count, item_size), (size_t)PTRDIFF_MAX / 2), 1);
}

static void *prefer_huge_pages(void *block, size_t size)
{
    if (block && size >= HUGE_PAGE) {
        size_t into_page = (uintptr_t)block % (size_t)sysconf(_SC_PAGESIZE);
        (void)madvise((char *)block - into_page, size + into_page, MADV_HUGEPAGE);
    }
    return block;
}

void *mem_alloc(size_t count, size_t item_size)
{
    size_t size = block_size(count, item_size);
    if (size < WORTH_A_HUGE_PAGE)
        return malloc(size);
    if (size % HUGE_PAGE >= WORTH_A_HUGE_PAGE)
        size = align_up(size, HUGE_PAGE);
    void *block;
    return posix_memalign(&block, HUGE_PAGE, size) ? NULL : prefer_huge_pages(block, size);
}

void *mem_zeroed(size_t count, size_t item_size)
{
    size_t size = block_size(count, item_size);
    if (size >= (size_t)8 * HUGE_PAGE)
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
