/* <expression>, as it appears in template arguments, decltype and constraints. */
#include "symbol/mangling/parser.h"

/* clang-format off */
/* Those that can also be the name of a function. Longer codes come first. */
static const struct production operators[] = {
    {"pp_", "e"}, {"mm_", "e"}, {"pp", "e"}, {"mm", "e"},
    {"ps", "e"}, {"ng", "e"}, {"ad", "e"}, {"de", "e"}, {"co", "e"}, {"nt", "e"}, {"aw", "e"},
    {"dl", "e"}, {"da", "e"},
    {"pl", "ee"}, {"mi", "ee"}, {"ml", "ee"}, {"dv", "ee"}, {"rm", "ee"},
    {"pL", "ee"}, {"mI", "ee"}, {"mL", "ee"}, {"dV", "ee"}, {"rM", "ee"},
    {"an", "ee"}, {"or", "ee"}, {"eo", "ee"}, {"ls", "ee"}, {"rs", "ee"},
    {"aN", "ee"}, {"oR", "ee"}, {"eO", "ee"}, {"lS", "ee"}, {"rS", "ee"},
    {"eq", "ee"}, {"ne", "ee"}, {"lt", "ee"}, {"gt", "ee"}, {"le", "ee"}, {"ge", "ee"},
    {"ss", "ee"}, {"aa", "ee"}, {"oo", "ee"}, {"aS", "ee"}, {"cm", "ee"},
    {"pm", "ee"}, {"pt", "ee"}, {"ds", "ee"}, {"ix", "ee"}, {"qu", "eee"},
    {"cl", "*eE"}, {"nw", "*e_t"}, {"na", "*e_t"},
    {"", ""},
};

static const struct production other_forms[] = {
    {"L_Z", "cE"}, {"LZ", "cE"}, {"gs", "e"}, {"dt", "ee"}, {"cp", "*eE"},
    {"dc", "te"}, {"sc", "te"}, {"cc", "te"}, {"rc", "te"},
    {"ti", "t"}, {"st", "t"}, {"at", "t"}, {"te", "e"}, {"sz", "e"}, {"az", "e"}, {"nx", "e"},
    {"sp", "e"}, {"sZ", "e"}, {"sP", "*aE"}, {"sy", "ee"}, {"tw", "e"}, {"tr", ""},
    {"il", "*eE"}, {"tl", "t*eE"}, {"pi", "*eE"}, {"di", "se"}, {"dx", "ee"}, {"dX", "eee"},
    {"fpT", ""}, {"fp", "q#_"}, {"fl", "oe"}, {"fr", "oe"}, {"fL", "oee"}, {"fR", "oee"},
    {"mc", "te#E"}, {"u", "s*aE"},
    {"", ""},
};
/* clang-format on */

bool mangling_at_operator(const struct mangling *m)
{
    return mangling_match(m, operators) != NULL;
}

static struct shape literal(struct mangling *m)
{
    /* As in clang, a rule about a builtin type does not reach the literals of that type. */
    bool builtin = peek(m, 0) >= 'a' && peek(m, 0) != 'u';
    struct shape type = builtin ? take_code(m, 1) : mangling_type(m);
    const char *value = m->at;
    while (is_one_of(peek(m, 0), "0123456789abcdefn_"))
        m->at++;
    struct shape shape = shape_append(shape_append(CODE("L"), type), code_since(m, value));
    expect(m, 'E');
    return shape;
}

static struct shape with_optional_arguments(struct mangling *m, struct shape name)
{
    return peek(m, 0) == 'I' ? mangling_specialise(m, name, NULL) : name;
}

static struct shape simple_id(struct mangling *m)
{
    return with_optional_arguments(m, mangling_source_name(m));
}

static struct shape unresolved_type(struct mangling *m)
{
    if (peek(m, 0) == 'T')
        return with_optional_arguments(m, mangling_remember(m, mangling_template_parameter(m)));
    if (peek(m, 0) == 'S' && peek(m, 1) != 't')
        return with_optional_arguments(m, mangling_substitution(m));
    return mangling_type(m);
}

static struct shape base_unresolved_name(struct mangling *m)
{
    if (is_digit(peek(m, 0)))
        return simple_id(m);
    if (take_text(m, "dn"))
        return shape_append(CODE("dn"), is_digit(peek(m, 0)) ? simple_id(m) : unresolved_type(m));
    take_text(m, "on");
    return with_optional_arguments(m, mangling_operator_name(m, NULL));
}

static struct shape qualifier_levels(struct mangling *m, struct shape scope)
{
    while (more_before(m, 'E'))
        scope = shape_append(scope, simple_id(m));
    return scope;
}

/* What follows "sr". GCC writes a scope inside std as an ordinary type. */
static struct shape qualified_unresolved_name(struct mangling *m)
{
    struct shape scope = CODE("sr");
    if (is_digit(peek(m, 0)))
        scope = qualifier_levels(m, scope);
    else if (!looking_at(m, "NSt") && take(m, 'N'))
        scope = qualifier_levels(m, shape_append(scope, unresolved_type(m)));
    else
        scope = shape_append(scope, unresolved_type(m));
    return shape_append(scope, base_unresolved_name(m));
}

static struct shape conversion(struct mangling *m)
{
    struct shape head = shape_append(CODE("cv"), mangling_conversion_type(m));
    return mangling_operands(m, head, take(m, '_') ? "*eE" : "e");
}

static struct shape subobject(struct mangling *m)
{
    struct shape shape = mangling_operands(m, CODE("so"), "te#");
    const char *path = m->at;
    while (is_one_of(peek(m, 0), "_0123456789p"))
        m->at++;
    return mangling_operands(m, shape_append(shape, code_since(m, path)), "E");
}

static struct shape requirements(struct mangling *m, struct shape shape)
{
    static const struct production forms[] = {
        {"X", "e"}, {"N", ""}, {"R", "n"}, {"T", "t"}, {"Q", "e"}, {"", ""},
    };
    while (more_before(m, 'E'))
        shape = shape_append(shape, mangling_production(m, mangling_match(m, forms)));
    return shape;
}

static struct shape operation(struct mangling *m, const struct production *row)
{
    struct shape shape = mangling_production(m, row);
    bool is_new = row->code[0] == 'n' && is_one_of(row->code[1], "wa");
    return is_new && !take(m, 'E') ? mangling_operands(m, shape, "e") : shape;
}

static struct shape expression(struct mangling *m)
{
    if (peek(m, 0) == 'T')
        return mangling_template_parameter(m);
    if (peek(m, 0) == 'L' && peek(m, 1) != 'Z' && peek(m, 1) != '_' && take(m, 'L'))
        return literal(m);
    if (take_text(m, "sr"))
        return qualified_unresolved_name(m);
    if (take_text(m, "cv"))
        return conversion(m);
    if (take_text(m, "so"))
        return subobject(m);
    if (take_text(m, "rq"))
        return requirements(m, CODE("rq"));
    if (take_text(m, "rQ"))
        return requirements(m, mangling_operands(m, CODE("rQ"), "*t_"));
    if (looking_at(m, "fL") && is_digit(peek(m, 2)))
        return mangling_operands(m, take_code(m, 2), "#pq#_");
    const struct production *row = mangling_match(m, operators);
    if (!row)
        row = mangling_match(m, other_forms);
    return row ? operation(m, row) : base_unresolved_name(m);
}

struct shape mangling_expression(struct mangling *m)
{
    return mangling_descend(m, expression);
}
