#include "formats/sample/render.h"
#include "formats/sample/write.h"

/* Room for a line but for its indentation and name. */
enum { MAX_LINE_EXTRA = MAX_SAMPLE_LOC_SIZE + MAX_DECIMAL_SIZE + 32 };

struct text_writer {
    const struct sample_writing *writing;
    const struct str *names;
    struct buffer *to;
    sample_records calls;
    /* Inlinees' names lie all over memory. Each leaves a gap, to be filled once it has been
     * fetched. */
    struct gap {
        size_t place;
        struct str name;
    } gaps[32];
    size_t gap_count;
};

static void fill_gaps(struct text_writer *writer)
{
    for (const struct gap *gap = writer->gaps; gap < writer->gaps + writer->gap_count; gap++)
        put_bytes(writer->to->data + gap->place, gap->name.data, gap->name.size);
    writer->gap_count = 0;
}

/* Writes past the indentation, into the room of the rest of the line. */
static ALWAYS_INLINE char *start_line(struct buffer *buffer, size_t depth, size_t name_size)
{
    char *to = buffer_space(buffer, depth + name_size + MAX_LINE_EXTRA);
    for (size_t i = 0; to && i < depth; i += 32)
        memset(to + i, ' ', 32);
    return to ? to + depth : NULL;
}

static ALWAYS_INLINE char *put_label(char *to, sample_loc loc)
{
    return put_bytes(put_sample_loc(to, loc), ": ", 2);
}

static void write_line(struct text_writer *writer, const pk_sample_node *node, size_t index,
                       size_t depth)
{
    char *to = start_line(writer->to, depth, 0);
    if (!to)
        return;
    to = put_decimal(put_label(to, node->records[index].loc), node->records[index].count);
    if (index + 1 == node->record_count || node->records[index + 1].kind != PK_SAMPLE_CALL) {
        *to++ = '\n';
        buffer_advance(writer->to, to);
        return;
    }
    buffer_advance(writer->to, to);
    sample_render_calls(writer->to, writer->names, node, index, &writer->calls);
    buffer_char(writer->to, '\n');
}

static void write_vtables(struct text_writer *writer, const pk_sample_node *node, sample_loc loc,
                          size_t depth)
{
    if (writer->writing->options.force_vtables)
        sample_render_vtables(writer->to, writer->names, node, loc, depth, "vtables ");
}

static void write_metadata(struct text_writer *writer, const char *label, uint64_t value,
                           size_t depth)
{
    buffer_repeat(writer->to, ' ', depth);
    buffer_c_str(writer->to, label);
    buffer_decimal(writer->to, value);
    buffer_char(writer->to, '\n');
}

static void write_inlinee_header(struct text_writer *writer, const pk_sample_node *inlinee,
                                 size_t depth)
{
    bool brackets = writer->writing->profile->flags & PK_SAMPLE_CONTEXTS;
    struct str name = writer->names[inlinee->name];
    char *to = start_line(writer->to, depth, name.size);
    if (!to)
        return;
    to = put_label(to, inlinee->site);
    *to = '[';
    to += brackets;
    if (writer->gap_count == COUNT_OF(writer->gaps))
        fill_gaps(writer);
    sample_prefetch_name(writer->writing->profile, inlinee->name);
    writer->gaps[writer->gap_count++] = (struct gap){(size_t)(to - writer->to->data), name};
    to += name.size;
    *to = ']';
    to += brackets;
    *to++ = ':';
    to = put_decimal(to, inlinee->total);
    *to++ = '\n';
    buffer_advance(writer->to, to);
}

/* A location's vtables follow its line or else its inlinees: twice, they would be read twice. */
static void write_body(struct text_writer *writer, const pk_sample_node *node, size_t depth)
{
    sample_read_ahead(node);
    for (size_t i = 0; i < node->inlinee_count; i++)
        __builtin_prefetch(&writer->names[node->inlinees[i].name]);
    bool has_vtables = false;
    for (size_t i = 0; i < node->record_count; i++) {
        if (node->records[i].kind == PK_SAMPLE_LINE) {
            write_line(writer, node, i, depth);
        } else if (node->records[i].kind == PK_SAMPLE_VTABLE) {
            has_vtables = true;
            if (sample_vtables_start_in_body(node, i))
                write_vtables(writer, node, node->records[i].loc, depth);
        }
    }
    for (size_t i = 0; i < node->inlinee_count; i++) {
        sample_loc site = node->inlinees[i].site;
        write_inlinee_header(writer, &node->inlinees[i], depth);
        write_body(writer, &node->inlinees[i], depth + 1);
        if (has_vtables && (i + 1 == node->inlinee_count || node->inlinees[i + 1].site != site) &&
            !sample_find_record(node, site, PK_SAMPLE_LINE, 0))
            write_vtables(writer, node, site, depth);
    }
    if (writer->writing->profile->flags & PK_SAMPLE_PROBES)
        write_metadata(writer, "!CFGChecksum: ", node->checksum, depth);
    if (node->attributes && writer->writing->with_attributes)
        write_metadata(writer, "!Attributes: ", node->attributes, depth);
}

struct text_job {
    const struct sample_writing *writing;
    const size_t *cuts;
};

static pk_error *render_functions(void *context, size_t chunk, size_t next, unsigned worker,
                                  struct buffer *to)
{
    const struct text_job *job = context;
    const struct sample_writing *writing = job->writing;
    struct text_writer writer = {.writing = writing, .names = writing->profile->names, .to = to};
    for (size_t i = job->cuts[chunk], end = job->cuts[next]; i < end; i++) {
        const struct sample_function *function = &writing->functions->items[writing->order[i]];
        sample_prefetch_listed(writing, writing->order + i, end - i - 1);
        buffer_c_str(to, function->frame_count ? "[" : "");
        sample_render_function_name(to, writer.names, function);
        buffer_c_str(to, function->frame_count ? "]:" : ":");
        buffer_decimal(to, function->node.total);
        buffer_char(to, ':');
        buffer_decimal(to, function->node.head);
        buffer_char(to, '\n');
        write_body(&writer, &function->node, 1);
        if (writing->options.split_layout && !function->node.inlinee_count)
            buffer_str(to, STR(" !Flat\n"));
    }
    fill_gaps(&writer);
    vec_free(&writer.calls);
    return NULL;
}

pk_error *sample_write_text(const struct sample_writing *writing)
{
    AUTO_FREE sample_cuts cuts = {0};
    TRY(sample_cut_by_size(writing->usage, writing->order, writing->functions->count, &cuts));
    return output_render(writing->env, writing->output, cuts.count - 1, 1, render_functions,
                         &(struct text_job){writing, cuts.items});
}
