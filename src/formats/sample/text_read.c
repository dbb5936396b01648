/* The text format. Each task parses the functions whose header starts in its chunk of the file. */
#include "formats/sample/chunks.h"
#include "formats/sample/line_stream.h"
#include "formats/sample/read.h"
#include "formats/sample/text_line.h"

#define EXPECTED_HEADER "Expected 'mangled_name:NUM:NUM', found "
#define EXPECTED_BODY "Expected 'NUM[.NUM]: NUM[ mangled_name:NUM]*', found "

enum { CHUNK_SIZE = 1 << 20 };

/* A node whose lines are still coming. Its parts so far are on top of the parser's two stacks. */
struct open_node {
    pk_sample_node node;
    size_t indent; /* of its header; the lines that are indented further are its own */
    size_t first_record, first_inlinee;
};

struct text_parser {
    const struct sample_reading *reading;
    struct sample_work *work;
    struct sample_work draft; /* holds the function that is being parsed */
    unsigned worker;
    sample_loc mask;
    sample_functions *functions;

    struct sample_function function;
    size_t metadata_depth;
    VEC(struct open_node) open;
    sample_records records;
    VEC(pk_sample_node) inlinees;
    VEC(struct sample_frame) frames;
};

static void free_parser(struct text_parser *parser)
{
    arena_free(&parser->draft.arena);
    vec_free(&parser->open);
    vec_free(&parser->records);
    vec_free(&parser->inlinees);
    vec_free(&parser->frames);
}

static pk_error *bad_line(const char *expected, struct str line, const char *cause)
{
    return error_headline(error_new(PK_MALFORMED, "%s", cause), "%s%.*s", expected,
                          STR_EXCERPT(line));
}

static pk_error *open_node(struct text_parser *parser, pk_sample_node node, size_t indent)
{
    if (parser->open.count > PK_SAMPLE_MAX_DEPTH)
        return sample_too_deep();
    parser->metadata_depth = 0;
    TRY_ALLOC(vec_push(&parser->open, (struct open_node){node, indent, parser->records.count,
                                                         parser->inlinees.count}));
    return NULL;
}

/*
 * The draft has parents after their inlinees. A copy lies in the order of a walk, which halves its
 * time.
 */
static pk_error *keep_function(struct text_parser *parser, const pk_sample_node *draft)
{
    TRY(sample_take_flags(&parser->draft, &parser->function.flags));
    parser->function.node = sample_node_copy(parser->work, draft, 1);
    arena_reset(&parser->draft.arena);
    TRY(sample_take_flags(parser->work, &parser->function.flags));
    TRY_ALLOC(vec_push(parser->functions, parser->function));
    return NULL;
}

/* Moves the innermost node's parts into the draft, and the node into its parent or the function. */
static pk_error *close_node(struct text_parser *parser)
{
    struct open_node *open = &parser->open.items[--parser->open.count];
    pk_sample_node *node = &open->node;
    size_t records = parser->records.count - open->first_record;
    size_t inlinees = parser->inlinees.count - open->first_inlinee;
    if (records) {
        TRY_ALLOC(node->records = sample_alloc(&parser->draft, records, sizeof *node->records));
        memcpy(node->records, parser->records.items + open->first_record,
               records * sizeof *node->records);
    }
    if (inlinees) {
        TRY_ALLOC(node->inlinees = sample_alloc(&parser->draft, inlinees, sizeof *node));
        memcpy(node->inlinees, parser->inlinees.items + open->first_inlinee,
               inlinees * sizeof *node);
    }
    node->record_count = (uint32_t)records;
    node->inlinee_count = (uint32_t)inlinees;
    parser->records.count = open->first_record;
    parser->inlinees.count = open->first_inlinee;
    sample_node_tidy_top(&parser->draft, node);
    if (!parser->open.count)
        return keep_function(parser, node);
    TRY_ALLOC(vec_push(&parser->inlinees, *node));
    return NULL;
}

static pk_error *close_to_depth(struct text_parser *parser, size_t depth)
{
    while (parser->open.count && parser->open.items[parser->open.count - 1].indent >= depth)
        TRY(close_node(parser));
    return NULL;
}

