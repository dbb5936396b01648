/* Reading a whole ext-binary file. */
#include "formats/sample/ext.h"

#include <inttypes.h>

struct ext_reader {
    struct sample_reading *reading;
    struct ext_file file;
    const struct ext_section *names_from, *contexts_from;
    bool has_rebound; /* some functions were read with other tables than these */
    name_id *ids;
    sample_functions contexts;
    struct binary_tables tables;
};

static void free_reader(struct ext_reader *reader)
{
    ext_close(&reader->file);
    free(reader->ids);
    vec_free(&reader->contexts);
}

/* Makes the tables those that the section uses. */
static pk_error *bind_tables(struct ext_reader *reader, const struct ext_section *section)
{
    struct sample_reading *reading = reader->reading;
    struct ext_section *names_from = ext_table_for(&reader->file, section, EXT_NAMES);
    const struct ext_section *contexts_from = ext_table_for(&reader->file, section, EXT_CONTEXTS);
    if (names_from == reader->names_from && contexts_from == reader->contexts_from)
        return NULL;
    reader->names_from = names_from;
    reader->contexts_from = contexts_from;
    /* A lone input's names are all kept, so they are read straight into their final place. */
    bool in_place =
        names_from && ext_is_streamed(names_from) && reading->is_alone && reading->infile->is_file;
    if (in_place)
        TRY(ext_load(reading->env, &reader->file, names_from,
                     &sample_reading_work(reading, 0)->arena));
    struct name_table names;
    TRY(ext_read_names(reading->env, &reader->file, names_from, &names));
    free(reader->ids);
    TRY(name_table_intern(&names, reading, in_place, &reader->ids));
    reader->tables.ids = reader->ids;
    reader->tables.name_count = names.count;
    reader->has_rebound |= reading->functions.count > 0;
    return ext_read_contexts(reading->env, contexts_from, &reader->tables,
                             &sample_reading_work(reading, 0)->arena, &reader->contexts);
}

static pk_error *read_functions(struct ext_reader *reader, const struct ext_section *section)
{
    struct sample_reading *reading = reader->reading;
    struct ext_offsets offsets;
    TRY(bind_tables(reader, section));
    TRY(ext_read_offsets(&reader->file, section, &offsets));
    return ext_decode_section(reading->env, &reader->file, section, &reader->tables, &offsets, NULL,
                              &reading->workers, &reading->functions);
}

static pk_error *read_other_section(struct ext_reader *reader, const struct ext_section *section)
{
    struct sample_reading *reading = reader->reading;
    if (section->type == EXT_METADATA) {
        TRY(bind_tables(reader, section));
        if (reader->has_rebound)
            return ext_fault_in(
                section, error_new(PK_MALFORMED,
                                   "the metadata and the functions refer to different tables"));
        return ext_read_metadata(reading->env, section, &reader->tables, &reading->functions);
    }
    if (section->type == EXT_SYMBOLS) {
        uint64_t limit =
            reading->options->limit_symbols ? reading->options->max_symbols : UINT64_MAX;
        return ext_read_symbols(section, limit, &sample_reading_work(reading, 0)->arena,
                                &reading->symbols);
    }
    if (ext_type_name(section->type))
        return NULL;
    SCOPED(buffer_free) struct buffer part = {0};
    buffer_printf(&part, "the unknown section of type %" PRIu64 " of %s", section->type,
                  reading->infile->path);
    TRY_ALLOC(!part.failed &&
              sample_texts_add(&reading->unkept, &sample_reading_work(reading, 0)->arena,
                               buffer_text(&part)));
    return NULL;
}

pk_error *sample_read_ext(struct sample_reading *reading)
{
    SCOPED(free_reader) struct ext_reader reader = {.reading = reading};
    const struct ext_file *file = &reader.file;
    TRY(ext_open(reading->infile, &reader.file));
    TRY(ext_load_tables(reading->env, &reader.file, true));
    reading->version = SAMPLE_BINARY_VERSION;
    reading->flags = file->flags;
    reading->has_summary = file->has_summary;
    reading->summary = file->summary;
    reader.tables = ext_tables_of(file, reading->options, &reader.contexts);
    for (size_t i = 0; i < file->count; i++)
        if (file->sections[i].type == EXT_FUNCTIONS && file->sections[i].size)
            TRY(read_functions(&reader, &file->sections[i]));
    if (!reading->functions.count && file->summary.functions)
        return error_new(PK_MALFORMED, "no section holds the functions that the summary counts");
    for (size_t i = 0; i < file->count; i++)
        if (file->sections[i].size)
            TRY(read_other_section(&reader, &file->sections[i]));
    return NULL;
}
