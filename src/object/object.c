#include "object/reader.h"

static const struct object_reader *const readers[] = {
    [OBJECT_ELF] = &elf_reader,
    [OBJECT_MACHO] = &macho_reader,
    [OBJECT_COFF] = &coff_reader,
    [OBJECT_WASM] = &wasm_reader,
};

enum object_format object_format_of(struct str start)
{
    for (enum object_format format = OBJECT_ELF; format < COUNT_OF(readers); format++)
        if (readers[format]->recognizes(start))
            return format;
    return OBJECT_NONE;
}

bool object_may_be_linked(struct str start)
{
    enum object_format format = object_format_of(start);
    return format && start.size >= OBJECT_START_SIZE && readers[format]->may_be_linked(start);
}

const char *object_format_name(enum object_format format)
{
    return readers[format]->name;
}

pk_error *object_damaged(const struct object *object, const char *what)
{
    return error_new(PK_MALFORMED, "cannot read the %s %s", object_format_name(object->format),
                     what);
}

pk_error *object_set_build_id(struct object *object, struct str id)
{
    TRY_ALLOC(id.data = arena_copy(&object->arena, id.data, id.size));
    object->build_id = id;
    return NULL;
}

pk_error *object_check_range(const struct object *object, const char *what, uint64_t offset,
                             uint64_t size)
{
    if (saturating_add(offset, size) <= object->size)
        return NULL;
    return error_remedy(error_new(PK_TRUNCATED, "the file is cut short in its %s", what),
                        "copy or build it again");
}

pk_error *object_read_table(const struct object *object, const char *what, uint64_t offset,
                            uint64_t count, size_t item_size, struct arena *arena,
                            struct cursor *table)
{
    uint64_t size = saturating_mul(count, item_size);
    TRY(object_check_range(object, what, offset, size));
    char *bytes = ARENA_ARRAY(arena, char, size + SECTION_PADDING);
    TRY_ALLOC(bytes);
    memset(bytes + size, 0, SECTION_PADDING);
    *table = cursor_over(bytes, size);
    table->big_endian = object->big_endian;
    return input_file_read(object->file, object->start + offset, bytes, size);
}

static pk_error *not_an_object(struct str start)
{
    if (str_starts_with(start, STR("!<arch>\n")) || str_starts_with(start, STR("!<thin>\n")))
        return error_remedy(error_new(PK_UNRECOGNIZED, "it is a static library"),
                            "give the linked program");
    if (is_universal_file(start))
        return error_remedy(error_new(PK_UNRECOGNIZED, "it is a Mach-O universal file"),
                            "give one architecture of it, as lipo -thin writes it");
    if (str_starts_with(start, STR("BC\xc0\xde")) ||
        str_starts_with(start, STR("\xde\xc0\x17\x0b")))
        return error_remedy(error_new(PK_UNRECOGNIZED, "it is LLVM bitcode, not an object file"),
                            "give the linked program");
    return error_remedy(error_new(PK_UNRECOGNIZED, "not an ELF, Mach-O, COFF or Wasm file"),
                        "give the executable or shared library itself");
}

static pk_error *read_headers(struct object *object)
{
    char bytes[OBJECT_START_SIZE];
    struct str start = {bytes, MIN(object->size, sizeof bytes)};
    TRY(input_file_read(object->file, object->start, bytes, start.size));
    object->format = object_format_of(start);
    if (!object->format)
        return not_an_object(start);
    object->build_id = STR("");
    object->is_stripped = true;
    TRY_ALLOC(vec_push(&object->sections, (struct object_section){.name = ""}));
    SCOPED(arena_free) struct arena scratch = {0};
    TRY(readers[object->format]->read_headers(object, &scratch));
    for (size_t i = 0; i < object->sections.count; i++) {
        struct object_section *section = &object->sections.items[i];
        section->role = section_role_of(section->name, object->format);
    }
    return NULL;
}

pk_error *object_read_headers(struct object *object)
{
    return error_in_file(read_headers(object), object->path);
}

pk_error *object_open(struct object *object, const pk_input *input)
{
    *object = (struct object){.file = &object->infile};
    TRY(input_file_open(&object->infile, input));
    object->path = object->infile.path;
    object->size = object->infile.size;
    return object_read_headers(object);
}

void object_close(struct object *object)
{
    object->format = OBJECT_NONE;
    vec_free(&object->segments);
    vec_free(&object->sections);
    arena_free(&object->arena);
    input_file_close(&object->infile);
}

const struct object_section *object_find_section(const struct object *object, const char *name)
{
    for (size_t i = 0; i < object->sections.count; i++)
        if (strcmp(object->sections.items[i].name, name) == 0)
            return &object->sections.items[i];
    return NULL;
}

static pk_error *read_symbols(struct object *object, object_symbols *symbols)
{
    const struct symbol_table *table = &object->symbol_table;
    SCOPED(arena_free) struct arena scratch = {0};
    struct cursor entries, names;
    TRY(object_read_table(object, "symbols", table->offset, table->count, table->entry_size,
                          &scratch, &entries));
    TRY(object_read_table(object, "symbol names", table->names_offset, table->names_size, 1,
                          &object->arena, &names));
    TRY_ALLOC(vec_reserve(symbols, table->count));
    return readers[object->format]->read_symbols(object, entries, &names, symbols);
}

pk_error *object_read_symbols(struct object *object, object_symbols *symbols)
{
    return object->symbol_table.count ? error_in_file(read_symbols(object, symbols), object->path)
                                      : NULL;
}

const struct object_symbol *object_find_symbol(const object_symbols *symbols, const char *name)
{
    for (size_t i = 0; i < symbols->count; i++)
        if (strcmp(symbols->items[i].name, name) == 0)
            return &symbols->items[i];
    return NULL;
}
