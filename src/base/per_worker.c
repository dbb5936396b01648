#include "base/per_worker.h"

#include "base/memory.h"

bool per_worker_grow(void *slots_pointer, void **block, unsigned *count, unsigned needed,
                     size_t slot_size)
{
    if (needed <= *count)
        return true;
    char *grown = mem_zeroed((needed * slot_size) + FALSE_SHARING_SPAN, 1);
    if (!grown)
        return false;
    char *old_slots, *slots = grown + (-(uintptr_t)grown % FALSE_SHARING_SPAN);
    memcpy((void *)&old_slots, slots_pointer, sizeof old_slots);
    copy_bytes(slots, old_slots, *count * slot_size);
    memcpy(slots_pointer, (void *)&slots, sizeof slots);
    free(*block);
    *block = grown;
    *count = needed;
    return true;
}
