/* Writing the ext-binary format. The sections are made first, so the output need not seek. */
#include "formats/sample/ext.h"
#include "formats/sample/write.h"

enum { ENTRIES_PER_TASK = 4096 };

/* In the order of the section table. The flat pair exists only in a split layout. */
enum slot {
    SLOT_SUMMARY,
    SLOT_NAMES,
    SLOT_CONTEXTS,
    SLOT_OFFSETS,
    SLOT_FUNCTIONS,
    SLOT_FLAT_OFFSETS,
    SLOT_FLAT_FUNCTIONS,
    SLOT_SYMBOLS,
    SLOT_METADATA,
    SLOT_COUNT,
};

static const enum slot usual_data_order[SLOT_COUNT] = {
    SLOT_SUMMARY, SLOT_NAMES,    SLOT_CONTEXTS,       SLOT_FUNCTIONS,    SLOT_SYMBOLS,
    SLOT_OFFSETS, SLOT_METADATA, SLOT_FLAT_FUNCTIONS, SLOT_FLAT_OFFSETS,
};
static const enum slot split_data_order[SLOT_COUNT] = {
    SLOT_SUMMARY,        SLOT_NAMES,        SLOT_CONTEXTS, SLOT_FUNCTIONS, SLOT_OFFSETS,
    SLOT_FLAT_FUNCTIONS, SLOT_FLAT_OFFSETS, SLOT_SYMBOLS,  SLOT_METADATA,
};

struct made_section {
    enum ext_type type; /* 0 if the file does not have it */
    uint64_t flags, offset;
    struct rope bytes;
    uint64_t
        streamed; /* the size of the names that follow those bytes, and need no copy in memory */
};

struct ext_writer {
    const struct sample_writing *writing;
    struct written_names names;
    struct made_section sections[SLOT_COUNT];
    struct buffer scratch;
};

static void free_writer(struct ext_writer *writer)
{
    written_names_free(&writer->names);
    buffer_free(&writer->scratch);
    for (size_t i = 0; i < SLOT_COUNT; i++)
        rope_free(&writer->sections[i].bytes);
}

static struct rope *start_section(struct ext_writer *writer, enum slot slot, enum ext_type type,
                                  uint64_t flags)
{
    writer->sections[slot].type = type;
    writer->sections[slot].flags = flags;
    return &writer->sections[slot].bytes;
}

static pk_error *make_summary(struct ext_writer *writer)
{
    const pk_sample_write_options *options = &writer->writing->options;
    uint64_t flags = ext_summary_flags(writer->writing->profile->flags) |
                     (options->partial ? EXT_SUMMARY_PARTIAL : 0) |
                     (options->force_vtables ? EXT_SUMMARY_VTABLES : 0);
    binary_encode_summary(&writer->writing->usage->summary, &writer->scratch);
    return rope_append(start_section(writer, SLOT_SUMMARY, EXT_SUMMARY, flags), &writer->scratch);
}

static pk_error *make_names(struct ext_writer *writer)
{
    const struct sample_writing *writing = writer->writing;
    struct written_names *names = &writer->names;
    buffer_uleb(&writer->scratch, names->ids.count);
    if (!writing->options.md5) {
        struct rope *rope = start_section(writer, SLOT_NAMES, EXT_NAMES,
                                          writing->has_unique_names ? EXT_NAMES_UNIQ_SUFFIX : 0);
        TRY(rope_append(rope, &writer->scratch));
        if (writing->options.compress)
            return binary_encode_names(writing, names, rope);
        writer->sections[SLOT_NAMES].streamed = names->text_size;
        return NULL;
    }
    bool fixed = sample_target_reads(&writing->options, writing->options.compress
                                                            ? LLVM_WITH_COMPRESSED_FIXED_MD5
                                                            : LLVM_WITH_FIXED_MD5);
    for (size_t i = 0; i < names->ids.count; i++)
        (fixed ? buffer_u64 : buffer_uleb)(&writer->scratch,
                                           writing->profile->keys[names->ids.items[i]]);
    uint64_t flags = EXT_NAMES_MD5 | (fixed ? EXT_NAMES_FIXED_MD5 : 0);
    return rope_append(start_section(writer, SLOT_NAMES, EXT_NAMES, flags), &writer->scratch);
}

