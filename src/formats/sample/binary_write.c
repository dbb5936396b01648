/* The binary format, and the parts of it that ext-binary holds in sections. */
#include "formats/sample/binary.h"
#include "formats/sample/write.h"

enum { NAMES_PER_TASK = 1024, MAX_RECORD_SIZE = 4 * MAX_ULEB_SIZE };

pk_error *written_names_init(struct written_names *names, const struct sample_writing *writing,
                             uint32_t first)
{
    size_t count = writing->profile->name_count;
    TRY_ALLOC((names->index_of = NEW_ARRAY(uint32_t, count)) && vec_reserve(&names->ids, count));
    for (name_id name = 0; name < count; name++) {
        names->index_of[name] = first + (uint32_t)names->ids.count;
        if (!writing->usage->names[name])
            continue;
        names->ids.items[names->ids.count++] = name;
        names->text_size += writing->profile->names[name].size + 1;
    }
    return NULL;
}

void written_names_free(struct written_names *names)
{
    free(names->index_of);
    vec_free(&names->ids);
}

void binary_encode_header(struct buffer *to, uint64_t magic)
{
    buffer_uleb(to, magic);
    buffer_uleb(to, SAMPLE_BINARY_VERSION);
}

void binary_encode_summary(const pk_summary *summary, struct buffer *to)
{
    buffer_uleb(to, summary->total_count);
    buffer_uleb(to, summary->max_count);
    buffer_uleb(to, summary->max_function_count);
    buffer_uleb(to, summary->counts);
    buffer_uleb(to, summary->functions);
    buffer_uleb(to, summary->cutoff_count);
    for (size_t i = 0; i < summary->cutoff_count; i++) {
        buffer_uleb(to, summary->cutoffs[i].cutoff);
        buffer_uleb(to, summary->cutoffs[i].min_count);
        buffer_uleb(to, summary->cutoffs[i].counts);
    }
}

struct encoding {
    const struct sample_writing *writing;
    const struct written_names *names;
    const uint32_t *listed;
    const size_t *cuts;
    uint64_t *offsets;
};

static pk_error *render_names(void *context, size_t begin, size_t end, unsigned worker,
                              struct buffer *to)
{
    const struct encoding *job = context;
    for (size_t i = begin; i < end; i++) {
        struct str name = job->writing->profile->names[job->names->ids.items[i]];
        sample_prefetch_name(job->writing->profile, job->names->ids.items[i] + SAMPLE_NAMES_AHEAD);
        buffer_str(to, name);
        buffer_char(to, '\0');
    }
    return NULL;
}

pk_error *binary_encode_names(const struct sample_writing *writing,
                              const struct written_names *names, struct rope *to)
{
    struct encoding job = {.writing = writing, .names = names};
    return to ? rope_render(writing->env, to, names->ids.count, NAMES_PER_TASK, render_names, &job)
              : output_render(writing->env, writing->output, names->ids.count, NAMES_PER_TASK,
                              render_names, &job);
}

struct encoder {
    struct buffer *to;
    const uint32_t *index_of;
    bool with_vtables;
    sample_records calls;
};

/*
 * Counts and indices have unpredictable lengths, so up to five bytes are spread without branches.
 * It writes eight, which MAX_ULEB_SIZE leaves room for.
 */
static ALWAYS_INLINE char *put_number(char *to, uint64_t value)
{
    if (UNLIKELY(value >> 35))
        return put_uleb(to, value);
    uint64_t spread = (value & 0x7f) | (value << 1 & 0x7f00) | (value << 2 & 0x7f0000) |
                      (value << 3 & 0x7f000000) | (value << 4 & UINT64_C(0x7f00000000));
    unsigned last = (unsigned)(63 - __builtin_clzll(spread | 1)) / 8;
    store_u64(to, spread | (UINT64_C(0x80808080) >> (32 - (8 * last))));
    return to + last + 1;
}

static ALWAYS_INLINE char *put_loc(char *to, sample_loc loc)
{
    return put_uleb(put_number(to, sample_loc_line(loc)), sample_loc_discriminator(loc));
}

static char *put_targets(char *to, const uint32_t *index_of, const struct sample_record *targets,
                         size_t count)
{
    to = put_uleb(to, count);
    for (size_t i = 0; i < count; i++)
        to = put_number(put_number(to, index_of[targets[i].name]), targets[i].count);
    return to;
}

