/*
 * ELF, as the System V ABI gives it. A "word" has the file's width, and numbers are sizes in bytes.
 *
 *   header    ident 16, type 2, machine 2, version 4, entry, segments at, sections at: words,
 *             flags 4, then 2 each: own size, segment size and count, section size and count,
 *             the section of section names
 *   section   name 4, type 4, flags, address, offset, size: words, link 4, info 4, alignment,
 *             entry size: words
 *   segment   type 4, [flags 4], offset, address, physical address, file size, size: words,
 *             [flags 4 in 32-bit files], alignment
 *   symbol    name 4, [value, size in 32-bit files], info 1, other 1, section 2, [value, size]
 *
 * Counts that do not fit the header's 16 bits stand in section 0.
 */
#include "object/reader.h"

enum { CLASS_64 = 2, BIG_ENDIAN_DATA = 2, EXECUTABLE = 2, SHARED_OBJECT = 3 };
enum { SYMBOLS = 2, NOTES = 7, NO_BITS = 8, DYNAMIC_SYMBOLS = 11, WIDE_INDICES = 18 };
enum { FLAG_ALLOC = 2, FLAG_EXECUTE = 4, FLAG_GROUP = 0x200, FLAG_COMPRESSED = 0x800 };
enum { LOAD_SEGMENT = 1, NOTE_SEGMENT = 4, SEGMENT_EXECUTES = 1 };
enum { FIRST_RESERVED_INDEX = 0xff00, STANDS_ELSEWHERE = 0xffff };

struct elf_header {
    uint64_t segments, sections; /* offsets */
    uint64_t segment_count, section_count, names_section;
};

struct elf_section {
    uint32_t name, type, link, info;
    uint64_t flags, address, offset, size, alignment;
};

static bool is_elf(struct str start)
{
    return str_starts_with(start, STR("\177ELF"));
}

static bool is_linked_elf(struct str start)
{
    uint8_t type = (uint8_t)start.data[start.data[5] == BIG_ENDIAN_DATA ? 17 : 16];
    return type == EXECUTABLE || type == SHARED_OBJECT;
}

static size_t section_header_size(const struct object *object)
{
    return object->is_64_bit ? 64 : 40;
}

static struct elf_section section_at(const struct object *object, struct cursor in, uint64_t index)
{
    struct elf_section section;
    cursor_seek(&in, index * section_header_size(object));
    section.name = cursor_u32(&in);
    section.type = cursor_u32(&in);
    section.flags = cursor_word(&in, object);
    section.address = cursor_word(&in, object);
    section.offset = cursor_word(&in, object);
    section.size = cursor_word(&in, object);
    section.link = cursor_u32(&in);
    section.info = cursor_u32(&in);
    section.alignment = cursor_word(&in, object);
    return section;
}

static pk_error *read_header(struct object *object, struct arena *scratch,
                             struct elf_header *header)
{
    struct cursor in;
    TRY(object_read_table(object, "header", 0, MIN(object->size, 64), 1, scratch, &in));
    object->is_64_bit = in.data[4] == CLASS_64;
    in.big_endian = object->big_endian = in.data[5] == BIG_ENDIAN_DATA;
    cursor_seek(&in, 18);
    object->is_linked = in.size > 17 && is_linked_elf((struct str){(const char *)in.data, in.size});
    object->architecture = architecture_of_elf(cursor_u16(&in));
    cursor_skip(&in, 4);
    object->entry = cursor_word(&in, object);
    header->segments = cursor_word(&in, object);
    header->sections = cursor_word(&in, object);
    cursor_skip(&in, 8);
    header->segment_count = cursor_u16(&in);
    cursor_skip(&in, 2);
    header->section_count = cursor_u16(&in);
    header->names_section = cursor_u16(&in);
    if (in.failed)
        return object_check_range(object, "header", 0, 64);
    if (!header->sections) {
        header->section_count = 0;
        return NULL;
    }
    if (header->section_count && header->names_section != STANDS_ELSEWHERE &&
        header->segment_count != STANDS_ELSEWHERE)
        return NULL;
    TRY(object_read_table(object, "section headers", header->sections, 1,
                          section_header_size(object), scratch, &in));
    struct elf_section first = section_at(object, in, 0);
    if (!header->section_count)
        header->section_count = first.size;
    if (header->names_section == STANDS_ELSEWHERE)
        header->names_section = first.link;
    if (header->segment_count == STANDS_ELSEWHERE)
        header->segment_count = first.info;
    return NULL;
}

