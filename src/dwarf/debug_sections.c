#include "dwarf/debug_sections.h"

#include "base/cursor.h"

#include <stdio.h>

const char debug_section_names[DEBUG_SECTION_COUNT][SECTION_NAME_ROOM] = {
    [DEBUG_INFO] = ".debug_info",         [DEBUG_STR] = ".debug_str",
    [DEBUG_LINE] = ".debug_line",         [DEBUG_RANGES] = ".debug_ranges",
    [DEBUG_RNGLISTS] = ".debug_rnglists", [DEBUG_ABBREV] = ".debug_abbrev",
    [DEBUG_ADDR] = ".debug_addr",         [DEBUG_STR_OFFSETS] = ".debug_str_offsets",
    [DEBUG_LINE_STR] = ".debug_line_str", [DEBUG_CU_INDEX] = ".debug_cu_index",
};

/* GCC gives each type unit of a .dwo file a section of the same name, before the main one. */
static const struct object_section *find_section(const struct object *object,
                                                 enum debug_section which, bool split)
{
    char plain[2 * SECTION_NAME_ROOM], compressed[2 * SECTION_NAME_ROOM];
    const char *suffix = split && which != DEBUG_CU_INDEX ? ".dwo" : "";
    (void)snprintf(plain, sizeof plain, "%s%s", debug_section_names[which], suffix);
    (void)snprintf(compressed, sizeof compressed, ".z%s%s", debug_section_names[which] + 1, suffix);
    if (object->format == OBJECT_MACHO) /* its names are cut to 16 bytes */
        (void)snprintf(plain, 17, "__%.14s", debug_section_names[which] + 1);
    for (size_t i = object->sections.count; i--;) {
        const struct object_section *section = &object->sections.items[i];
        if ((strcmp(section->name, plain) == 0 || strcmp(section->name, compressed) == 0) &&
            !(section->flags & SECTION_IN_GROUP))
            return section;
    }
    return NULL;
}

bool object_has_debug_info(const struct object *object)
{
    const struct object_section *section = find_section(object, DEBUG_INFO, false);
    return section && section->file_size;
}

pk_error *debug_sections_read(const pk_env *env, const struct object *object, bool split,
                              struct arena *arena, struct debug_sections *sections)
{
    const struct object_section *found[DEBUG_SECTION_COUNT];
    for (enum debug_section which = 0; which < DEBUG_SECTION_COUNT; which++)
        found[which] = find_section(object, which, split);
    sections->big_endian = object->big_endian;
    return object_read_sections(env, object, found, DEBUG_SECTION_COUNT, arena, sections->of);
}

struct cursor debug_section_at(const struct debug_sections *sections, enum debug_section which,
                               uint64_t offset)
{
    struct cursor in = cursor_over(sections->of[which].data, sections->of[which].size);
    in.big_endian = sections->big_endian;
    cursor_seek(&in, offset);
    return in;
}

uint8_t debug_unit_enter(struct cursor *in)
{
    uint64_t length = cursor_u32(in);
    uint8_t offset_size = length == UINT32_MAX ? 8 : 4;
    if (offset_size == 8)
        length = cursor_u64(in);
    if (cursor_has(in, length, 1))
        in->size = in->pos + length;
    return offset_size;
}

struct package_index {
    struct cursor in;
    uint32_t columns, rows, slots;
};

enum { INDEX_HEADER_SIZE = 16 };

/* The row of a unit, from 1, or 0. */
static uint32_t find_row(struct package_index *index, uint64_t unit_id)
{
    uint64_t mask = index->slots - 1;
    uint64_t step = ((unit_id >> 32) & mask) | 1;
    for (uint64_t tried = 0; tried < index->slots; tried++) {
        uint64_t slot = (unit_id + (tried * step)) & mask;
        cursor_seek(&index->in, INDEX_HEADER_SIZE + (8 * slot));
        uint64_t id = cursor_u64(&index->in);
        cursor_seek(&index->in, INDEX_HEADER_SIZE + (8 * (uint64_t)index->slots) + (4 * slot));
        uint32_t row = cursor_u32(&index->in);
        if (!row || id == unit_id)
            return row;
    }
    return 0;
}

/* Row 0 names the columns. The rows of offsets follow, then those of sizes. */
static uint32_t index_cell(struct package_index *index, uint64_t row, uint32_t column)
{
    uint64_t table = INDEX_HEADER_SIZE + (12 * (uint64_t)index->slots);
    cursor_seek(&index->in, table + (4 * ((row * index->columns) + column)));
    return cursor_u32(&index->in);
}

bool debug_sections_select_unit(struct debug_sections *package, uint64_t unit_id)
{
    static const struct {
        uint32_t column_id;
        enum debug_section section;
    } known[] = {{1, DEBUG_INFO}, {3, DEBUG_ABBREV}, {6, DEBUG_STR_OFFSETS}, {8, DEBUG_RNGLISTS}};

    struct str bytes = package->of[DEBUG_CU_INDEX];
    struct package_index index = {.in = cursor_over(bytes.data, bytes.size)};
    index.in.big_endian = package->big_endian;
    bool is_dwarf_5 = cursor_u16(&index.in) == 5;
    cursor_seek(&index.in, 4);
    index.columns = cursor_u32(&index.in);
    index.rows = cursor_u32(&index.in);
    index.slots = cursor_u32(&index.in);
    uint32_t row = find_row(&index, unit_id);
    for (uint32_t column = 0; row && column < index.columns && !index.in.failed; column++) {
        uint32_t id = index_cell(&index, 0, column);
        uint64_t offset = index_cell(&index, row, column);
        uint64_t size = index_cell(&index, (uint64_t)index.rows + row, column);
        for (size_t i = 0; i < COUNT_OF(known); i++) {
            struct str *section = &package->of[known[i].section];
            if (id != known[i].column_id || (known[i].section == DEBUG_RNGLISTS && !is_dwarf_5))
                continue;
            if (offset + size > section->size)
                return false;
            *section = (struct str){section->data + offset, size};
        }
    }
    return row && !index.in.failed;
}
