#include "formats/sample/binary.h"

#include "formats/sample/numbers.h"

#include <inttypes.h>

/* The fewest bytes that each part can take. */
enum { MIN_LINE_SIZE = 4, MIN_TARGET_SIZE = 2, MIN_INLINEE_SIZE = 6, MIN_CUTOFF_SIZE = 3 };

pk_error *binary_decode_header(struct cursor *cursor)
{
    cursor_uleb(cursor);
    uint64_t version = cursor_uleb(cursor);
    if (cursor->failed)
        return error_new(PK_TRUNCATED, "the header is cut short");
    if (version == SAMPLE_BINARY_VERSION)
        return NULL;
    return error_remedy(error_new(PK_UNSUPPORTED, "the file has version %" PRIu64 ", not %d",
                                  version, SAMPLE_BINARY_VERSION),
                        "convert it to text with the llvm-profdata that wrote it");
}

pk_error *binary_decode_summary(struct cursor *cursor, pk_summary *summary)
{
    summary->total_count = cursor_uleb(cursor);
    summary->max_count = cursor_uleb(cursor);
    summary->max_function_count = cursor_uleb(cursor);
    summary->counts = cursor_uleb(cursor);
    summary->functions = cursor_uleb(cursor);
    uint64_t count = cursor_uleb(cursor);
    if (cursor_has(cursor, count, MIN_CUTOFF_SIZE) && count > PK_MAX_CUTOFFS)
        return error_new(PK_LIMIT, "the summary has %" PRIu64 " cutoffs, over the limit of %d",
                         count, PK_MAX_CUTOFFS);
    for (summary->cutoff_count = 0; !cursor->failed && summary->cutoff_count < count;) {
        pk_cutoff *entry = &summary->cutoffs[summary->cutoff_count++];
        entry->cutoff = cursor_uleb(cursor);
        entry->min_count = cursor_uleb(cursor);
        entry->counts = cursor_uleb(cursor);
    }
    return cursor->failed ? error_new(PK_TRUNCATED, "the summary is cut short") : NULL;
}

pk_error *binary_bad_index(void)
{
    return error_headline(error_new(PK_MALFORMED, "an index is outside the table of names"),
                          "Truncated function name table");
}

pk_error *binary_bad_line(void)
{
    return error_headline(error_new(PK_MALFORMED, "a line offset or discriminator is too large"),
                          "Illegal line offset in sample profile data");
}

enum fault { FAULT_NONE, FAULT_CUT, FAULT_INDEX, FAULT_LINE, FAULT_DEPTH, FAULT_MEMORY };

/* The first fault sticks, and stops all reading by moving to the end. */
struct decoder {
    const uint8_t *at, *end, *fault_at;
    enum fault fault;
    size_t inlinees_left; /* that the bytes can still hold; bounds what counts may reserve */
    struct binary_tables tables;
    struct sample_work *work;
    sample_records records;
};

__attribute__((cold)) static void fail(struct decoder *decoder, enum fault fault)
{
    if (!decoder->fault) {
        decoder->fault = fault;
        decoder->fault_at = decoder->at;
    }
    decoder->at = decoder->end;
}

__attribute__((noinline)) static uint64_t read_rare_number(struct decoder *decoder)
{
    struct cursor cursor = cursor_over(decoder->at, (size_t)(decoder->end - decoder->at));
    uint64_t value = cursor_uleb(&cursor);
    decoder->at += cursor.pos;
    if (cursor.failed)
        fail(decoder, FAULT_CUT);
    return value;
}

static ALWAYS_INLINE uint64_t read_number(struct decoder *decoder)
{
    uint64_t value = 0;
    if (UNLIKELY(decoder->end - decoder->at < (ptrdiff_t)sizeof(uint64_t)))
        return read_rare_number(decoder);
    size_t size = load_short_number(decoder->at, &value);
    decoder->at += size;
    return LIKELY(size) ? value : read_rare_number(decoder);
}

static ALWAYS_INLINE uint64_t read_small_number(struct decoder *decoder)
{
    if (LIKELY(decoder->at < decoder->end && *decoder->at < 0x80))
        return *decoder->at++;
    return read_rare_number(decoder);
}

static ALWAYS_INLINE size_t read_count(struct decoder *decoder, size_t item_size)
{
    uint64_t count = read_small_number(decoder);
    if (LIKELY(count <= UINT32_MAX && count * item_size <= (size_t)(decoder->end - decoder->at)))
        return count;
    fail(decoder, FAULT_CUT);
    return 0;
}

static ALWAYS_INLINE sample_loc read_loc(struct decoder *decoder, uint64_t max_line)
{
    uint64_t line = read_number(decoder);
    uint64_t discriminator = read_small_number(decoder);
    if (UNLIKELY(line > max_line || discriminator > UINT32_MAX))
        fail(decoder, FAULT_LINE);
    return sample_loc_of((uint32_t)line, (uint32_t)discriminator) & decoder->tables.mask;
}

static ALWAYS_INLINE name_id read_name(struct decoder *decoder)
{
    name_id name = 0;
    if (!binary_name_at(&decoder->tables, read_number(decoder), &name))
        fail(decoder, FAULT_INDEX);
    return name;
}

static void read_targets(struct decoder *decoder, struct sample_record record, size_t count)
{
    for (; count && !decoder->fault; count--) {
        record.name = read_name(decoder);
        record.count = read_number(decoder);
        if (!vec_push(&decoder->records, record))
            fail(decoder, FAULT_MEMORY);
    }
}

