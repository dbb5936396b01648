/*
 * DWARF sections in memory, and libdw handles over them. A handle serves one thread and costs no
 * copy. Showing libdw sections of our choice also makes it read zstd sections and .dwp files.
 */
#ifndef FORMATS_OBJECT_DEBUG_SECTIONS_H
#define FORMATS_OBJECT_DEBUG_SECTIONS_H

#include "formats/object/object.h"

#include <elfutils/libdw.h>

enum debug_section {
    DEBUG_INFO,
    DEBUG_STR,
    DEBUG_LINE,
    DEBUG_RANGES,
    DEBUG_RNGLISTS,
    DEBUG_ABBREV,
    DEBUG_ADDR,
    DEBUG_STR_OFFSETS,
    DEBUG_LINE_STR,
    DEBUG_CU_INDEX,
    DEBUG_ALT_LINK,
    DEBUG_SECTION_COUNT
};

struct debug_sections {
    struct str of[DEBUG_SECTION_COUNT];
    bool big_endian;
};

bool object_has_debug_info(const struct object *object);

/* With `split`, those that end in .dwo. A missing section is empty. */
MUST_USE pk_error *debug_sections_read(const pk_env *env, const struct object *object, bool split,
                                       struct arena *arena, struct debug_sections *sections);

/* Narrows the sections of a .dwp file to those of one unit. False if it has no such unit. */
bool debug_sections_select_unit(struct debug_sections *package, uint64_t unit_id);

/* {0} is closed. */
struct dwarf_handle {
    Dwarf *dwarf;
    Elf *elf;
    struct elf_image *image;
};

MUST_USE pk_error *dwarf_handle_open(struct dwarf_handle *handle,
                                     const struct debug_sections *sections);
void dwarf_handle_close(struct dwarf_handle *handle);

/* The error for libdw's last failure on this thread. */
ERROR_MAKER pk_error *dwarf_failure(void);

#endif
