#include "dwarf/file_table.h"

#include "dwarf/line_table.h"

#include <dwarf.h>

struct list_reader {
    struct cursor in;
    const struct debug_sections *sections;
    uint8_t offset_size;
};

static struct str take_string_from(struct list_reader *reader, enum debug_section section)
{
    struct cursor in =
        debug_section_at(reader->sections, section, cursor_sized(&reader->in, reader->offset_size));
    return cursor_c_string(&in);
}

/* Reads a value into the field that suits its form. Every form takes at least a byte. */
static struct source_file take_value(struct list_reader *reader, uint64_t form)
{
    struct cursor *in = &reader->in;
    struct source_file value = {STR(""), 0};
    if (form == DW_FORM_string)
        value.name = cursor_c_string(in);
    else if (form == DW_FORM_line_strp || form == DW_FORM_strp)
        value.name = take_string_from(reader, form == DW_FORM_strp ? DEBUG_STR : DEBUG_LINE_STR);
    else if (form == DW_FORM_udata)
        value.directory = cursor_uleb(in);
    else if (form == DW_FORM_data1 || form == DW_FORM_data2)
        value.directory = form == DW_FORM_data1 ? cursor_u8(in) : cursor_u16(in);
    else if (form == DW_FORM_data4 || form == DW_FORM_data8 || form == DW_FORM_data16)
        cursor_take(in, form == DW_FORM_data4 ? 4 : form == DW_FORM_data8 ? 8 : 16, 1);
    else if (form == DW_FORM_block)
        cursor_take(in, cursor_uleb(in), 1);
    else
        in->failed = true;
    return value;
}

/* From DWARF 5 on, a list starts by describing the fields of its entries. */
static pk_error *read_described(struct list_reader *reader, source_files *list)
{
    struct cursor *in = &reader->in;
    struct {
        uint64_t content, form;
    } fields[UINT8_MAX];
    size_t field_count = cursor_u8(in);
    for (size_t i = 0; i < field_count; i++) {
        fields[i].content = cursor_uleb(in);
        fields[i].form = cursor_uleb(in);
    }
    for (uint64_t count = cursor_uleb(in); count && field_count && !in->failed; count--) {
        struct source_file entry = {STR(""), 0};
        for (size_t i = 0; i < field_count; i++) {
            struct source_file value = take_value(reader, fields[i].form);
            if (fields[i].content == DW_LNCT_path)
                entry.name = value.name;
            else if (fields[i].content == DW_LNCT_directory_index)
                entry.directory = value.directory;
        }
        TRY_ALLOC(vec_push(list, entry));
    }
    return NULL;
}

/* Before that, entries count from 1 and an empty name ends them. */
static pk_error *read_plain(struct cursor *in, bool has_numbers, source_files *list)
{
    struct source_file entry = {STR(""), 0};
    for (;;) {
        TRY_ALLOC(vec_push(list, entry));
        if (!(entry.name = cursor_c_string(in)).size)
            return NULL;
        if (has_numbers) {
            entry.directory = cursor_uleb(in);
            cursor_uleb(in); /* time */
            cursor_uleb(in); /* size */
        }
    }
}

pk_error *file_table_read(struct file_table *table, const struct debug_info *info, size_t unit)
{
    table->directories.count = table->files.count = 0;
    struct line_header header;
    if (!line_header_read(&header, debug_section_at(&info->sections, DEBUG_LINE,
                                                    info->units.items[unit].line_table)))
        return NULL;
    struct list_reader reader = {header.files, &info->sections, header.offset_size};
    if (header.version >= 5) {
        TRY(read_described(&reader, &table->directories));
        return read_described(&reader, &table->files);
    }
    TRY(read_plain(&reader.in, false, &table->directories));
    return read_plain(&reader.in, true, &table->files);
}

void file_table_free(struct file_table *table)
{
    vec_free(&table->directories);
    vec_free(&table->files);
}

void file_table_put_path(const struct file_table *table, uint64_t file, struct buffer *to)
{
    if (file >= table->files.count)
        return;
    struct source_file entry = table->files.items[file];
    /* Directory 0 is where the compiler ran. */
    if (entry.directory && entry.directory < table->directories.count &&
        !str_starts_with(entry.name, STR("/"))) {
        struct str directory = table->directories.items[entry.directory].name;
        buffer_str(to, directory);
        buffer_repeat(to, '/', directory.size && !str_ends_with(directory, STR("/")));
    }
    buffer_str(to, entry.name);
}
