/*
 * COFF objects and PE programs, as Microsoft's "PE Format" gives them. All is little-endian, and
 * numbers are sizes in bytes.
 *
 *   PE        "MZ", and at byte 60 the offset of "PE\0\0"; then the header and the optional header
 *   header    machine 2, section count 2, time 4, symbols at 4, symbol count 4,
 *             optional header's size 2, flags 2
 *   bigobj    0 2, 0xffff 2, version 2, machine 2, time 4, class id 16, unused 16,
 *             section count 4, symbols at 4, symbol count 4
 *   section   name 8, size 4, address 4, file size 4, offset 4, unused 12, flags 4
 *   symbol    name 8, value 4, section 2 (bigobj: 4), type 2, class 1, count of auxiliary entries 1
 *
 * Names of over 8 bytes are in the string table, which follows the symbols and starts with its
 * size.
 */
#include "object/reader.h"

enum { HEADER_SIZE = 20, BIGOBJ_HEADER_SIZE = 56, SECTION_SIZE = 40, NAME_SIZE = 8 };
enum { SYMBOL_SIZE = 18, BIGOBJ_SYMBOL_SIZE = 20 };
enum { IS_COMDAT = 0x1000, IS_DISCARDED = 0x02000800, EXECUTES = 0x20000000 };

struct coff_header {
    uint64_t sections, section_count;
    uint64_t image_base;
    uint32_t debug_address, debug_size; /* of the debug directory */
};

static bool is_pe(struct str start)
{
    return str_starts_with(start, STR("MZ"));
}

static bool is_bigobj(struct str start)
{
    struct str class_id = STR("\xc7\xa1\xba\xd1\xee\xba\xa9\x4b\xaf\x20\xfa\xf6\x6a\xa4\xdc\xb8");
    return start.size >= BIGOBJ_HEADER_SIZE && str_starts_with(start, STR("\0\0\xff\xff")) &&
           str_starts_with(str_from(start, 12), class_id);
}

/* A plain object has no magic: it starts with a known machine, and has no optional header. */
static bool is_coff(struct str start)
{
    return start.size >= HEADER_SIZE &&
           (is_pe(start) || is_bigobj(start) ||
            (architecture_of_coff(load_u16(start.data)) && !load_u16(start.data + 16)));
}

static void read_optional_header(struct object *object, struct cursor in,
                                 struct coff_header *header)
{
    enum { PE_64 = 0x20b, DEBUG_DIRECTORY = 6 };
    object->is_64_bit = cursor_u16(&in) == PE_64;
    cursor_seek(&in, object->is_64_bit ? 24 : 28);
    header->image_base = cursor_word(&in, object);
    cursor_seek(&in, object->is_64_bit ? 108 : 92);
    if (cursor_u32(&in) <= DEBUG_DIRECTORY)
        return;
    cursor_take(&in, DEBUG_DIRECTORY, 8);
    header->debug_address = cursor_u32(&in);
    header->debug_size = cursor_u32(&in);
}

static pk_error *read_header(struct object *object, struct arena *scratch,
                             struct coff_header *header)
{
    struct cursor in;
    TRY(object_read_table(object, "header", 0, MIN(object->size, 64), 1, scratch, &in));
    struct str start = {(const char *)in.data, in.size};
    bool is_big = is_bigobj(start);
    uint64_t at = 0;
    object->is_linked = is_pe(start);
    if (object->is_linked) {
        cursor_seek(&in, 60);
        at = cursor_u32(&in);
        if (at < object->size)
            TRY(object_read_table(object, "header", at, 4 + HEADER_SIZE, 1, scratch, &in));
        if (!str_equal(cursor_str(&in, 4), STR("PE\0\0")))
            return error_new(PK_UNRECOGNIZED, "it starts as a DOS program, but has no COFF header");
    }
    cursor_skip(&in, is_big ? 6 : 0);
    object->architecture = architecture_of_coff(cursor_u16(&in));
    object->is_64_bit = object->architecture == ARCH_X86_64 || object->architecture == ARCH_AARCH64;
    cursor_skip(&in, is_big ? 36 : 0);
    header->section_count = is_big ? cursor_u32(&in) : cursor_u16(&in);
    cursor_skip(&in, is_big ? 0 : 4);
    object->symbol_table.offset = cursor_u32(&in);
    object->symbol_table.count = cursor_u32(&in);
    object->symbol_table.entry_size = is_big ? BIGOBJ_SYMBOL_SIZE : SYMBOL_SIZE;
    uint16_t optional_size = is_big ? 0 : cursor_u16(&in);
    at += in.pos + (is_big ? 0 : 2);
    header->sections = at + optional_size;
    if (object->is_linked) {
        TRY(object_read_table(object, "header", at, optional_size, 1, scratch, &in));
        read_optional_header(object, in, header);
    }
    return NULL;
}

static pk_error *find_string_table(struct object *object, struct arena *scratch)
{
    struct symbol_table *table = &object->symbol_table;
    if (!table->offset)
        table->count = 0;
    object->is_stripped = !table->count;
    table->names_offset = table->offset + (table->count * table->entry_size);
    if (!table->offset || table->names_offset == object->size)
        return NULL;
    struct cursor in;
    TRY(object_read_table(object, "symbols", table->names_offset, 4, 1, scratch, &in));
    table->names_size = cursor_u32(&in);
    return NULL;
}