/* A note: name size 4, content size 4, type 4, then the name and the content, each padded. */
static pk_error *find_build_id(struct object *object, uint64_t offset, uint64_t size,
                               uint64_t alignment)
{
    enum { BUILD_ID_NOTE = 3 };
    char notes[4096]; /* linkers put the id among the first notes */
    size = MIN(size, sizeof notes);
    if (object->build_id.size || saturating_add(offset, size) > object->size)
        return NULL;
    TRY(input_file_read(object->file, object->start + offset, notes, size));
    struct cursor in = cursor_over(notes, size);
    in.big_endian = object->big_endian;
    alignment = alignment == 8 ? 8 : 4;
    while (!in.failed) {
        uint32_t name_size = cursor_u32(&in);
        uint32_t content_size = cursor_u32(&in);
        uint32_t type = cursor_u32(&in);
        struct str name = cursor_str(&in, name_size);
        cursor_seek(&in, align_up(in.pos, alignment));
        struct str id = cursor_str(&in, content_size);
        cursor_seek(&in, align_up(in.pos, alignment));
        if (type == BUILD_ID_NOTE && str_equal(name, STR("GNU\0")))
            return object_set_build_id(object, id);
    }
    return NULL;
}

static uint32_t flags_of(const struct elf_section *section, const char *name)
{
    bool is_loaded = section->flags & FLAG_ALLOC;
    bool is_compressed = section->flags & FLAG_COMPRESSED || strncmp(name, ".zdebug", 7) == 0;
    return (is_loaded ? SECTION_LOADED : 0U) |
           (is_loaded && section->flags & FLAG_EXECUTE ? SECTION_CODE : 0U) |
           (is_compressed ? SECTION_COMPRESSED : 0U) |
           (section->flags & FLAG_GROUP ? SECTION_IN_GROUP : 0U);
}

/* The full table wins over the dynamic one. */
static void note_symbol_table(struct object *object, struct cursor headers,
                              const struct elf_section *section)
{
    struct symbol_table *table = &object->symbol_table;
    if (section->type == WIDE_INDICES)
        table->wide_indices = section->offset;
    if ((section->type != SYMBOLS && section->type != DYNAMIC_SYMBOLS) || !object->is_stripped)
        return;
    struct elf_section names = section_at(object, headers, section->link);
    object->is_stripped = section->type != SYMBOLS;
    table->entry_size = object->is_64_bit ? 24 : 16;
    table->offset = section->offset;
    table->count = section->size / table->entry_size;
    table->names_offset = names.offset;
    table->names_size = names.size;
}

static pk_error *read_sections(struct object *object, const struct elf_header *header,
                               struct arena *scratch)
{
    struct cursor headers, names;
    TRY(object_read_table(object, "section headers", header->sections, header->section_count,
                          section_header_size(object), scratch, &headers));
    struct elf_section strings = section_at(object, headers, header->names_section);
    TRY(object_read_table(object, "section names", strings.offset, strings.size, 1, &object->arena,
                          &names));
    TRY_ALLOC(vec_reserve(&object->sections, header->section_count));
    for (uint64_t i = 1; i < header->section_count; i++) {
        struct elf_section section = section_at(object, headers, i);
        const char *name = table_string(&names, section.name);
        if (!name)
            return object_damaged(object, "section names");
        object->sections.items[object->sections.count++] =
            (struct object_section){.name = name,
                                    .address = section.address,
                                    .size = section.size,
                                    .offset = section.offset,
                                    .file_size = section.type == NO_BITS ? 0 : section.size,
                                    .flags = flags_of(&section, name)};
        note_symbol_table(object, headers, &section);
        if (section.type == NOTES)
            TRY(find_build_id(object, section.offset, section.size, section.alignment));
    }
    return NULL;
}

