#include "formats/object/debug_sections.h"

#include "base/cursor.h"
#include "base/parallel.h"

#include <stdio.h>

enum { NAME_ROOM = 24, PARALLEL_FROM_SIZE = 1 << 20 };

static const char section_names[DEBUG_SECTION_COUNT][NAME_ROOM] = {
    [DEBUG_INFO] = ".debug_info",           [DEBUG_STR] = ".debug_str",
    [DEBUG_LINE] = ".debug_line",           [DEBUG_RANGES] = ".debug_ranges",
    [DEBUG_RNGLISTS] = ".debug_rnglists",   [DEBUG_ABBREV] = ".debug_abbrev",
    [DEBUG_ADDR] = ".debug_addr",           [DEBUG_STR_OFFSETS] = ".debug_str_offsets",
    [DEBUG_LINE_STR] = ".debug_line_str",   [DEBUG_CU_INDEX] = ".debug_cu_index",
    [DEBUG_ALT_LINK] = ".gnu_debugaltlink",
};

/* GCC gives each type unit of a .dwo file a section of the same name, before the main one. */
static const struct object_section *find_section(const struct object *object,
                                                 enum debug_section which, bool split)
{
    char plain[2 * NAME_ROOM], packed[2 * NAME_ROOM];
    const char *suffix = split && which != DEBUG_CU_INDEX ? ".dwo" : "";
    (void)snprintf(plain, sizeof plain, "%s%s", section_names[which], suffix);
    (void)snprintf(packed, sizeof packed, ".z%s%s", section_names[which] + 1, suffix);
    for (size_t i = object->sections.count; i--;) {
        const struct object_section *section = &object->sections.items[i];
        if ((strcmp(section->name, plain) == 0 || strcmp(section->name, packed) == 0) &&
            !(section->header.sh_flags & SHF_GROUP))
            return section;
    }
    return NULL;
}

bool object_has_debug_info(const struct object *object)
{
    const struct object_section *section = find_section(object, DEBUG_INFO, false);
    return section && section->header.sh_type != SHT_NOBITS && section->header.sh_size;
}

struct section_reading {
    const struct object *object;
    bool split;
    struct debug_sections *sections;
    struct arena arenas[DEBUG_SECTION_COUNT];
};

static pk_error *read_one_section(void *context, size_t which, unsigned worker)
{
    struct section_reading *job = context;
    return object_read_section(job->object,
                               find_section(job->object, (enum debug_section)which, job->split),
                               &job->arenas[which], &job->sections->of[which]);
}

pk_error *debug_sections_read(const pk_env *env, const struct object *object, bool split,
                              struct arena *arena, struct debug_sections *sections)
{
    struct section_reading job = {.object = object, .split = split, .sections = sections};
    sections->big_endian = object->big_endian;
    pk_error *error = parallel_for(threads_if(object->source.size >= PARALLEL_FROM_SIZE, env),
                                   DEBUG_SECTION_COUNT, read_one_section, &job);
    for (size_t i = 0; i < DEBUG_SECTION_COUNT; i++)
        arena_adopt(arena, &job.arenas[i]);
    return error;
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

/* An ELF file whose sections are placeholders. Section 0 is null and section 1 has the names. */
enum { FIRST_DEBUG_SECTION = 2 };
struct elf_image {
    Elf64_Ehdr header;
    Elf64_Shdr sections[FIRST_DEBUG_SECTION + DEBUG_SECTION_COUNT];
    char names[sizeof section_names];
};

static bool to_file_order(void *items, size_t size, Elf_Type type, unsigned encoding)
{
    Elf_Data data = {.d_buf = items, .d_size = size, .d_type = type, .d_version = EV_CURRENT};
    return elf64_xlatetof(&data, &data, encoding) != NULL;
}

static bool fill_image(struct elf_image *image, const struct debug_sections *sections)
{
    unsigned char encoding = sections->big_endian ? ELFDATA2MSB : ELFDATA2LSB;
    image->header = (Elf64_Ehdr){
        .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, encoding, EV_CURRENT},
        .e_type = ET_EXEC,
        .e_version = EV_CURRENT,
        .e_ehsize = sizeof image->header,
        .e_shoff = offsetof(struct elf_image, sections),
        .e_shentsize = sizeof(Elf64_Shdr),
        .e_shnum = COUNT_OF(image->sections),
        .e_shstrndx = 1,
    };
    memcpy(image->names, section_names, sizeof section_names);
    Elf64_Shdr section = {.sh_type = SHT_STRTAB,
                          .sh_name = NAME_ROOM - 1,
                          .sh_offset = offsetof(struct elf_image, names),
                          .sh_size = sizeof image->names};
    image->sections[0].sh_name = section.sh_name;
    image->sections[1] = section;
    section.sh_type = SHT_PROGBITS;
    for (uint32_t i = 0; i < DEBUG_SECTION_COUNT; i++) {
        section.sh_name = i == DEBUG_CU_INDEX ? NAME_ROOM - 1 : i * NAME_ROOM;
        image->sections[FIRST_DEBUG_SECTION + i] = section;
    }
    return to_file_order(&image->header, sizeof image->header, ELF_T_EHDR, encoding) &&
           to_file_order(image->sections, sizeof image->sections, ELF_T_SHDR, encoding);
}

pk_error *dwarf_handle_open(struct dwarf_handle *handle, const struct debug_sections *sections)
{
    TRY_ALLOC(handle->image = NEW_ZEROED(struct elf_image, 1));
    TRY_ALLOC(fill_image(handle->image, sections));
    TRY_ALLOC(handle->elf = elf_memory((char *)handle->image, sizeof *handle->image));
    for (size_t i = 0; i < DEBUG_SECTION_COUNT; i++) {
        Elf_Data *data = elf_getdata(elf_getscn(handle->elf, FIRST_DEBUG_SECTION + i), NULL);
        TRY_ALLOC(data);
        data->d_buf = (void *)sections->of[i].data;
        data->d_size = sections->of[i].size;
    }
    handle->dwarf = dwarf_begin_elf(handle->elf, DWARF_C_READ, NULL);
    return handle->dwarf ? NULL : dwarf_failure();
}

void dwarf_handle_close(struct dwarf_handle *handle)
{
    dwarf_end(handle->dwarf);
    elf_end(handle->elf);
    free(handle->image);
    *handle = (struct dwarf_handle){0};
}

pk_error *dwarf_failure(void)
{
    return error_remedy(error_new(PK_MALFORMED, "cannot read the DWARF: %s", dwarf_errmsg(-1)),
                        "check that the file is whole, or build it again");
}
