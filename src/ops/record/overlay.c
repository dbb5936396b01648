#include "ops/record/overlay.h"

#include "ops/record/proc.h"

#include <sys/auxv.h>
#include <sys/uio.h>
#include <unistd.h>

enum { CLOCK_DATA_BYTES = 16 * PAGE_BYTES };

void overlay_reset(struct overlay *overlay, pid_t tid, uint64_t vdso)
{
    while (overlay->page_count)
        overlay->slots[overlay->pages[--overlay->page_count].slot] = NULL;
    overlay->tid = tid;
    overlay->vdso = vdso;
}

/*
 * No other process may read the kernel's clock data below the vDSO, but ours holds the same. The
 * kernel does the copying, because some of these pages fault.
 */
static bool read_clock_data(const struct overlay *overlay, struct overlay_page *page)
{
    uint64_t distance = overlay->vdso - page->address;
    if (distance > CLOCK_DATA_BYTES)
        return false;
    uint64_t ours = getauxval(AT_SYSINFO_EHDR) - distance;
    struct iovec from = {(void *)ours, PAGE_BYTES}; // NOLINT(performance-no-int-to-ptr)
    struct iovec to = {page->bytes, PAGE_BYTES};
    return process_vm_writev(getpid(), &from, 1, &to, 1, 0) == PAGE_BYTES;
}

struct overlay_page *overlay_fetch(struct overlay *overlay, uint64_t page_address)
{
    uint32_t slot = overlay_slot(page_address);
    for (; overlay->slots[slot]; slot = (slot + 1) % OVERLAY_SLOTS)
        if (overlay->slots[slot]->address == page_address)
            return overlay->slots[slot];
    if (overlay->page_count == MAX_BURST_PAGES)
        return NULL;
    struct overlay_page *page = &overlay->pages[overlay->page_count];
    page->address = page_address;
    page->slot = slot;
    page->is_code = false;
    if (!read_process_memory(overlay->tid, page_address, page->bytes, PAGE_BYTES) &&
        !read_clock_data(overlay, page))
        return NULL;
    overlay->page_count++;
    return overlay->slots[slot] = page;
}

static ALWAYS_INLINE void copy_operand(void *to, const void *from, size_t size)
{
    if (size == 8)
        memcpy(to, from, 8);
    else if (size == 4)
        memcpy(to, from, 4);
    else
        memcpy(to, from, size);
}

bool overlay_read(struct overlay *overlay, uint64_t address, void *to, size_t size)
{
    size_t offset = address % PAGE_BYTES, part = MIN(size, PAGE_BYTES - offset);
    const struct overlay_page *page = overlay_page(overlay, address);
    if (LIKELY(page))
        copy_operand(to, page->bytes + offset, part);
    return (part == size ||
            overlay_read(overlay, address + part, (char *)to + part, size - part)) &&
           page;
}

bool overlay_write(struct overlay *overlay, uint64_t address, const void *from, size_t size)
{
    size_t offset = address % PAGE_BYTES, part = MIN(size, PAGE_BYTES - offset);
    struct overlay_page *page = overlay_page(overlay, address);
    if (LIKELY(page))
        copy_operand(page->bytes + offset, from, part);
    return (part == size ||
            overlay_write(overlay, address + part, (const char *)from + part, size - part)) &&
           page;
}
