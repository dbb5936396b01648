/*
 * The text format. Indentation gives the tree, and a function starts with a line that has none:
 *
 *     main:300:10             NAME:TOTAL:HEAD, or [CALLER:LOCATION @ ... @ NAME]:TOTAL:HEAD
 *      1: 100                 LOCATION: COUNT, where a location is LINE or LINE.DISCRIMINATOR
 *      2.1: 150 f:90 g:60     the same, with the targets of a call
 *      2.1: vtables _ZTV1A:7
 *      3: inlined:50          LOCATION: NAME:TOTAL starts an inlined callee
 *       1: 50
 *      !CFGChecksum: 12       metadata ends its node; also !Attributes: and !Flat
 *
 * The file is cut between functions, and each chunk is streamed through a small buffer. A
 * function's lines first go into flat lists, in which a name is only a number in the queue of
 * names. Once the function ends, the size of every array is known, and its tree is laid out in the
 * order of a walk.
 */
#include "base/find_bytes.h"
#include "base/text_chunks.h"
#include "formats/sample/chunks.h"
#include "formats/sample/read.h"
#include "formats/sample/text_line.h"

#define EXPECTED_HEADER "Expected 'mangled_name:NUM:NUM', found "
#define EXPECTED_BODY "Expected 'NUM[.NUM]: NUM[ mangled_name:NUM]*', found "

enum { CHUNK_SIZE = 1 << 20, READ_SIZE = 64 << 10 };

struct draft_node {
    sample_loc site;
    uint64_t total, checksum;
    pk_sample_node *placed, *next_inlinee;
    struct sample_record *next_record;
    size_t indent; /* of its header; the lines that are indented further are its own */
    uint32_t parent, depth, name, attributes, record_count, inlinee_count;
};

struct draft_record {
    sample_loc loc;
    uint64_t count;
    uint32_t name, owner;
    pk_sample_record_kind kind;
};

struct text_parser {
    const struct sample_reading *reading;
    struct sample_work *work;
    unsigned worker;
    sample_loc mask;
    sample_functions *functions;

    /* Of the function that is being parsed. */
    struct sample_function function;
    VEC(struct draft_node) nodes; /* in the order of the file */
    VEC(struct draft_record) records;
    VEC(struct sample_frame) frames;
    uint32_t innermost;                     /* the node that the last line belonged to or started */
    uint32_t open[PK_SAMPLE_MAX_DEPTH + 1]; /* by depth: that node and those around it */
    size_t metadata_depth;
    VEC(name_id) ids;    /* by number in the queue; number 0 is a line's lack of a name */
    sample_texts queued; /* the names that have no id yet; they point into the buffer */
};

static void free_parser(struct text_parser *parser)
{
    vec_free(&parser->nodes);
    vec_free(&parser->records);
    vec_free(&parser->frames);
    vec_free(&parser->ids);
    vec_free(&parser->queued);
}

static pk_error *bad_line(const char *expected, struct str line, const char *cause)
{
    return error_headline(error_new(PK_MALFORMED, "%s", cause), "%s%.*s", expected,
                          STR_EXCERPT(line));
}

static ALWAYS_INLINE pk_error *queue_name(struct text_parser *parser, struct str name,
                                          uint32_t *number)
{
    if (UNLIKELY(name.size > MAX_NAME_SIZE))
        return name_check_size(name);
    *number = (uint32_t)(parser->ids.count + parser->queued.count);
    TRY_ALLOC(*number < NO_INDEX && vec_push(&parser->queued, name));
    return NULL;
}

static pk_error *intern_queued(struct text_parser *parser)
{
    size_t count = parser->queued.count;
    if (!count)
        return NULL;
    TRY_ALLOC(vec_reserve(&parser->ids, count));
    parser->ids.count += count;
    parser->queued.count = 0;
    return name_pool_intern_all(
        parser->reading->pool, parser->reading->first_worker + parser->worker, parser->queued.items,
        count, parser->ids.items + parser->ids.count - count);
}