static char *put_lines(char *to, struct encoder *encoder, const pk_sample_node *node)
{
    size_t lines = 0;
    for (size_t i = 0; i < node->record_count; i++)
        lines += node->records[i].kind == PK_SAMPLE_LINE;
    to = put_uleb(to, lines);
    for (size_t i = 0; i < node->record_count; i++) {
        if (node->records[i].kind != PK_SAMPLE_LINE)
            continue;
        to = put_number(put_loc(to, node->records[i].loc), node->records[i].count);
        if (lines == node->record_count)
            *to++ = 0;
        else if (sample_calls_by_count(node, i, &encoder->calls))
            to = put_targets(to, encoder->index_of, encoder->calls.items, encoder->calls.count);
        else
            encoder->to->failed = true;
    }
    return to;
}

static size_t vtable_run(const pk_sample_node *node, size_t first)
{
    size_t end = first;
    while (end < node->record_count && node->records[end].kind == PK_SAMPLE_VTABLE &&
           node->records[end].loc == node->records[first].loc)
        end++;
    return end - first;
}

static void encode_vtables(struct encoder *encoder, const pk_sample_node *node)
{
    size_t sites = 0;
    for (size_t i = 0, run; i < node->record_count; i += MAX(run, 1))
        sites += (run = vtable_run(node, i)) > 0;
    char *to = buffer_space(encoder->to, 2 * ((size_t)node->record_count + 1) * MAX_RECORD_SIZE);
    if (!to)
        return;
    to = put_uleb(to, sites);
    for (size_t i = 0, run; i < node->record_count; i += MAX(run, 1))
        if ((run = vtable_run(node, i)) > 0)
            to = put_targets(put_loc(to, node->records[i].loc), encoder->index_of,
                             &node->records[i], run);
    buffer_advance(encoder->to, to);
}

/* A function's head count and index come before its body, and an inlinee's site and name. */
static void encode_body(struct encoder *encoder, const pk_sample_node *node, bool is_inlinee)
{
    sample_read_ahead(node);
    char *to = buffer_space(encoder->to, ((size_t)node->record_count + 2) * MAX_RECORD_SIZE);
    if (!to)
        return;
    if (is_inlinee)
        to = put_number(put_loc(to, node->site), encoder->index_of[node->name]);
    to = put_lines(put_number(to, node->total), encoder, node);
    buffer_advance(encoder->to, put_uleb(to, node->inlinee_count));
    for (size_t i = 0; i < node->inlinee_count; i++)
        encode_body(encoder, &node->inlinees[i], true);
    if (encoder->with_vtables)
        encode_vtables(encoder, node);
}

static pk_error *render_functions(void *context, size_t chunk, size_t next, unsigned worker,
                                  struct buffer *to)
{
    const struct encoding *job = context;
    struct encoder encoder = {.to = to,
                              .index_of = job->names->index_of,
                              .with_vtables = job->writing->options.force_vtables};
    for (size_t i = job->cuts[chunk], end = job->cuts[next]; i < end; i++) {
        const pk_sample_node *node = &job->writing->functions->items[job->listed[i]].node;
        sample_prefetch_listed(job->writing, job->listed + i, end - i - 1);
        if (job->offsets)
            job->offsets[i] = to->size;
        buffer_uleb(to, node->head);
        buffer_uleb(to, binary_function_index(job->writing, job->names, job->listed[i]));
        encode_body(&encoder, node, false);
    }
    vec_free(&encoder.calls);
    return NULL;
}

pk_error *binary_encode_functions(const struct sample_writing *writing,
                                  const struct written_names *names, const uint32_t *listed,
                                  size_t count, struct rope *to, uint64_t *offsets)
{
    AUTO_FREE sample_cuts cuts = {0};
    TRY(sample_cut_by_size(writing->usage, listed, count, &cuts));
    struct encoding job = {writing, names, listed, cuts.items, .offsets = offsets};
    TRY(rope_render(writing->env, to, cuts.count - 1, 1, render_functions, &job));
    for (uint64_t chunk = 0, start = 0; chunk + 1 < cuts.count;
         start += to->strands.items[chunk++].size)
        for (size_t i = cuts.items[chunk]; i < cuts.items[chunk + 1]; i++)
            offsets[i] += start;
    return NULL;
}

pk_error *sample_write_binary(const struct sample_writing *writing)
{
    SCOPED(written_names_free) struct written_names names = {0};
    TRY(written_names_init(&names, writing, 0));
    SCOPED(buffer_free) struct buffer header = {0};
    binary_encode_header(&header, SAMPLE_MAGIC_BINARY);
    binary_encode_summary(&writing->usage->summary, &header);
    buffer_uleb(&header, names.ids.count);
    TRY(output_drain(writing->output, &header));
    TRY(binary_encode_names(writing, &names, NULL));
    AUTO_FREE sample_cuts cuts = {0};
    TRY(sample_cut_by_size(writing->usage, writing->order, writing->functions->count, &cuts));
    struct encoding job = {writing, &names, writing->order, .cuts = cuts.items};
    return output_render(writing->env, writing->output, cuts.count - 1, 1, render_functions, &job);
}
