#include "object/object.h"

#include <elfutils/libdwelf.h>

static pk_error *damaged(const char *part)
{
    return error_new(PK_MALFORMED, "cannot read the ELF %s: %s", part, elf_errmsg(-1));
}

static pk_error *read_segments(struct object *object)
{
    size_t count;
    if (elf_getphdrnum(object->elf, &count))
        return damaged("program headers");
    for (size_t i = 0; i < count; i++) {
        GElf_Phdr header;
        if (!gelf_getphdr(object->elf, (int)i, &header))
            return damaged("program headers");
        if (header.p_type == PT_LOAD)
            TRY_ALLOC(vec_push(&object->segments, header));
    }
    return NULL;
}

static pk_error *read_section_headers(struct object *object, const GElf_Ehdr *header)
{
    size_t count, names;
    if (elf_getshdrnum(object->elf, &count) || (header->e_shoff && !count))
        return error_new(PK_TRUNCATED, "the file is cut short before its section headers");
    if (elf_getshdrstrndx(object->elf, &names))
        return damaged("section names");
    for (size_t i = 0; i < count; i++) {
        struct object_section section;
        if (!gelf_getshdr(elf_getscn(object->elf, i), &section.header))
            return damaged("section headers");
        section.name = elf_strptr(object->elf, names, section.header.sh_name);
        if (!section.name)
            return damaged("section names");
        TRY_ALLOC(vec_push(&object->sections, section));
    }
    return NULL;
}

static pk_error *read_headers(struct object *object)
{
    const struct input_file *infile = &object->infile;
    if (str_starts_with(input_file_head(infile), STR("MZ")))
        return error_remedy(error_new(PK_UNSUPPORTED, "Windows PE files are not supported"),
                            "give an ELF binary");
    if (!str_starts_with(input_file_head(infile), STR(ELFMAG)))
        return error_remedy(error_new(PK_UNRECOGNIZED, "not an ELF file"),
                            "give the executable or shared library itself");
    elf_version(EV_CURRENT);
    object->elf = infile->is_file ? elf_begin(infile->fd, ELF_C_READ, NULL)
                                  : elf_memory((char *)input_file_head(infile).data, infile->size);
    GElf_Ehdr header;
    if (!object->elf || !gelf_getehdr(object->elf, &header))
        return damaged("header");
    object->type = header.e_type;
    object->machine = header.e_machine;
    object->entry = header.e_entry;
    object->is_64_bit = header.e_ident[EI_CLASS] == ELFCLASS64;
    object->big_endian = header.e_ident[EI_DATA] == ELFDATA2MSB;
    TRY(read_section_headers(object, &header));
    TRY(read_segments(object));

    const void *id;
    ssize_t id_size = dwelf_elf_gnu_build_id(object->elf, &id);
    object->build_id = id_size > 0 ? (struct str){id, (size_t)id_size} : STR("");
    return NULL;
}

pk_error *object_open(struct object *object, const pk_input *input)
{
    *object = (struct object){0};
    TRY(input_file_open(&object->infile, input));
    return error_in_file(read_headers(object), object->infile.path);
}

void object_close(struct object *object)
{
    elf_end(object->elf);
    object->elf = NULL;
    vec_free(&object->segments);
    vec_free(&object->sections);
    input_file_close(&object->infile);
}

const struct object_section *object_find_section(const struct object *object, const char *name)
{
    for (size_t i = 0; i < object->sections.count; i++)
        if (strcmp(object->sections.items[i].name, name) == 0)
            return &object->sections.items[i];
    return NULL;
}

/* The index of the first section of this type, or 0. */
static size_t find_section_of_type(const struct object *object, uint32_t type)
{
    for (size_t i = 1; i < object->sections.count; i++)
        if (object->sections.items[i].header.sh_type == type)
            return i;
    return 0;
}

static pk_error *read_symbol_table(struct object *object, size_t table, object_symbols *symbols)
{
    Elf_Data *data = elf_getdata(elf_getscn(object->elf, table), NULL);
    if (!data)
        return damaged("symbols");
    size_t names = object->sections.items[table].header.sh_link;
    size_t wide = find_section_of_type(object, SHT_SYMTAB_SHNDX);
    Elf_Data *wide_data = wide ? elf_getdata(elf_getscn(object->elf, wide), NULL) : NULL;
    GElf_Sym entry;
    Elf32_Word wide_index = 0;
    for (int i = 1; gelf_getsymshndx(data, wide_data, i, &entry, &wide_index); i++) {
        if (entry.st_shndx == SHN_UNDEF)
            continue;
        uint32_t section = entry.st_shndx < SHN_LORESERVE ? entry.st_shndx : 0;
        if (entry.st_shndx == SHN_XINDEX)
            section = wide_index;
        struct object_symbol symbol = {
            .name = elf_strptr(object->elf, names, entry.st_name),
            .address = entry.st_value,
            .size = entry.st_size,
            .section = section < object->sections.count ? section : 0,
            .type = GELF_ST_TYPE(entry.st_info),
        };
        if (!symbol.name)
            return damaged("symbol names");
        TRY_ALLOC(vec_push(symbols, symbol));
    }
    return NULL;
}

pk_error *object_read_symbols(struct object *object, object_symbols *symbols)
{
    size_t table = find_section_of_type(object, SHT_SYMTAB);
    if (!table)
        table = find_section_of_type(object, SHT_DYNSYM);
    return table ? error_in_file(read_symbol_table(object, table, symbols), object->infile.path)
                 : NULL;
}