static pk_error *place_tree(struct text_parser *parser)
{
    struct draft_node *drafts = parser->nodes.items;
    const name_id *ids = parser->ids.items;
    for (size_t i = 0; i < parser->nodes.count; i++) {
        struct draft_node *draft = &drafts[i];
        pk_sample_node *node = draft->placed =
            i ? drafts[draft->parent].next_inlinee++ : &parser->function.node;
        draft->next_record = sample_alloc(parser->work, draft->record_count, sizeof *node->records);
        draft->next_inlinee = sample_alloc(parser->work, draft->inlinee_count, sizeof *node);
        TRY_ALLOC(!(parser->work->flags & SAMPLE_NO_MEMORY));
        *node = (pk_sample_node){draft->site,         draft->total,         i ? 0 : node->head,
                                 draft->checksum,     draft->next_record,   draft->next_inlinee,
                                 draft->record_count, draft->inlinee_count, ids[draft->name],
                                 draft->attributes};
    }
    for (size_t i = 0; i < parser->records.count; i++) {
        const struct draft_record *draft = &parser->records.items[i];
        *drafts[draft->owner].next_record++ =
            (struct sample_record){draft->loc, draft->count, ids[draft->name], draft->kind};
    }
    /* A lone input's trees are tidied when its names get their final numbers. */
    for (size_t i = parser->nodes.count; !parser->reading->is_alone && i--;)
        sample_node_tidy_top(parser->work, drafts[i].placed);
    return NULL;
}

static pk_error *end_function(struct text_parser *parser)
{
    struct sample_function *function = &parser->function;
    if (parser->nodes.count) {
        TRY(intern_queued(parser));
        TRY(place_tree(parser));
        function->frame_count = (uint32_t)parser->frames.count;
        function->frames =
            sample_alloc(parser->work, function->frame_count, sizeof *function->frames);
        TRY(sample_take_flags(parser->work, &function->flags));
        for (size_t i = 0; i < function->frame_count; i++)
            function->frames[i] = (struct sample_frame){
                parser->frames.items[i].site, parser->ids.items[parser->frames.items[i].name]};
        TRY_ALLOC(vec_push(parser->functions, *function));
    }
    *function = (struct sample_function){0};
    parser->nodes.count = parser->records.count = parser->frames.count = parser->ids.count = 0;
    parser->metadata_depth = parser->innermost = 0;
    TRY_ALLOC(vec_push(&parser->ids, 0));
    return NULL;
}

static pk_error *parse_context(struct text_parser *parser, struct str context, struct str line,
                               uint32_t *leaf)
{
    do {
        struct str name;
        sample_loc site;
        if (!text_take_frame(&context, &name, &site))
            return bad_line(EXPECTED_HEADER, line, "a frame of the context has no name");
        TRY(queue_name(parser, name, leaf));
        TRY_ALLOC(vec_push(&parser->frames, (struct sample_frame){context.size ? site : 0, *leaf}));
    } while (context.size);
    return NULL;
}

static pk_error *parse_header(struct text_parser *parser, struct str line)
{
    if (*line.data == '\t')
        return error_remedy(bad_line(EXPECTED_HEADER, line, "the line is indented with a tab"),
                            "indent with one space for each level");
    TRY(end_function(parser));
    struct str name;
    struct draft_node node = {0};
    if (!text_parse_header(str_trim(line), &name, &node.total, &parser->function.node.head))
        return bad_line(EXPECTED_HEADER, line, "a line that is not indented starts a function");
    TRY(text_strip_brackets(&name) ? parse_context(parser, name, line, &node.name)
                                   : queue_name(parser, name, &node.name));
    TRY_ALLOC(vec_push(&parser->nodes, node));
    return NULL;
}

static ALWAYS_INLINE pk_error *add_record(struct text_parser *parser, struct draft_record record)
{
    record.owner = parser->innermost;
    TRY_ALLOC(++parser->nodes.items[record.owner].record_count &&
              vec_push(&parser->records, record));
    return NULL;
}

static pk_error *parse_targets(struct text_parser *parser, struct str list, sample_loc loc,
                               pk_sample_record_kind kind, struct str line)
{
    while (list.size) {
        struct draft_record record = {.loc = loc, .kind = kind};
        struct str name;
        if (!text_take_target(&list, &name, &record.count))
            return bad_line(EXPECTED_BODY, line, "a target is not NAME:COUNT");
        TRY(queue_name(parser, name, &record.name));
        TRY(add_record(parser, record));
    }
    return NULL;
}

