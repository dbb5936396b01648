/* A private copy of a stopped thread's memory, fetched by the page. Writes change only the copy. */
#ifndef OPS_RECORD_OVERLAY_H
#define OPS_RECORD_OVERLAY_H

#include "ops/record/machine.h"

enum { OVERLAY_SLOTS = 4 * MAX_BURST_PAGES };

struct overlay_page {
    uint64_t address;
    uint32_t slot;
    bool is_code;
    uint8_t bytes[PAGE_BYTES];
};

/* {0} is empty. */
struct overlay {
    pid_t tid;
    uint64_t vdso;
    size_t page_count;
    struct overlay_page *slots[OVERLAY_SLOTS]; /* by address, with linear probing */
    struct overlay_page pages[MAX_BURST_PAGES];
};

/* Forgets all pages, and turns to another thread. */
void overlay_reset(struct overlay *overlay, pid_t tid, uint64_t vdso);

/* NULL if the page cannot be read, or if there is no room for it. */
struct overlay_page *overlay_fetch(struct overlay *overlay, uint64_t page_address);

static inline uint32_t overlay_slot(uint64_t address)
{
    return (uint32_t)((address >> 12) ^ (address >> 24)) % OVERLAY_SLOTS;
}

static inline struct overlay_page *overlay_page(struct overlay *overlay, uint64_t address)
{
    address -= address % PAGE_BYTES;
    struct overlay_page *page = overlay->slots[overlay_slot(address)];
    return LIKELY(page && page->address == address) ? page : overlay_fetch(overlay, address);
}

/* These take up to a page. They copy what they can reach, and give false if that is not all. */
bool overlay_read(struct overlay *overlay, uint64_t address, void *to, size_t size);
bool overlay_write(struct overlay *overlay, uint64_t address, const void *from, size_t size);

#endif