static pk_error *read_segments(struct object *object, const struct elf_header *header,
                               struct arena *scratch)
{
    struct cursor in;
    TRY(object_read_table(object, "program headers", header->segments, header->segment_count,
                          object->is_64_bit ? 56 : 32, scratch, &in));
    while (cursor_left(&in)) {
        struct object_segment segment;
        uint32_t type = cursor_u32(&in);
        uint32_t flags = object->is_64_bit ? cursor_u32(&in) : 0;
        segment.offset = cursor_word(&in, object);
        segment.address = cursor_word(&in, object);
        cursor_word(&in, object);
        uint64_t file_size = cursor_word(&in, object);
        segment.size = cursor_word(&in, object);
        segment.is_code = (object->is_64_bit ? flags : cursor_u32(&in)) & SEGMENT_EXECUTES;
        uint64_t alignment = cursor_word(&in, object);
        if (type == LOAD_SEGMENT)
            TRY_ALLOC(vec_push(&object->segments, segment));
        if (type == NOTE_SEGMENT && !header->section_count)
            TRY(find_build_id(object, segment.offset, file_size, alignment));
    }
    return NULL;
}

static pk_error *read_elf_headers(struct object *object, struct arena *scratch)
{
    struct elf_header header;
    TRY(read_header(object, scratch, &header));
    TRY(read_sections(object, &header, scratch));
    return read_segments(object, &header, scratch);
}

static enum symbol_kind kind_of(uint8_t info)
{
    static const uint8_t kinds[16] = {
        [2] = SYMBOL_FUNCTION, [6] = SYMBOL_THREAD_LOCAL, [10] = SYMBOL_INDIRECT_FUNCTION};
    return kinds[info % 16];
}

static pk_error *read_elf_symbols(struct object *object, struct cursor in,
                                  const struct cursor *names, object_symbols *symbols)
{
    const struct symbol_table *table = &object->symbol_table;
    SCOPED(arena_free) struct arena scratch = {0};
    struct cursor wide_indices;
    TRY(object_read_table(object, "symbols", table->wide_indices,
                          table->wide_indices && !object->is_stripped ? table->count : 0,
                          sizeof(uint32_t), &scratch, &wide_indices));
    while (cursor_left(&in)) {
        struct object_symbol symbol = {.name = table_string(names, cursor_u32(&in))};
        if (!object->is_64_bit) {
            symbol.address = cursor_u32(&in);
            symbol.size = cursor_u32(&in);
        }
        symbol.kind = kind_of(cursor_u8(&in));
        cursor_skip(&in, 1);
        uint16_t index = cursor_u16(&in);
        uint32_t wide_index = cursor_u32(&wide_indices);
        if (object->is_64_bit) {
            symbol.address = cursor_u64(&in);
            symbol.size = cursor_u64(&in);
        }
        if (!index)
            continue;
        if (!symbol.name)
            return object_damaged(object, "symbol names");
        symbol.section = index < FIRST_RESERVED_INDEX ? index : 0;
        if (index == STANDS_ELSEWHERE)
            symbol.section = wide_index;
        if (symbol.section >= object->sections.count)
            symbol.section = 0;
        TRY_ALLOC(vec_push(symbols, symbol));
    }
    return NULL;
}

const struct object_reader elf_reader = {"ELF", is_elf, is_linked_elf, read_elf_headers,
                                         read_elf_symbols};