static ALWAYS_INLINE pk_error *add_inlinee(struct text_parser *parser,
                                           const struct text_line *parsed, size_t indent)
{
    struct str name = parsed->text;
    if (parser->frames.count)
        text_strip_brackets(&name);
    uint32_t number = 0, parent = parser->innermost, depth = parser->nodes.items[parent].depth + 1;
    TRY(queue_name(parser, name, &number));
    if (depth > PK_SAMPLE_MAX_DEPTH)
        return sample_too_deep();
    parser->nodes.items[parent].inlinee_count++;
    parser->open[depth] = parser->innermost = (uint32_t)parser->nodes.count;
    parser->metadata_depth = 0;
    TRY_ALLOC(vec_push(&parser->nodes, (struct draft_node){.site = parsed->loc,
                                                           .total = parsed->number,
                                                           .indent = indent,
                                                           .parent = parent,
                                                           .depth = depth,
                                                           .name = number}));
    return NULL;
}

static pk_error *bad_body(struct str line, size_t depth)
{
    return bad_line(EXPECTED_BODY, line,
                    line.data[depth] == '\t' ? "the line is indented with a tab"
                                             : "it is no count, inlined callee or metadata");
}

static pk_error *parse_metadata(struct text_parser *parser, struct str line, size_t depth)
{
    enum text_line_kind kind;
    uint64_t number = 0;
    if (!text_parse_metadata(str_from(line, depth), &kind, &number))
        return bad_body(line, depth);
    struct draft_node *node = &parser->nodes.items[parser->innermost];
    parser->metadata_depth = depth;
    if (kind == TEXT_CHECKSUM) {
        node->checksum = number;
        parser->function.flags |= node->depth ? 0 : SAMPLE_HAS_CHECKSUM;
    } else if (kind == TEXT_ATTRIBUTES) {
        node->attributes = (uint32_t)number;
        parser->function.flags |= number & PK_SAMPLE_SHOULD_INLINE ? SAMPLE_ADVISES : 0;
    } else if (!node->depth) {
        parser->function.flags |= SAMPLE_IS_FLAT;
    }
    return NULL;
}

static ALWAYS_INLINE pk_error *parse_body(struct text_parser *parser, struct str line, size_t depth)
{
    if (!parser->nodes.count)
        return bad_line(EXPECTED_HEADER, line, "the first function's header is indented");
    /* With one space for each level, the node is known without a search. */
    const struct draft_node *last = &parser->nodes.items[parser->innermost];
    if (LIKELY(last->indent == last->depth))
        parser->innermost = parser->open[MIN(depth - 1, last->depth)];
    while (parser->nodes.items[parser->innermost].indent >= depth)
        parser->innermost = parser->nodes.items[parser->innermost].parent;
    struct text_line parsed;
    if (!text_parse_usual_body(str_from(line, depth), &parsed)) {
        if (line.data[depth] == '!')
            return parse_metadata(parser, line, depth);
        struct text_line unusual = {0}; /* so that `parsed` can stay in registers */
        if (!text_parse_body(str_from(line, depth), &unusual))
            return bad_body(line, depth);
        parsed = unusual;
    }
    if (depth == parser->metadata_depth)
        return bad_line("Found non-metadata after metadata: ", line,
                        "lines that start with ! come last in their function");
    parsed.loc &= parser->mask;
    if (parsed.kind == TEXT_INLINEE)
        return add_inlinee(parser, &parsed, depth);
    if (parsed.kind == TEXT_VTABLES)
        return parse_targets(parser, parsed.text, parsed.loc, PK_SAMPLE_VTABLE, line);
    TRY(add_record(parser, (struct draft_record){.loc = parsed.loc, .count = parsed.number}));
    return parsed.text.size ? parse_targets(parser, parsed.text, parsed.loc, PK_SAMPLE_CALL, line)
                            : NULL;
}

/* The line ends in a newline, and a whole block can be read from anywhere in it. */
static ALWAYS_INLINE size_t count_indent(const char *line)
{
    size_t depth = 0;
    uint64_t others;
    while (UNLIKELY(!(others = ~byte_mask(line + depth, ' '))))
        depth += MASK_BLOCK;
    return depth + (size_t)__builtin_ctzll(others);
}