static pk_error *parse_context(struct text_parser *parser, struct str context, struct str line,
                               name_id *leaf)
{
    parser->frames.count = 0;
    do {
        struct str name;
        struct sample_frame frame;
        if (!text_take_frame(&context, &name, &frame.site))
            return bad_line(EXPECTED_HEADER, line, "a frame of the context has no name");
        TRY(sample_intern(parser->reading, parser->worker, name, leaf));
        frame.name = *leaf;
        frame.site = context.size ? frame.site : 0;
        TRY_ALLOC(vec_push(&parser->frames, frame));
    } while (context.size);
    size_t count = parser->frames.count;
    struct sample_frame *frames = sample_alloc(parser->work, count, sizeof *frames);
    TRY_ALLOC(frames);
    parser->function.frames = memcpy(frames, parser->frames.items, count * sizeof *frames);
    parser->function.frame_count = (uint32_t)count;
    return NULL;
}

static pk_error *parse_header(struct text_parser *parser, struct str line)
{
    if (*line.data == '\t')
        return error_remedy(bad_line(EXPECTED_HEADER, line, "the line is indented with a tab"),
                            "indent with one space for each level");
    struct str name;
    pk_sample_node node = {0};
    if (!text_parse_header(str_trim(line), &name, &node.total, &node.head))
        return bad_line(EXPECTED_HEADER, line, "a line that is not indented starts a function");
    TRY(close_to_depth(parser, 0));
    parser->function = (struct sample_function){0};
    if (text_strip_brackets(&name))
        TRY(parse_context(parser, name, line, &node.name));
    else
        TRY(sample_intern(parser->reading, parser->worker, name, &node.name));
    return open_node(parser, node, 0);
}

static pk_error *parse_targets(struct text_parser *parser, const struct text_line *parsed,
                               pk_sample_record_kind kind, struct str line)
{
    for (struct str list = parsed->text; list.size;) {
        struct sample_record record = {.loc = parsed->loc, .kind = kind};
        struct str name;
        if (!text_take_target(&list, &name, &record.count))
            return bad_line(EXPECTED_BODY, line, "a target is not NAME:COUNT");
        TRY(sample_intern(parser->reading, parser->worker, name, &record.name));
        TRY_ALLOC(vec_push(&parser->records, record));
    }
    return NULL;
}

static pk_error *parse_inlinee(struct text_parser *parser, const struct text_line *parsed,
                               size_t depth)
{
    pk_sample_node node = {.site = parsed->loc, .total = parsed->number};
    struct str name = parsed->text;
    if (parser->function.frame_count)
        text_strip_brackets(&name);
    TRY(sample_intern(parser->reading, parser->worker, name, &node.name));
    return open_node(parser, node, depth);
}

static void apply_metadata(struct text_parser *parser, const struct text_line *parsed, size_t depth)
{
    pk_sample_node *node = &parser->open.items[parser->open.count - 1].node;
    bool is_top = parser->open.count == 1;
    parser->metadata_depth = depth;
    if (parsed->kind == TEXT_CHECKSUM) {
        node->checksum = parsed->number;
        parser->function.flags |= is_top ? SAMPLE_HAS_CHECKSUM : 0;
    } else if (parsed->kind == TEXT_ATTRIBUTES) {
        node->attributes = (uint32_t)parsed->number;
        parser->function.flags |= node->attributes & PK_SAMPLE_SHOULD_INLINE ? SAMPLE_ADVISES : 0;
    } else if (is_top) {
        parser->function.flags |= SAMPLE_IS_FLAT;
    }
}

static pk_error *parse_body(struct text_parser *parser, struct str line, size_t depth)
{
    struct text_line parsed = {0};
    if (!parser->open.count)
        return bad_line(EXPECTED_HEADER, line, "the first function's header is indented");
    if (!text_parse_body(str_from(line, depth), &parsed))
        return bad_line(EXPECTED_BODY, line,
                        line.data[depth] == '\t' ? "the line is indented with a tab"
                                                 : "it is no count, inlined callee or metadata");
    TRY(close_to_depth(parser, depth));
    if (parsed.kind >= TEXT_CHECKSUM) {
        apply_metadata(parser, &parsed, depth);
        return NULL;
    }
    if (depth == parser->metadata_depth)
        return bad_line("Found non-metadata after metadata: ", line,
                        "lines that start with ! come last in their function");
    parsed.loc &= parser->mask;
    if (parsed.kind == TEXT_INLINEE)
        return parse_inlinee(parser, &parsed, depth);
    if (parsed.kind == TEXT_VTABLES)
        return parse_targets(parser, &parsed, PK_SAMPLE_VTABLE, line);
    TRY_ALLOC(vec_push(&parser->records,
                       (struct sample_record){.loc = parsed.loc, .count = parsed.number}));
    return parsed.text.size ? parse_targets(parser, &parsed, PK_SAMPLE_CALL, line) : NULL;
}