static void encode_loc(struct buffer *to, sample_loc loc)
{
    buffer_uleb(to, sample_loc_line(loc));
    buffer_uleb(to, sample_loc_discriminator(loc));
}

static pk_error *render_contexts(void *context, size_t begin, size_t end, unsigned worker,
                                 struct buffer *to)
{
    const struct ext_writer *writer = context;
    for (size_t i = begin; i < end; i++) {
        const struct sample_function *function = &writer->writing->functions->items[i];
        buffer_uleb(to, function->frame_count);
        for (size_t j = 0; j < function->frame_count; j++) {
            buffer_uleb(to, writer->names.index_of[function->frames[j].name]);
            encode_loc(to, function->frames[j].site);
        }
    }
    return NULL;
}

/* LLVM lists an empty table too, except in a split layout. Releases before it would refuse one. */
static pk_error *make_contexts(struct ext_writer *writer)
{
    const struct sample_writing *writing = writer->writing;
    bool has_contexts = writing->profile->flags & PK_SAMPLE_CONTEXTS;
    if (!has_contexts && (writing->options.split_layout ||
                          !sample_target_reads(&writing->options, LLVM_WITH_METADATA)))
        return NULL;
    size_t count = has_contexts ? writing->functions->count : 0;
    struct rope *rope = start_section(writer, SLOT_CONTEXTS, EXT_CONTEXTS, 0);
    buffer_uleb(&writer->scratch, count);
    TRY(rope_append(rope, &writer->scratch));
    return rope_render(writing->env, rope, count, ENTRIES_PER_TASK, render_contexts, writer);
}

/* Contexts are listed in their own order, so that a compiler finds those beneath one together. */
static pk_error *make_offsets(struct ext_writer *writer, const uint32_t *listed,
                              const uint64_t *offsets, size_t count, bool flat)
{
    bool by_context = writer->writing->profile->flags & PK_SAMPLE_CONTEXTS;
    AUTO_FREE struct keyed *entries = NEW_ARRAY(struct keyed, count);
    TRY_ALLOC(entries);
    for (size_t i = 0; i < count; i++)
        entries[i] = (struct keyed){
            binary_function_index(writer->writing, &writer->names, listed[i]), offsets[i]};
    TRY_ALLOC(!by_context || sort_keyed(entries, count));
    buffer_uleb(&writer->scratch, count);
    for (size_t i = 0; i < count; i++) {
        buffer_uleb(&writer->scratch, entries[i].key);
        buffer_uleb(&writer->scratch, entries[i].value);
    }
    uint64_t flags = (flat ? EXT_FLAT : 0) | (by_context ? EXT_OFFSETS_BY_CONTEXT : 0);
    return rope_append(
        start_section(writer, flat ? SLOT_FLAT_OFFSETS : SLOT_OFFSETS, EXT_OFFSETS, flags),
        &writer->scratch);
}

static pk_error *make_functions(struct ext_writer *writer, bool flat)
{
    const struct sample_writing *writing = writer->writing;
    AUTO_FREE uint32_t *listed = NEW_ARRAY(uint32_t, writing->functions->count);
    AUTO_FREE uint64_t *offsets = NEW_ARRAY(uint64_t, writing->functions->count);
    TRY_ALLOC(listed && offsets);
    size_t count = 0;
    for (size_t i = 0; i < writing->functions->count; i++)
        if (!writing->options.split_layout ||
            flat == !writing->functions->items[writing->order[i]].node.inlinee_count)
            listed[count++] = writing->order[i];
    struct rope *rope = start_section(writer, flat ? SLOT_FLAT_FUNCTIONS : SLOT_FUNCTIONS,
                                      EXT_FUNCTIONS, flat ? EXT_FLAT : 0);
    TRY(binary_encode_functions(writing, &writer->names, listed, count, rope, offsets));
    return make_offsets(writer, listed, offsets, count, flat);
}

static pk_error *render_symbols(void *context, size_t begin, size_t end, unsigned worker,
                                struct buffer *to)
{
    const struct ext_writer *writer = context;
    for (size_t i = begin; i < end; i++) {
        buffer_str(to, writer->writing->profile->symbols.items[i]);
        buffer_char(to, '\0');
    }
    return NULL;
}