static ALWAYS_INLINE bool is_content(struct str line, size_t depth)
{
    return depth < line.size &&
           (is_digit(line.data[depth]) || *str_trim(str_from(line, depth)).data != '#');
}

/* Parses the whole lines of the text. *used is where the rest, or the faulty line, starts. */
static pk_error *parse_lines(struct text_parser *parser, struct str text, size_t *used)
{
    size_t start = 0;
    for (size_t done = 0; done < text.size; done += FIND_BYTES_STEP) {
        found_offsets ends;
        size_t count = find_bytes(str_from(text, done), '\n', ends);
        for (size_t i = 0; i < count; *used = start = done + ends[i++] + 1) {
            struct str line = str_trim_end((struct str){text.data + start, done + ends[i] - start});
            size_t depth = count_indent(line.data);
            if (is_content(line, depth))
                TRY(depth ? parse_body(parser, line, depth) : parse_header(parser, line));
        }
    }
    return NULL;
}

static pk_error *fault_at(const struct input_file *infile, uint64_t offset, pk_error *error)
{
    uint64_t number;
    pk_error *unknown = text_line_number(infile, offset, &number);
    if (!unknown)
        return error_at_line_as_llvm(error, number);
    pk_error_free(error);
    return unknown;
}

struct text_reading {
    const struct sample_reading *reading;
    struct text_chunks chunks;
};

static pk_error *parse_chunk(void *context, size_t chunk, unsigned worker, sample_functions *found)
{
    const struct text_reading *job = context;
    const struct sample_reading *reading = job->reading;
    SCOPED(free_parser)
    struct text_parser parser = {.reading = reading,
                                 .work = sample_reading_work(reading, worker),
                                 .worker = worker,
                                 .mask = sample_loc_mask(reading->options, reading->flags),
                                 .functions = found};
    SCOPED(buffer_free) struct buffer buffer = {0};
    for (uint64_t at = job->chunks.starts[chunk], end = job->chunks.starts[chunk + 1]; at < end;) {
        /* The step grows with a long line, so that it is searched few times. */
        size_t step = MIN(MAX(READ_SIZE, buffer.size), end - at), used = 0;
        char *to = buffer_space(&buffer, step + 1 + MASK_BLOCK);
        TRY_ALLOC(to);
        TRY(input_file_read(reading->infile, at, to, step));
        memset(to + step, '\n', 1 + MASK_BLOCK);
        at += step;
        buffer.size += step;
        pk_error *error =
            parse_lines(&parser, (struct str){buffer.data, buffer.size + (at == end)}, &used);
        if (error)
            return fault_at(reading->infile, at - buffer.size + used, error);
        TRY(intern_queued(&parser));
        buffer.size -= MIN(used, buffer.size);
        memmove(buffer.data, buffer.data + used, buffer.size);
    }
    return end_function(&parser);
}

static bool starts_function(struct str previous_line, struct str line)
{
    return line.size && *line.data != ' ' && is_content(str_trim_end(line), 0);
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
    for (size_t i = 0; i < functions->count; i++) {
        sample_node_tidy(sample_reading_work(reading, 0), &functions->items[i].node, NULL);
        TRY(sample_take_flags(sample_reading_work(reading, 0), &functions->items[i].flags));
    }
    TRY(sample_functions_sort_and_sum(reading->env, functions, &reading->workers));
    size_t checksums = count_checksums(functions);
    return checksums < functions->count
               ? mixed_kinds(checksums, functions->count, "a pseudo-probe checksum")
               : NULL;
}

pk_error *sample_read_text(struct sample_reading *reading)
{
    struct text_reading job = {.reading = reading};
    pk_error *error =
        text_chunks_cut(reading->env, reading->infile, CHUNK_SIZE, starts_function, &job.chunks);
    if (!error)
        error = sample_read_chunks(reading->env, job.chunks.count, parse_chunk, &job, 0,
                                   &reading->functions);
    text_chunks_free(&job.chunks);
    TRY(error);
    return set_flags(reading);
}
