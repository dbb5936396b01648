/* Template arguments, the parameters that refer back to them, and constraints. */
#include "symbol/mangling/parser.h"

static const struct production parameter_declarations[] = {
    {"Ty", ""}, {"Tk", "n"}, {"Tn", "t"}, {"Tp", "d"}, {"", ""},
};

static const struct production argument_forms[] = {
    {"X", "eE"},
    {"J", "*aE"},
    {"I", "*aE"}, /* a pack, in libstdc++ symbols that keep an older mangling */
    {"", ""},
};

bool mangling_at_parameter_declaration(const struct mangling *m)
{
    return peek(m, 0) == 'T' && is_one_of(peek(m, 1), "yknpt");
}

struct shape mangling_optional_constraint(struct mangling *m, struct shape head)
{
    if (!take(m, 'Q'))
        return head;
    /* A constraint may use the parameters of enclosing templates, which are not tracked. */
    bool was_unbound = m->unbound_parameters;
    m->unbound_parameters = true;
    struct shape constrained = mangling_operands(m, shape_append(head, CODE("Q")), "e");
    m->unbound_parameters = was_unbound;
    return constrained;
}

static struct shape parameter_declaration(struct mangling *m)
{
    if (!take_text(m, "Tt"))
        return mangling_production(m, mangling_match(m, parameter_declarations));
    struct shape shape = CODE("Tt");
    while (more_before(m, 'E'))
        shape = mangling_optional_constraint(m, mangling_operands(m, shape, "d"));
    return shape;
}

struct shape mangling_parameter_declaration(struct mangling *m)
{
    return mangling_descend(m, parameter_declaration);
}

static struct shape template_argument(struct mangling *m)
{
    if (peek(m, 0) == 'L')
        return mangling_expression(m);
    if (mangling_at_parameter_declaration(m))
        return mangling_operands(m, NO_SHAPE, "da");
    const struct production *form = mangling_match(m, argument_forms);
    return form ? mangling_production(m, form) : mangling_type(m);
}

struct shape mangling_template_argument(struct mangling *m)
{
    return mangling_descend(m, template_argument);
}

static void bind_next_parameter(struct mangling *m, struct shape argument)
{
    if (m->end_argument == MANGLING_MAX_TEMPLATE_ARGUMENTS)
        reject(m);
    else
        m->arguments[m->end_argument++] = argument;
}

/* Applies the arguments that follow to `name`. Those in an encoding's name bind its parameters. */
struct shape mangling_specialise(struct mangling *m, struct shape name,
                                 struct signature_hints *hints)
{
    expect(m, 'I');
    if (hints) {
        hints->is_template = true;
        m->end_argument = m->first_argument;
    }
    bool was_in_conversion = m->in_conversion_type;
    m->in_conversion_type = false;
    struct shape list = CODE("I");
    while (more_before(m, 'E')) {
        if (mangling_at_parameter_declaration(m))
            list = mangling_operands(m, list, "d");
        struct shape argument = mangling_template_argument(m);
        if (hints)
            bind_next_parameter(m, argument);
        list = mangling_optional_constraint(m, shape_append(list, argument));
    }
    m->in_conversion_type = was_in_conversion;
    return complete(m, shape_append(name, list));
}

struct shape mangling_template_parameter(struct mangling *m)
{
    const char *start = m->at;
    expect(m, 'T');
    bool of_inner_template = take(m, 'L');
    if (of_inner_template)
        mangling_index(m, 10);
    size_t position = m->first_argument + mangling_index(m, 10);
    struct shape as_written = code_since(m, start);
    if (of_inner_template || m->unbound_parameters || position >= m->end_argument)
        return as_written;
    m->detail = shape_append(m->detail, as_written);
    return m->arguments[position];
}
