#include "base/md5.h"
#include "formats/sample/gcc.h"
#include "formats/sample/write.h"

enum { WORD = sizeof(uint32_t), WORKING_SETS = 128, NAMES_PER_TASK = 2048 };

struct gcc_writer {
    const struct sample_writing *writing;
    struct written_names names;
    bool has_files;
    struct names files; /* in the order of the file's table */
};

static void encode_string(const struct gcc_writer *writer, struct str name, struct buffer *to)
{
    bool padded = gcc_strings_are_padded(writer->writing->options.gcov_version);
    size_t size = padded ? align_up(name.size + 1, WORD) : name.size + 1;
    buffer_u32(to, (uint32_t)(padded ? size / WORD : size));
    buffer_str(to, name);
    buffer_repeat(to, '\0', size - name.size);
}

static struct sample_origin origin_of(const struct gcc_writer *writer, name_id name)
{
    const pk_sample_profile *profile = writer->writing->profile;
    return sample_origin_of(&profile->origins, profile->names[name], profile->keys[name]);
}

static pk_error *encode_files(struct gcc_writer *writer, struct buffer *to)
{
    for (size_t i = 0; i < writer->names.ids.count; i++) {
        struct str file = origin_of(writer, writer->names.ids.items[i]).file;
        name_id index;
        if (file.size)
            TRY(names_intern(&writer->files, file, md5_key(file), NULL, &index));
    }
    buffer_u32(to, (uint32_t)names_count(&writer->files));
    for (name_id i = 0; i < names_count(&writer->files); i++)
        encode_string(writer, names_text(&writer->files, i), to);
    return NULL;
}

static void encode_name(const struct gcc_writer *writer, struct str name, struct str file,
                        struct buffer *to)
{
    encode_string(writer, name, to);
    if (writer->has_files)
        buffer_u32(to, file.size ? names_find(&writer->files, file, md5_key(file)) : GCC_NO_FILE);
}

static pk_error *render_names(void *context, size_t begin, size_t end, unsigned worker,
                              struct buffer *to)
{
    const struct gcc_writer *writer = context;
    for (size_t i = begin; i < end; i++) {
        name_id name = writer->names.ids.items[i];
        encode_name(writer, writer->writing->profile->names[name], origin_of(writer, name).file,
                    to);
    }
    return NULL;
}

static void encode_loc(struct buffer *to, sample_loc loc)
{
    buffer_u32(to, sample_loc_line(loc) << 16 | sample_loc_discriminator(loc));
}

static void encode_line(const struct gcc_writer *writer, const pk_sample_node *node, size_t line,
                        struct buffer *to)
{
    size_t end = line + 1;
    while (end < node->record_count && node->records[end].kind == PK_SAMPLE_CALL)
        end++;
    encode_loc(to, node->records[line].loc);
    buffer_u32(to, (uint32_t)(end - line - 1));
    buffer_u64(to, node->records[line].count);
    for (size_t i = line + 1; i < end; i++) {
        buffer_u32(to, GCC_CALL_HISTOGRAM);
        buffer_u64(to, writer->names.index_of[node->records[i].name]);
        buffer_u64(to, node->records[i].count);
    }
}

/*
 * GCC 12 ignores discriminators and keeps the last count that it reads for a line, so the largest
 * comes last. Encodes the records from `first` on that share a line, and gives their end.
 */
static size_t encode_discriminators(const struct gcc_writer *writer, const pk_sample_node *node,
                                    size_t first, struct buffer *to)
{
    const struct sample_record *records = node->records;
    size_t end = first, largest = SIZE_MAX;
    for (; end < node->record_count &&
           sample_loc_line(records[end].loc) == sample_loc_line(records[first].loc);
         end++)
        if (records[end].kind == PK_SAMPLE_LINE &&
            (largest == SIZE_MAX || records[end].count >= records[largest].count))
            largest = end;
    for (size_t i = first; i < end; i++)
        if (records[i].kind == PK_SAMPLE_LINE && i != largest)
            encode_line(writer, node, i, to);
    if (largest != SIZE_MAX)
        encode_line(writer, node, largest, to);
    return end;
}

static void encode_body(const struct gcc_writer *writer, const pk_sample_node *node,
                        struct buffer *to)
{
    uint32_t lines = 0;
    for (size_t i = 0; i < node->record_count; i++)
        lines += node->records[i].kind == PK_SAMPLE_LINE;
    buffer_u32(to, writer->names.index_of[node->name]);
    buffer_u32(to, lines);
    buffer_u32(to, node->inlinee_count);
    for (size_t i = 0; i < node->record_count;)
        i = encode_discriminators(writer, node, i, to);
    for (size_t i = 0; i < node->inlinee_count; i++) {
        encode_loc(to, node->inlinees[i].site);
        encode_body(writer, &node->inlinees[i], to);
    }
}