static pk_error *fault_at(const struct input_file *infile, uint64_t offset, pk_error *error)
{
    uint64_t number;
    pk_error *unknown = line_number_at(infile, offset, &number);
    if (!unknown)
        return error_at_line_as_llvm(error, number);
    pk_error_free(error);
    return unknown;
}

/* Indentation is rarely long, so eight spaces at a time beats a call. */
static size_t count_indent(struct str line)
{
    size_t depth = 0;
    for (; depth + sizeof(uint64_t) <= line.size; depth += sizeof(uint64_t)) {
        uint64_t others = load_u64(line.data + depth) ^ UINT64_C(0x2020202020202020);
        if (others)
            return depth + ((size_t)__builtin_ctzll(others) / 8);
    }
    while (depth < line.size && line.data[depth] == ' ')
        depth++;
    return depth;
}

static bool is_content(struct str line, size_t depth)
{
    if (depth == line.size)
        return false;
    return *str_trim(str_from(line, depth)).data != '#';
}

static pk_error *parse_lines(struct text_parser *parser, struct line_stream *stream, uint64_t end)
{
    bool started = stream->next == 0;
    if (!started) {
        stream->next--;
        TRY(line_stream_skip(stream, end));
    }
    for (uint64_t offset = stream->next; started || offset < end; offset = stream->next) {
        struct str line;
        TRY(line_stream_next(stream, &line));
        if (!line.data)
            break;
        line = str_trim_end(line);
        size_t depth = count_indent(line);
        if (!is_content(line, depth) || (depth && !started))
            continue;
        if (!depth && offset >= end)
            break;
        started = true;
        pk_error *error = depth ? parse_body(parser, line, depth) : parse_header(parser, line);
        if (UNLIKELY(error))
            return fault_at(stream->infile, offset, error);
    }
    return close_to_depth(parser, 0);
}

static pk_error *parse_chunk(void *context, size_t chunk, unsigned worker, sample_functions *found)
{
    const struct sample_reading *reading = context;

    SCOPED(free_parser)
    struct text_parser parser = {.reading = reading,
                                 .work = &reading->work[worker],
                                 .worker = worker,
                                 .mask = sample_loc_mask(reading->options, reading->flags),
                                 .functions = found};
    SCOPED(buffer_free) struct buffer buffer = {0};
    struct line_stream stream = {
        .infile = reading->infile, .buffer = &buffer, .next = chunk * CHUNK_SIZE};
    return parse_lines(&parser, &stream, stream.next + CHUNK_SIZE);
}

static pk_error *mixed_kinds(size_t some, size_t all, const char *feature)
{
    pk_error *error =
        error_new(PK_MALFORMED, "%zu of its %zu functions have %s, and the others have none", some,
                  all, feature);
    return error_remedy(error, "put each kind into a file of its own");
}

static size_t count_checksums(const sample_functions *functions)
{
    size_t checksums = 0;
    for (size_t i = 0; i < functions->count; i++)
        checksums += (functions->items[i].flags & SAMPLE_HAS_CHECKSUM) != 0;
    return checksums;
}

static pk_error *set_flags(struct sample_reading *reading)
{
    sample_functions *functions = &reading->functions;
    size_t contexts = 0;
    for (size_t i = 0; i < functions->count; i++) {
        contexts += functions->items[i].frame_count > 0;
        reading->flags |= functions->items[i].node.checksum ? PK_SAMPLE_PROBES : 0;
        reading->flags |= functions->items[i].flags & SAMPLE_ADVISES ? PK_SAMPLE_PRE_INLINED : 0;
    }
    if (contexts && contexts < functions->count)
        return mixed_kinds(contexts, functions->count, "a calling context");
    reading->flags |= contexts ? PK_SAMPLE_CONTEXTS : 0;
    if (!(reading->flags & PK_SAMPLE_PROBES) || count_checksums(functions) == functions->count)
        return NULL;
    /* A function that repeats needs its checksum only once. */
    TRY(sample_functions_sort_and_sum(reading->env, functions, reading->work));
    size_t checksums = count_checksums(functions);
    return checksums < functions->count
               ? mixed_kinds(checksums, functions->count, "a pseudo-probe checksum")
               : NULL;
}

pk_error *sample_read_text(struct sample_reading *reading)
{
    TRY(sample_read_chunks(reading->env, (reading->infile->size + CHUNK_SIZE - 1) / CHUNK_SIZE,
                           parse_chunk, reading, 0, &reading->functions));

    return set_flags(reading);
}
