/*
 * The DWARF of one binary, wherever it is kept: in the binary, in a separate debug file, in .dwo
 * files or in a .dwp package. Functions that take a `worker`, which is below parallel_workers(env),
 * may run at once with different workers.
 */
#ifndef DWARF_DEBUG_INFO_H
#define DWARF_DEBUG_INFO_H

#include "dwarf/dwarf_handle.h"

struct debug_unit {
    const struct debug_sections *sections; /* of its entries; NULL if its .dwo file is missing */
    const char *name, *directory;          /* or NULL */
    const char *split_name;                /* NULL unless it is split */
    uint64_t root, split_id;               /* root: the offset of its entry in the binary */
    uint64_t line_table;                   /* NO_LINE_TABLE if it has none */
    uint64_t base_address, address_base, ranges_base;
    uint16_t version;
    uint8_t address_size, offset_size;
};
#define NO_LINE_TABLE UINT64_MAX

/* {0} is closed. It must not be moved while open. */
struct debug_info {
    const struct object *object; /* the binary, or the separate file that has its DWARF */
    struct debug_sections sections;
    VEC(struct debug_unit) units; /* none if no DWARF was found */
    unsigned worker_count;

    struct object separate;
    struct debug_sections package;
    struct debug_worker *workers;
    struct arena arena;
};

/* Paths that may be NULL. */
struct debug_files {
    const char *separate; /* else by build id or .gnu_debuglink, if the binary has no DWARF */
    const char *package;  /* else BINARY.dwp, if there is one */
};

/*
 * The binary must outlive *info, and debug_info_close() is needed even if this fails. A missing
 * .dwo file gives a warning.
 */
MUST_USE pk_error *debug_info_open(const pk_env *env, struct debug_info *info,
                                   const struct object *binary, struct debug_files files);
void debug_info_close(struct debug_info *info);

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