static void encode_metadata(const struct ext_writer *writer, const pk_sample_node *node,
                            struct buffer *to)
{
    uint64_t flags = writer->sections[SLOT_METADATA].flags;
    if (flags & EXT_METADATA_CHECKSUMS)
        buffer_uleb(to, node->checksum);
    if (flags & EXT_METADATA_ATTRIBUTES)
        buffer_uleb(to, node->attributes);
    if (writer->writing->profile->flags & PK_SAMPLE_CONTEXTS)
        return;
    buffer_uleb(to, node->inlinee_count);
    for (size_t i = 0; i < node->inlinee_count; i++) {
        encode_loc(to, node->inlinees[i].site);
        buffer_uleb(to, writer->names.index_of[node->inlinees[i].name]);
        encode_metadata(writer, &node->inlinees[i], to);
    }
}

static pk_error *render_metadata(void *context, size_t begin, size_t end, unsigned worker,
                                 struct buffer *to)
{
    const struct ext_writer *writer = context;
    for (size_t i = begin; i < end; i++) {
        buffer_uleb(to, binary_function_index(writer->writing, &writer->names, (uint32_t)i));
        encode_metadata(writer, &writer->writing->functions->items[i].node, to);
    }
    return NULL;
}

static pk_error *make_sections(struct ext_writer *writer)
{
    const struct sample_writing *writing = writer->writing;
    TRY(written_names_init(&writer->names, writing, 0));
    TRY(make_summary(writer));
    TRY(make_names(writer));
    TRY(make_contexts(writer));
    TRY(make_functions(writer, false));
    if (writing->options.split_layout)
        TRY(make_functions(writer, true));
    size_t symbols = writing->profile->symbols.count;
    TRY(rope_render(writing->env, start_section(writer, SLOT_SYMBOLS, EXT_SYMBOLS, 0), symbols,
                    ENTRIES_PER_TASK, render_symbols, writer));
    uint64_t flags = (writing->profile->flags & PK_SAMPLE_PROBES ? EXT_METADATA_CHECKSUMS : 0) |
                     (writing->with_attributes ? EXT_METADATA_ATTRIBUTES : 0);
    return rope_render(writing->env, start_section(writer, SLOT_METADATA, EXT_METADATA, flags),
                       flags ? writing->functions->count : 0, (size_t)8 * SAMPLE_GRAIN,
                       render_metadata, writer);
}

static pk_error *compress_sections(struct ext_writer *writer)
{
    struct rope *ropes[SLOT_COUNT];
    for (size_t i = 0; i < SLOT_COUNT; i++) {
        writer->sections[i].flags |= EXT_COMPRESSED;
        ropes[i] = &writer->sections[i].bytes;
    }
    return ropes_compress(writer->writing->env, ropes, SLOT_COUNT);
}

static void encode_section_table(struct ext_writer *writer, const enum slot *data_order)
{
    struct buffer *to = &writer->scratch;
    size_t count = 0;
    for (size_t i = 0; i < SLOT_COUNT; i++)
        count += writer->sections[i].type != 0;
    binary_encode_header(to, SAMPLE_MAGIC_EXT);
    buffer_u64(to, count);
    uint64_t offset = to->size + (count * EXT_ENTRY_SIZE);
    for (size_t i = 0; i < SLOT_COUNT; i++) {
        writer->sections[data_order[i]].offset = offset;
        offset +=
            writer->sections[data_order[i]].bytes.size + writer->sections[data_order[i]].streamed;
    }
    for (size_t i = 0; i < SLOT_COUNT; i++) {
        const struct made_section *section = &writer->sections[i];
        if (!section->type)
            continue;
        buffer_u64(to, section->type);
        buffer_u64(to, section->flags);
        buffer_u64(to, section->offset);
        buffer_u64(to, section->bytes.size + section->streamed);
    }
}

pk_error *sample_write_ext(const struct sample_writing *writing)
{
    SCOPED(free_writer) struct ext_writer writer = {.writing = writing};
    TRY(make_sections(&writer));
    if (writing->options.compress)
        TRY(compress_sections(&writer));
    const enum slot *order = writing->options.split_layout ? split_data_order : usual_data_order;
    encode_section_table(&writer, order);
    TRY(output_drain(writing->output, &writer.scratch));
    for (size_t i = 0; i < SLOT_COUNT; i++) {
        TRY(rope_write(&writer.sections[order[i]].bytes, writing->output));
        if (writer.sections[order[i]].streamed)
            TRY(binary_encode_names(writing, &writer.names, NULL));
    }
    return NULL;
}
