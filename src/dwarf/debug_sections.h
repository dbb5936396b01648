/* The DWARF sections of a file, in memory. */
#ifndef DWARF_DEBUG_SECTIONS_H
#define DWARF_DEBUG_SECTIONS_H

#include "base/cursor.h"
#include "object/object.h"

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
    DEBUG_SECTION_COUNT
};

enum { SECTION_NAME_ROOM = 24 };
extern const char debug_section_names[DEBUG_SECTION_COUNT][SECTION_NAME_ROOM];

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

struct cursor debug_section_at(const struct debug_sections *sections, enum debug_section which,
                               uint64_t offset);

/* Takes the length that starts a unit, and ends the cursor there. Gives the size of its offsets. */
uint8_t debug_unit_enter(struct cursor *in);

/* An address or an offset, of 4 or 8 bytes. */
static inline uint64_t cursor_sized(struct cursor *in, uint8_t size)
{
    return size == 8 ? cursor_u64(in) : cursor_u32(in);
}

#endif
