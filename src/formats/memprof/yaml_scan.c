/* Block lists and mappings of single words, with flat bracketed lists and mappings as leaves. */
#include "formats/memprof/yaml_events.h"

enum { CHUNK_SIZE = 1 << 20 };

/* Without room, the scan fails and libyaml takes over, as for any other failure. */
static inline bool emit(struct yaml_scanner *scanner, enum event_kind kind, struct str text)
{
    return vec_push(&scanner->queue, (struct event){kind, text});
}

static inline size_t skip_spaces(struct str *rest)
{
    size_t count = 0;
    while (count < rest->size && rest->data[count] == ' ')
        count++;
    *rest = str_from(*rest, count);
    return count;
}

static inline bool skip_line_end(struct str *rest)
{
    skip_spaces(rest);
    return !rest->size || str_skip(rest, STR("\n")) || str_skip(rest, STR("\r\n"));
}

static inline bool is_word_byte(char byte)
{
    static const bool table[256] = {['0' ... '9'] = true, ['A' ... 'Z'] = true,
                                    ['a' ... 'z'] = true, ['_'] = true,
                                    ['.'] = true,         ['$'] = true};
    return table[(unsigned char)byte];
}

static bool scan_quoted(struct yaml_scanner *scanner, struct str *rest)
{
    size_t size = 0;
    while (size < rest->size && rest->data[size] >= ' ' && rest->data[size] <= '~' &&
           rest->data[size] != '\'')
        size++;
    struct str text = str_before(*rest, size);
    *rest = str_from(*rest, size);
    return str_skip(rest, STR("'")) && emit(scanner, EVENT_SCALAR, text);
}

static inline struct str take_word(struct str *rest)
{
    size_t size = 0;
    while (size < rest->size && is_word_byte(rest->data[size]))
        size++;
    struct str word = str_before(*rest, size);
    *rest = str_from(*rest, size);
    return word;
}

static inline bool scan_scalar(struct yaml_scanner *scanner, struct str *rest)
{
    struct str word = take_word(rest);
    return word.size ? emit(scanner, EVENT_SCALAR, word)
                     : str_skip(rest, STR("'")) && scan_quoted(scanner, rest);
}

/* After the opening bracket. A line may end after a comma if the next is indented. */
static bool scan_bracketed(struct yaml_scanner *scanner, struct str *text, enum event_kind kind)
{
    struct str rest = *text;
    if (!emit(scanner, kind, STR("")))
        return false;
    do {
        if (skip_line_end(&rest) && !skip_spaces(&rest))
            return false;
        if (kind == EVENT_MAPPING && !(scan_scalar(scanner, &rest) && str_skip(&rest, STR(": "))))
            return false;
        skip_spaces(&rest);
        if (!scan_scalar(scanner, &rest))
            return false;
    } while (str_skip(&rest, STR(",")));
    skip_spaces(&rest);
    *text = rest;
    return str_skip(text, kind == EVENT_MAPPING ? STR("}") : STR("]")) &&
           emit(scanner, EVENT_END, STR(""));
}

static bool scan_value(struct yaml_scanner *scanner)
{
    struct str *rest = &scanner->rest;
    scanner->wants_value = false;
    bool scanned = str_skip(rest, STR("{"))   ? scan_bracketed(scanner, rest, EVENT_MAPPING)
                   : str_skip(rest, STR("[")) ? scan_bracketed(scanner, rest, EVENT_LIST)
                                              : scan_scalar(scanner, rest);
    return scanned && skip_line_end(rest);
}

/* A list may stand in the column of the key that it belongs to. */
static bool open_block(struct yaml_scanner *scanner, size_t column, enum event_kind kind)
{
    size_t depth = scanner->depth;
    if (depth) {
        bool may_align = kind == EVENT_LIST && scanner->open[depth - 1].kind == EVENT_MAPPING;
        if (depth == MAX_SCANNED_DEPTH || column + may_align <= scanner->open[depth - 1].column)
            return false;
    }
    scanner->open[depth].column = column;
    scanner->open[scanner->depth++].kind = kind;
    scanner->has_root = true;
    return emit(scanner, kind, STR(""));
}

