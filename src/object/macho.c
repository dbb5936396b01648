/*
 * Mach-O, as Apple's <mach-o/loader.h> gives it. A "word" has the file's width, and numbers are
 * sizes in bytes. Load commands follow the header, and a segment's sections follow its command.
 *
 *   header    magic, CPU type, subtype, file type, command count, commands' size, flags: 4 each,
 *             [reserved 4 in 64-bit files]
 *   command   type 4, size 4, then by type:
 *   segment   name 16, address, size, offset, file size: words, most and first permissions,
 *             section count, flags: 4 each
 *   section   name 16, segment name 16, address, size: words, offset 4, alignment 4,
 *             relocations 8, flags 4, reserved 8 or 12
 *   symbol    name 4, type 1, section 1, description 2, value: word
 */
#include "object/reader.h"

#define MAGIC_32 UINT32_C(0xfeedface)
#define MAGIC_64 UINT32_C(0xfeedfacf)
#define HAS_INSTRUCTIONS UINT32_C(0x80000400)

enum { RELOCATABLE = 1, NAME_SIZE = 16, MAY_EXECUTE = 4, IS_DEBUG_INFO = 0x02000000 };
enum { SEGMENT_32 = 1, SYMBOL_TABLE = 2, SEGMENT_64 = 0x19, UUID = 0x1b };

static bool is_magic(uint32_t magic)
{
    return magic == MAGIC_32 || magic == MAGIC_64;
}

static bool is_macho(struct str start)
{
    return start.size >= 4 &&
           (is_magic(load_u32(start.data)) || is_magic(__builtin_bswap32(load_u32(start.data))));
}

static bool is_linked_macho(struct str start)
{
    return start.data[is_magic(load_u32(start.data)) ? 12 : 15] != RELOCATABLE;
}

static bool is_zero_filled(uint32_t flags)
{
    enum { ZERO_FILL = 1, LARGE_ZERO_FILL = 0xc, THREAD_ZERO_FILL = 0x12 };
    uint8_t type = (uint8_t)flags;
    return type == ZERO_FILL || type == LARGE_ZERO_FILL || type == THREAD_ZERO_FILL;
}

static pk_error *read_section(struct object *object, struct cursor *in)
{
    struct str name = cursor_str(in, NAME_SIZE);
    struct object_section section = {.name = arena_string(&object->arena, name.data, name.size)};
    cursor_skip(in, NAME_SIZE);
    section.address = cursor_word(in, object);
    section.size = cursor_word(in, object);
    section.offset = cursor_u32(in);
    cursor_skip(in, 12);
    uint32_t flags = cursor_u32(in);
    cursor_skip(in, object->is_64_bit ? 12 : 8);
    /* A dSYM file keeps the program's section headers, with offset 0. */
    section.file_size = section.offset && !is_zero_filled(flags) ? section.size : 0;
    section.flags = (flags & IS_DEBUG_INFO ? 0U : SECTION_LOADED) |
                    (flags & HAS_INSTRUCTIONS ? SECTION_CODE : 0U);
    TRY_ALLOC(section.name && vec_push(&object->sections, section));
    return NULL;
}

static pk_error *read_segment(struct object *object, struct cursor *in)
{
    struct object_segment segment;
    cursor_skip(in, NAME_SIZE);
    segment.address = cursor_word(in, object);
    segment.size = cursor_word(in, object);
    segment.offset = cursor_word(in, object);
    cursor_word(in, object);
    cursor_skip(in, 4);
    uint32_t permissions = cursor_u32(in);
    uint32_t section_count = cursor_u32(in);
    cursor_skip(in, 4);
    segment.is_code = permissions & MAY_EXECUTE;
    if (permissions && object->is_linked)
        TRY_ALLOC(vec_push(&object->segments, segment));
    for (uint32_t i = 0; i < section_count && !in->failed; i++)
        TRY(read_section(object, in));
    return NULL;
}

static pk_error *read_command(struct object *object, uint32_t type, struct cursor *in)
{
    if (type == SEGMENT_32 || type == SEGMENT_64)
        return read_segment(object, in);
    if (type == UUID)
        return object_set_build_id(object, cursor_str(in, 16));
    if (type == SYMBOL_TABLE) {
        struct symbol_table *table = &object->symbol_table;
        table->entry_size = object->is_64_bit ? 16 : 12;
        table->offset = cursor_u32(in);
        table->count = cursor_u32(in);
        table->names_offset = cursor_u32(in);
        table->names_size = cursor_u32(in);
        object->is_stripped = !table->count;
    }
    return NULL;
}

static pk_error *read_macho_headers(struct object *object, struct arena *scratch)
{
    enum { HEADER_SIZE = 28 };
    struct cursor in;
    TRY(object_read_table(object, "header", 0, HEADER_SIZE, 1, scratch, &in));
    in.big_endian = object->big_endian = !is_magic(load_u32(in.data));
    object->is_64_bit = cursor_u32(&in) == MAGIC_64;
    object->architecture = architecture_of_macho(cursor_u32(&in));
    cursor_skip(&in, 4);
    object->is_linked = cursor_u32(&in) != RELOCATABLE;
    uint32_t count = cursor_u32(&in);
    uint32_t size = cursor_u32(&in);
    TRY(object_read_table(object, "load commands", align_up(HEADER_SIZE, object->is_64_bit ? 8 : 4),
                          size, 1, scratch, &in));
    for (uint32_t i = 0; i < count; i++) {
        uint32_t type = cursor_u32(&in);
        struct cursor command = cursor_part(&in, (uint64_t)cursor_u32(&in) - 8);
        TRY(read_command(object, type, &command));
        if (in.failed || command.failed)
            return object_damaged(object, "load commands");
    }
    return NULL;
}

static pk_error *read_macho_symbols(struct object *object, struct cursor in,
                                    const struct cursor *names, object_symbols *symbols)
{
    enum { DEBUG_OR_TYPE_BITS = 0xee, IN_A_SECTION = 0x0e };
    while (cursor_left(&in)) {
        struct object_symbol symbol = {.name = table_string(names, cursor_u32(&in))};
        uint8_t type = cursor_u8(&in);
        symbol.section = cursor_u8(&in);
        cursor_skip(&in, 2);
        symbol.address = cursor_word(&in, object);
        if ((type & DEBUG_OR_TYPE_BITS) != IN_A_SECTION)
            continue;
        if (!symbol.name || symbol.section >= object->sections.count)
            return object_damaged(object, "symbols");
        const struct object_section *section = &object->sections.items[symbol.section];
        /* The header's own symbol names the first section, but lies before it. */
        if (section_is_code(section) && symbol.address >= section->address)
            symbol.kind = SYMBOL_FUNCTION;
        symbol.name += *symbol.name == '_';
        TRY_ALLOC(vec_push(symbols, symbol));
    }
    return NULL;
}

const struct object_reader macho_reader = {"Mach-O", is_macho, is_linked_macho, read_macho_headers,
                                           read_macho_symbols};
