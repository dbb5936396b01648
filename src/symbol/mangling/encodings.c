/* <encoding>: functions, data and the special names of vtables, thunks and guards. */
#include "symbol/mangling/parser.h"

static const struct production special_names[] = {
    {"TV", "t"}, {"TT", "t"}, {"TI", "t"}, {"TS", "t"},  {"TC", "t#_t"}, {"TA", "a"},
    {"TW", "n"}, {"TH", "n"}, {"GV", "n"}, {"GTt", "c"}, {"GTn", "c"},   {"", ""},
};

/* An offset follows the layout of a class, so a thunk stays equivalent when it changes. */
static struct shape call_offset(struct mangling *m)
{
    if (!is_one_of(peek(m, 0), "hv"))
        return reject(m);
    const char *offsets = peek(m, 0) == 'v' ? "#_#_" : "#_";
    struct shape kind = take_code(m, 1);
    m->detail = mangling_operands(m, m->detail, offsets);
    return kind;
}

static struct shape reference_temporary(struct mangling *m)
{
    struct shape name = mangling_operands(m, CODE("GR"), "n");
    const char *number = m->at;
    if (m->at != m->end)
        mangling_index(m, 36);
    return shape_append(name, code_since(m, number));
}

static struct shape special_name(struct mangling *m)
{
    const struct production *row = mangling_match(m, special_names);
    if (row)
        return mangling_production(m, row);
    if (take_text(m, "GR"))
        return reference_temporary(m);
    if (take_text(m, "GI"))
        return shape_append(CODE("GI"), mangling_module(m, NO_SHAPE));
    expect(m, 'T');
    struct shape thunk = take(m, 'c') ? call_offset(m) : NO_SHAPE;
    return mangling_operands(m, shape_append(thunk, call_offset(m)), "c");
}

static bool at_end_of_encoding(const struct mangling *m)
{
    char next = peek(m, 0);
    return next == '\0' || next == 'E' || next == '.' || next == '_';
}

static struct shape function_or_data(struct mangling *m)
{
    struct signature_hints hints = {0};
    struct shape name = mangling_name(m, &hints);
    if (at_end_of_encoding(m))
        return name;
    struct shape shape = shape_append(name, hints.qualifiers);
    if (take_text(m, "Ua9enable_ifI"))
        shape = mangling_operands(m, shape, "*aE");
    if (hints.is_template && !hints.never_returns_type)
        shape = shape_append(CODE("F"), mangling_operands(m, shape, "t"));
    do
        shape = shape_append(shape, mangling_type(m));
    while (!at_end_of_encoding(m) && peek(m, 0) != 'Q');
    return complete(m, mangling_optional_constraint(m, shape));
}

static struct shape encoding(struct mangling *m)
{
    /* An encoding inside another has template parameters of its own. */
    size_t outer_first = m->first_argument, outer_end = m->end_argument;
    bool was_in_conversion = m->in_conversion_type;
    m->first_argument = outer_end;
    m->in_conversion_type = false;
    bool special = peek(m, 0) == 'T' || peek(m, 0) == 'G';
    struct shape shape = special ? complete(m, special_name(m)) : function_or_data(m);
    m->first_argument = outer_first;
    m->end_argument = outer_end;
    m->in_conversion_type = was_in_conversion;
    return shape;
}

struct shape mangling_encoding(struct mangling *m)
{
    return mangling_descend(m, encoding);
}

/* A whole symbol. One that is not mangled is an identifier, which a rule can rename too. */
struct shape mangling_symbol(struct mangling *m)
{
    /* Mach-O adds one underscore, and a block two more. */
    bool is_block = take_text(m, "___Z") || take_text(m, "____Z");
    if (!is_block && !take_text(m, "_Z") && !take_text(m, "__Z")) {
        const char *text = m->at;
        m->at = m->end;
        return complete(m, shape_of_identifier(text, (size_t)(m->end - text)));
    }
    struct shape shape = mangling_encoding(m);
    if (peek(m, 0) == '.' || (is_block && looking_at(m, "_block_invoke")))
        shape = shape_append(shape, take_code(m, (size_t)(m->end - m->at)));
    return shape;
}