/* Gets to the block that has a dash or a key in this column. */
static bool enter_block(struct yaml_scanner *scanner, size_t column, enum event_kind kind)
{
    bool opens = scanner->wants_value || !scanner->has_root;
    scanner->wants_value = true;
    if (opens)
        return open_block(scanner, column, kind);
    for (; scanner->depth && scanner->open[scanner->depth - 1].column >= column; scanner->depth--) {
        if (scanner->open[scanner->depth - 1].column == column &&
            scanner->open[scanner->depth - 1].kind == kind)
            return true;
        if (!emit(scanner, EVENT_END, STR("")))
            return false;
    }
    return false;
}

static bool end_document(struct yaml_scanner *scanner)
{
    for (; scanner->depth; scanner->depth--)
        if (!emit(scanner, EVENT_END, STR("")))
            return false;
    return !scanner->wants_value;
}

static bool scan_entry(struct yaml_scanner *scanner, size_t column)
{
    struct str *rest = &scanner->rest;
    bool has_dash = str_skip(rest, STR("- "));
    if (has_dash) {
        if (!enter_block(scanner, column, EVENT_LIST))
            return false;
        column += 2 + skip_spaces(rest);
    }
    struct str after_key = *rest;
    struct str key = take_word(&after_key);
    if (!key.size || !str_skip(&after_key, STR(":")))
        return has_dash && scan_value(scanner);
    *rest = after_key;
    if (!enter_block(scanner, column, EVENT_MAPPING) || !emit(scanner, EVENT_SCALAR, key))
        return false;
    return skip_line_end(rest) || (rest->data != after_key.data && scan_value(scanner));
}

static bool scan_line(struct yaml_scanner *scanner)
{
    struct str *rest = &scanner->rest;
    if (!rest->size)
        return end_document(scanner) && emit(scanner, EVENT_END, STR(""));
    size_t column = skip_spaces(rest);
    if (skip_line_end(rest))
        return true;
    if (*rest->data == '#') {
        struct str comment = str_trim_end(str_take_until(rest, '\n'));
        return str_find(comment, '\r') == comment.size;
    }
    bool starts_document = !column && str_skip(rest, STR("---"));
    if (starts_document || (!column && str_skip(rest, STR("...")))) {
        scanner->has_root = !starts_document;
        return end_document(scanner) && skip_line_end(rest);
    }
    return scan_entry(scanner, column);
}

pk_error *yaml_scan(struct yaml_scanner *scanner)
{
    scanner->taken = scanner->queue.count = 0;
    while (!scanner->queue.count)
        if (!scan_line(scanner))
            return error_new(PK_UNSUPPORTED, "not the plain layout of YAML");
    return NULL;
}

/* Steps to the start of the next item of a list in this column, or else to the list's end. */
static bool find_item(struct str *rest, size_t column)
{
    for (struct str line = *rest; rest->size; *rest = line) {
        size_t indent = skip_spaces(&line);
        if (indent <= column && !str_starts_with(line, STR("#")) &&
            !skip_line_end(&(struct str){line.data, line.size}))
            return indent == column && str_starts_with(line, STR("- "));
        str_take_until(&line, '\n');
    }
    return false;
}

pk_error *yaml_take_long_list(struct yaml_scanner *scanner, yaml_chunks *chunks)
{
    struct str rest = scanner->rest;
    if (rest.size < 2 * CHUNK_SIZE || scanner->taken < scanner->queue.count ||
        !scanner->wants_value)
        return NULL;
    size_t column = skip_spaces(&(struct str){rest.data, rest.size});
    if (column < scanner->open[scanner->depth - 1].column ||
        !str_starts_with(str_from(rest, column), STR("- ")))
        return NULL;
    const char *start = rest.data;
    for (bool has_more = true; has_more;) {
        str_take_until(&rest, '\n');
        has_more = find_item(&rest, column);
        if (rest.data - start >= CHUNK_SIZE || (!has_more && chunks->count)) {
            TRY_ALLOC(vec_push(chunks, (struct str){start, (size_t)(rest.data - start)}));
            start = rest.data;
        }
    }
    if (chunks->count) {
        scanner->rest = rest;
        scanner->wants_value = false;
    }
    return NULL;
}
