/*
 * A rule makes one shape stand for another wherever it is completed. Whatever was built on the
 * replaced shape before then would keep its old meaning, so only an unused shape can be replaced.
 */
#include "symbol/mangling/rules.h"

#include "base/str.h"
#include "symbol/mangling/parser.h"
#include "symbol/name.h"

typedef struct shape fragment_parser(struct mangling *m);

struct rule_reader {
    struct mangling_rules *rules;
    struct shape_map uses;
    bool out_of_memory;
};

static struct shape replace(void *context, struct shape shape)
{
    const struct mangling_rules *rules = context;
    const uint32_t *index = shape_map_find(&rules->replaced, shape);
    return index ? rules->replacements.items[*index] : shape;
}

static struct shape replace_and_count(void *context, struct shape shape)
{
    struct rule_reader *reader = context;
    shape = replace(reader->rules, shape);
    uint32_t *uses = shape_map_insert(&reader->uses, shape, 0);
    if (uses)
        *uses = MIN(*uses + 1, 2);
    else
        reader->out_of_memory = true;
    return shape;
}

/* A rule may also name the namespace std, or a template by its abbreviation. */
static struct shape name_fragment(struct mangling *m)
{
    if (m->end - m->at == 2 && take_text(m, "St"))
        return mangling_std(m);
    return peek(m, 0) == 'S' ? mangling_type(m) : mangling_name(m, NULL);
}

static fragment_parser *parser_for_kind(struct str kind)
{
    if (str_equal(kind, STR("name")))
        return name_fragment;
    if (str_equal(kind, STR("type")))
        return mangling_type;
    return str_equal(kind, STR("encoding")) ? mangling_encoding : NULL;
}

static pk_error *read_fragment(struct rule_reader *reader, struct str kind, struct str text,
                               struct shape *shape)
{
    fragment_parser *parse = parser_for_kind(kind);
    if (!parse)
        return error_remedy(
            error_new(PK_MALFORMED,
                      "Invalid kind, expected 'name', 'type', or 'encoding', found '%.*s'",
                      STR_EXCERPT(kind)),
            "start the line with one of those words");
    struct mangling m;
    mangling_start(&m, text, (struct shape_filter){replace_and_count, reader});
    *shape = parse(&m);
    TRY_ALLOC(!reader->out_of_memory);
    if (parsed_whole(&m))
        return NULL;
    return error_remedy(error_new(PK_MALFORMED, "Could not demangle '%.*s' as a <%.*s>",
                                  STR_EXCERPT(text), STR_ARG(kind)),
                        "write it as it stands in a symbol, without _Z: 3foo, or N3foo3barE");
}

static bool is_used_once(const struct rule_reader *reader, struct shape shape)
{
    const uint32_t *uses = shape_map_find(&reader->uses, shape);
    return uses && *uses == 1;
}

static pk_error *add_replacement(struct rule_reader *reader, struct shape from, struct shape to)
{
    struct mangling_rules *rules = reader->rules;
    TRY_ALLOC(vec_push(&rules->replacements, to));
    TRY_ALLOC(shape_map_insert(&rules->replaced, from, (uint32_t)rules->replacements.count - 1));
    return NULL;
}

static pk_error *read_rule(struct rule_reader *reader, struct str line)
{
    struct str rest = line;
    struct str kind = str_take_word(&rest);
    struct str first_text = str_take_word(&rest);
    struct str second_text = str_take_word(&rest);
    if (!second_text.size || (rest.size && *rest.data != '#'))
        return error_remedy(error_new(PK_MALFORMED,
                                      "Expected 'kind mangled_name mangled_name', found '%.*s'",
                                      STR_EXCERPT(line)),
                            "write a rule such as 'name 3foo 3bar'; a list of 'OLD NEW' symbols "
                            "is for " SETTING(renames) " in a merge");
    struct shape first = NO_SHAPE;
    struct shape second = NO_SHAPE;
    TRY(read_fragment(reader, kind, first_text, &first));
    TRY(read_fragment(reader, kind, second_text, &second));
    if (shape_equal(first, second))
        return NULL;
    if (is_used_once(reader, first))
        return add_replacement(reader, first, second);
    if (is_used_once(reader, second))
        return add_replacement(reader, second, first);
    return error_remedy(error_new(PK_MALFORMED,
                                  "Manglings '%.*s' and '%.*s' have both been used in prior "
                                  "remappings",
                                  STR_EXCERPT(first_text), STR_EXCERPT(second_text)),
                        "move this rule earlier in the file");
}

pk_error *mangling_rules_parse(struct mangling_rules *rules, struct str text)
{
    struct rule_reader reader = {.rules = rules};
    struct lines lines = {.rest = text};
    pk_error *error = NULL;
    for (struct str line; !error && lines_next_content(&lines, &line);)
        error = read_rule(&reader, line);
    shape_map_free(&reader.uses);
    return error_at_line(error, lines.number);
}

void mangling_rules_free(struct mangling_rules *rules)
{
    shape_map_free(&rules->replaced);
    vec_free(&rules->replacements);
}

struct symbol_key mangling_key(const struct mangling_rules *rules, struct str name)
{
    struct str symbol = mangled_part(name);
    struct mangling m;
    mangling_start(&m, symbol, (struct shape_filter){replace, (void *)rules});
    struct shape shape = mangling_symbol(&m);
    if (!parsed_whole(&m)) {
        shape = shape_of_identifier(name.data, name.size);
        return (struct symbol_key){shape, shape};
    }
    if (symbol.size != name.size) {
        struct str before = str_before(name, (size_t)(symbol.data - name.data));
        struct str after = str_from(name, before.size + symbol.size);
        shape = shape_append(shape, shape_of_identifier(before.data, before.size));
        shape = shape_append(shape, shape_of_identifier(after.data, after.size));
    }
    return (struct symbol_key){shape, shape_append(shape, m.detail)};
}