/* "/123" is an offset into the string table, and "//AAAAB7" is one in base 64. */
static bool is_long_name(struct str name, uint64_t *offset)
{
    struct str digits = STR("ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/");
    if (!str_skip(&name, STR("/")))
        return false;
    if (!str_skip(&name, STR("/")))
        return str_to_u64(name, offset);
    *offset = 0;
    for (size_t i = 0; i < name.size; i++)
        *offset = (*offset * digits.size) + str_find(digits, name.data[i]);
    return true;
}

/* The string table can be most of a program, so `strings` is read for the first long name. */
static pk_error *read_section_name(struct object *object, struct str field, struct cursor *strings,
                                   const char **name)
{
    const struct symbol_table *table = &object->symbol_table;
    uint64_t offset;
    field.size = str_find(field, '\0');
    if (!is_long_name(field, &offset) || !table->names_size) {
        TRY_ALLOC(*name = arena_string(&object->arena, field.data, field.size));
        return NULL;
    }
    if (!strings->data)
        TRY(object_read_table(object, "section names", table->names_offset, table->names_size, 1,
                              &object->arena, strings));
    *name = table_string(strings, offset);
    return *name ? NULL : object_damaged(object, "section names");
}

static pk_error *read_sections(struct object *object, const struct coff_header *header,
                               struct arena *scratch)
{
    struct cursor in, strings = {0};
    TRY(object_read_table(object, "section headers", header->sections, header->section_count,
                          SECTION_SIZE, scratch, &in));
    while (cursor_left(&in)) {
        struct object_section section = {0};
        TRY(read_section_name(object, cursor_str(&in, NAME_SIZE), &strings, &section.name));
        section.size = cursor_u32(&in);
        section.address = header->image_base + cursor_u32(&in);
        section.file_size = cursor_u32(&in);
        section.offset = cursor_u32(&in);
        cursor_skip(&in, 12);
        uint32_t flags = cursor_u32(&in);
        /* An object gives only the file size. In a program, that is rounded up. */
        if (!object->is_linked)
            section.size = section.file_size;
        section.file_size = section.offset ? MIN(section.file_size, section.size) : 0;
        section.flags = (flags & IS_DISCARDED ? 0U : SECTION_LOADED) |
                        (flags & EXECUTES ? SECTION_CODE : 0U) |
                        (flags & IS_COMDAT ? SECTION_IN_GROUP : 0U);
        TRY_ALLOC(vec_push(&object->sections, section));
    }
    return NULL;
}

/* Entry: unused 12, type 4, size 4, address 4, offset 4. A CodeView record: "RSDS", GUID 16... */
static pk_error *read_debug_directory(struct object *object, uint64_t offset, uint32_t size,
                                      struct arena *scratch)
{
    enum { ENTRY_SIZE = 28, CODEVIEW = 2, GUID_SIZE = 16 };
    struct cursor in, record;
    TRY(object_read_table(object, "debug directory", offset, size / ENTRY_SIZE, ENTRY_SIZE, scratch,
                          &in));
    for (const uint8_t *entry; (entry = cursor_take(&in, 1, ENTRY_SIZE));) {
        uint64_t record_offset = load_u32(entry + 24);
        if (load_u32(entry + 12) != CODEVIEW || record_offset + 4 + GUID_SIZE > object->size)
            continue;
        TRY(object_read_table(object, "debug directory", record_offset, 4 + GUID_SIZE, 1, scratch,
                              &record));
        if (str_equal(cursor_str(&record, 4), STR("RSDS")))
            return object_set_build_id(object, cursor_str(&record, GUID_SIZE));
    }
    return NULL;
}

static pk_error *read_coff_headers(struct object *object, struct arena *scratch)
{
    struct coff_header header = {0};
    TRY(read_header(object, scratch, &header));
    TRY(find_string_table(object, scratch));
    TRY(read_sections(object, &header, scratch));
    for (size_t i = 0; header.debug_size && i < object->sections.count; i++) {
        const struct object_section *section = &object->sections.items[i];
        uint64_t within = header.image_base + header.debug_address - section->address;
        if (within < section->file_size)
            return read_debug_directory(object, section->offset + within, header.debug_size,
                                        scratch);
    }
    return NULL;
}

static pk_error *read_coff_symbols(struct object *object, struct cursor in,
                                   const struct cursor *names, object_symbols *symbols)
{
    enum { FUNCTION_TYPE = 0x20 };
    uint32_t entry_size = object->symbol_table.entry_size;
    while (cursor_left(&in) && !in.failed) {
        struct str name = cursor_str(&in, NAME_SIZE);
        struct object_symbol symbol = {.address = cursor_u32(&in)};
        symbol.section = entry_size == SYMBOL_SIZE ? cursor_u16(&in) : cursor_u32(&in);
        symbol.kind = cursor_u16(&in) == FUNCTION_TYPE ? SYMBOL_FUNCTION : SYMBOL_OTHER;
        cursor_skip(&in, 1);
        cursor_take(&in, cursor_u8(&in), entry_size);
        /* Undefined symbols have section 0; absolute and debug symbols have a negative one. */
        if (!symbol.section || symbol.section >= object->sections.count)
            continue;
        if (load_u32(name.data))
            TRY_ALLOC(symbol.name = arena_string(&object->arena, name.data, name.size));
        else if (!(symbol.name = table_string(names, load_u32(name.data + 4))))
            return object_damaged(object, "symbol names");
        symbol.name += object->architecture == ARCH_X86 && *symbol.name == '_';
        symbol.address += object->sections.items[symbol.section].address;
        TRY_ALLOC(vec_push(symbols, symbol));
    }
    return NULL;
}

const struct object_reader coff_reader = {"COFF", is_coff, is_pe, read_coff_headers,
                                          read_coff_symbols};
