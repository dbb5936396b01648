/*
 * The DWARF of one binary, wherever it is kept: in the binary, in a separate debug file, in .dwo
 * files or in a .dwp package, and in part in a supplementary file that dwz made. Functions that
 * take a `worker`, which is below parallel_workers(env), may run at once with different workers.
 */
#ifndef DWARF_DEBUG_INFO_H
#define DWARF_DEBUG_INFO_H

#include "base/parallel.h"
#include "dwarf/debug_sections.h"

struct debug_unit {
    const struct debug_sections *sections; /* of its entries; NULL if its .dwo file is missing */
    const char *name, *directory;          /* or NULL */
    const char *split_name;                /* NULL unless it is split */
    uint64_t root, split_id;               /* root: the offset of its entry in the binary */
    uint64_t line_table;                   /* NO_LINE_TABLE if it has none */
    uint64_t base_address, address_base, ranges_base;
    uint16_t version;
    uint8_t address_size, offset_size;
    bool is_assembly;
};
#define NO_LINE_TABLE UINT64_MAX

/* {0} is closed. It must not be moved while open. */
struct debug_info {
    const struct object *object; /* the binary, or the separate file that has its DWARF */
    struct debug_sections sections;
    VEC(struct debug_unit) units; /* none if no DWARF was found */
    unsigned worker_count;

    struct object separate;
    struct debug_sections package, supplement;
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

#endif
