/* The entries of a unit, through libdw. Only this directory may include it. */
#ifndef DWARF_ENTRIES_H
#define DWARF_ENTRIES_H

#include "dwarf/debug_info.h"
#include "dwarf/dwarf_handle.h"

/* Runs a task that uses entries, on this thread. See dwarf_run(). */
MUST_USE pk_error *debug_info_run(struct debug_info *info, parallel_task *task, void *context,
                                  size_t index, unsigned worker);

/*
 * An entry of a unit; offset 0 gives its root, which is the skeleton if its .dwo file is missing.
 * It is valid until this worker asks for another unit. Strings from libdw live as long as *info.
 */
MUST_USE pk_error *debug_info_entry(struct debug_info *info, unsigned worker, size_t unit,
                                    uint64_t offset, Dwarf_Die *entry);

/* Goes through all entries beneath one, in order, in linear time. */
struct entry_walk {
    Dwarf_Die entry;
    size_t depth; /* 1 for a child of the first entry */
    bool failed;  /* ask dwarf_failure() */
    const uint8_t *unit_end;
};

/* The walk starts on `first`, and each entry_walk_next() that gives true has moved it on. */
struct entry_walk entry_walk_start(const struct debug_info *info, size_t unit, Dwarf_Die first);
bool entry_walk_next(struct entry_walk *walk);

#endif