static pk_error *render_functions(void *context, size_t begin, size_t end, unsigned worker,
                                  struct buffer *to)
{
    const struct gcc_writer *writer = context;
    for (size_t i = begin; i < end; i++) {
        const pk_sample_node *node = &writer->writing->functions->items[i].node;
        buffer_u64(to, node->head);
        if (writer->has_files)
            buffer_u64(to, origin_of(writer, node->name).timestamp);
        encode_body(writer, node, to);
    }
    return NULL;
}

static void encode_summary(const pk_summary *summary, struct buffer *to)
{
    buffer_u32(to, GCC_TAG_SUMMARY);
    const uint64_t totals[] = {summary->total_count,        summary->max_count,
                               summary->max_function_count, summary->counts,
                               summary->functions,          summary->cutoff_count};
    buffer_bytes(to, totals, sizeof totals);
    for (size_t i = 0; i < summary->cutoff_count; i++) {
        buffer_u32(to, (uint32_t)summary->cutoffs[i].cutoff);
        buffer_u64(to, summary->cutoffs[i].min_count);
        buffer_u64(to, summary->cutoffs[i].counts);
    }
}

/* No module groups, and the table from which GCC 8 and older take what is hot. */
static pk_error *encode_trailer(const struct sample_writing *writing, struct buffer *to)
{
    uint32_t cutoffs[WORKING_SETS];
    for (uint32_t i = 0; i < WORKING_SETS; i++)
        cutoffs[i] = MIN((i + 1) * PK_CUTOFF_SCALE / WORKING_SETS, PK_CUTOFF_SCALE / 1000 * 999);
    struct sample_usage usage = {
        .with_summary = true, .cutoffs = cutoffs, .cutoff_count = WORKING_SETS};
    TRY(sample_find_usage(writing->env, writing->functions, 0, &usage));
    const uint32_t headers[] = {GCC_TAG_MODULES, 0, 0, GCC_TAG_WORKING_SET, 3 * WORKING_SETS};
    buffer_bytes(to, headers, sizeof headers);
    for (size_t i = 0; i < WORKING_SETS; i++) {
        buffer_u32(to, (uint32_t)MIN(usage.summary.cutoffs[i].counts, UINT32_MAX));
        buffer_u64(to, usage.summary.cutoffs[i].min_count);
    }
    return NULL;
}

/* `start` holds the first words of the section, and the renderer gives the rest. */
static pk_error *write_section(struct gcc_writer *writer, uint32_t tag, struct buffer *start,
                               size_t count, size_t grain, output_renderer *render)
{
    SCOPED(rope_free) struct rope content = {0};
    TRY(rope_append(&content, start));
    TRY(rope_render(writer->writing->env, &content, count, grain, render, writer));
    const uint32_t header[] = {tag, (uint32_t)((content.size + WORD - 1) / WORD)};
    TRY(pk_output_write(writer->writing->output, header, sizeof header));
    return rope_write(&content, writer->writing->output);
}

static pk_error *write_file(struct gcc_writer *writer)
{
    const struct sample_writing *writing = writer->writing;
    SCOPED(buffer_free) struct buffer bytes = {0};
    const uint32_t header[] = {GCC_MAGIC, writing->options.gcov_version, 0};
    buffer_bytes(&bytes, header, sizeof header);
    if (writer->has_files)
        encode_summary(&writing->usage->summary, &bytes);
    TRY(output_drain(writing->output, &bytes));

    /* GCC takes index 0 for no name. */
    TRY(written_names_init(&writer->names, writing, 1));
    if (writer->has_files)
        TRY(encode_files(writer, &bytes));
    buffer_u32(&bytes, (uint32_t)writer->names.ids.count + 1);
    encode_name(writer, STR(""), STR(""), &bytes);
    TRY(write_section(writer, GCC_TAG_NAMES, &bytes, writer->names.ids.count, NAMES_PER_TASK,
                      render_names));
    buffer_u32(&bytes, (uint32_t)writing->functions->count);
    TRY(write_section(writer, GCC_TAG_FUNCTIONS, &bytes, writing->functions->count, SAMPLE_GRAIN,
                      render_functions));
    TRY(encode_trailer(writing, &bytes));
    return output_drain(writing->output, &bytes);
}

pk_error *sample_write_gcc(const struct sample_writing *writing)
{
    struct gcc_writer writer = {
        .writing = writing, .has_files = writing->options.gcov_version == GCC_VERSION_WITH_FILES};
    pk_error *error = write_file(&writer);
    written_names_free(&writer.names);
    names_free(&writer.files);
    return error;
}