/* Gives the node a new array, with the decoder's records after its own. */
static void append_records(struct decoder *decoder, pk_sample_node *node)
{
    size_t added = decoder->records.count;
    decoder->records.count = 0;
    struct sample_record *all =
        sample_alloc(decoder->work, node->record_count + added, sizeof *all);
    if (!all) {
        fail(decoder, FAULT_MEMORY);
        return;
    }
    copy_bytes(all, node->records, node->record_count * sizeof *all);
    memcpy(all + node->record_count, decoder->records.items, added * sizeof *all);
    node->records = all;
    node->record_count += (uint32_t)added;
}

static ALWAYS_INLINE void read_lines(struct decoder *decoder, pk_sample_node *node)
{
    for (size_t count = read_count(decoder, MIN_LINE_SIZE); count && !decoder->fault; count--) {
        sample_loc loc = read_loc(decoder, SAMPLE_MAX_LINE);
        if (!vec_push(&decoder->records,
                      (struct sample_record){.loc = loc, .count = read_number(decoder)}))
            fail(decoder, FAULT_MEMORY);
        size_t calls = read_count(decoder, MIN_TARGET_SIZE);
        if (calls)
            read_targets(decoder, (struct sample_record){.loc = loc, .kind = PK_SAMPLE_CALL},
                         calls);
    }
    if (decoder->records.count)
        append_records(decoder, node);
}

static void read_vtables(struct decoder *decoder, pk_sample_node *node)
{
    for (size_t count = read_count(decoder, 1); count && !decoder->fault; count--) {
        struct sample_record site = {.loc = read_loc(decoder, UINT32_MAX),
                                     .kind = PK_SAMPLE_VTABLE};
        read_targets(decoder, site, read_count(decoder, MIN_TARGET_SIZE));
    }
    if (decoder->records.count)
        append_records(decoder, node);
}

static ALWAYS_INLINE void read_body(struct decoder *decoder, pk_sample_node *node, unsigned depth);

static void read_inlinees(struct decoder *decoder, pk_sample_node *node, size_t count,
                          unsigned depth)
{
    if (depth > PK_SAMPLE_MAX_DEPTH || count > decoder->inlinees_left) {
        fail(decoder, depth > PK_SAMPLE_MAX_DEPTH ? FAULT_DEPTH : FAULT_CUT);
        return;
    }
    decoder->inlinees_left -= count;
    if (!(node->inlinees = sample_alloc(decoder->work, count, sizeof *node))) {
        fail(decoder, FAULT_MEMORY);
        return;
    }
    while (node->inlinee_count < count && !decoder->fault) {
        pk_sample_node *inlinee = &node->inlinees[node->inlinee_count++];
        *inlinee = (pk_sample_node){.site = read_loc(decoder, UINT32_MAX)};
        inlinee->name = read_name(decoder);
        read_body(decoder, inlinee, depth);
    }
}

static ALWAYS_INLINE void read_body(struct decoder *decoder, pk_sample_node *node, unsigned depth)
{
    node->total = read_number(decoder);
    read_lines(decoder, node);
    size_t inlinees = read_count(decoder, MIN_INLINEE_SIZE);
    if (inlinees)
        read_inlinees(decoder, node, inlinees, depth + 1);
    if (decoder->tables.has_vtables)
        read_vtables(decoder, node);
    if (node->record_count > 1 || node->inlinee_count > 1)
        sample_node_tidy_top(decoder->work, node);
}

static pk_error *fault_error(enum fault fault)
{
    switch (fault) {
    case FAULT_NONE:
        return NULL;
    case FAULT_CUT:
        return error_new(PK_TRUNCATED, "a function's samples are cut short");
    case FAULT_INDEX:
        return binary_bad_index();
    case FAULT_LINE:
        return binary_bad_line();
    case FAULT_DEPTH:
        return sample_too_deep();
    default:
        return error_no_memory();
    }
}

static pk_error *read_function(struct decoder *decoder, sample_functions *functions)
{
    uint64_t head = read_number(decoder);
    uint64_t index = read_number(decoder);
    TRY(fault_error(decoder->fault));
    const struct binary_tables *tables = &decoder->tables;
    if (index >= binary_entry_count(tables))
        return binary_bad_index();
    struct sample_function function = {.node.head = head, .entry = (uint32_t)index};
    if (!tables->contexts)
        binary_name_at(tables, index, &function.node.name);
    read_body(decoder, &function.node, 0);
    TRY(sample_take_flags(decoder->work, &function.flags));
    TRY(fault_error(decoder->fault));
    TRY_ALLOC(vec_push(functions, function));
    return NULL;
}

/* Contexts lie all over memory. In a loop of their own, the cache misses overlap. */
static void attach_contexts(const sample_functions *contexts, sample_functions *functions,
                            size_t first)
{
    for (size_t i = first; i < functions->count; i++) {
        struct sample_function *function = &functions->items[i];
        const struct sample_function *context = &contexts->items[function->entry];
        function->node.name = context->node.name;
        function->frames = context->frames;
        function->frame_count = context->frame_count;
    }
}

pk_error *binary_decode_functions(const struct binary_tables *tables, struct str bytes,
                                  uint64_t offset, struct sample_work *work,
                                  sample_functions *functions)
{
    const uint8_t *start = (const uint8_t *)bytes.data;
    struct decoder decoder = {.at = start,
                              .end = start + bytes.size,
                              .inlinees_left = bytes.size / MIN_INLINEE_SIZE,
                              .tables = *tables,
                              .work = work};
    size_t first = functions->count;
    pk_error *error = NULL;
    while (!error && decoder.at < decoder.end)
        error = read_function(&decoder, functions);
    vec_free(&decoder.records);
    if (tables->contexts)
        attach_contexts(tables->contexts, functions, first);
    const uint8_t *place = decoder.fault ? decoder.fault_at : decoder.at;
    return error_at_byte(error, offset + (uint64_t)(place - start));
}
