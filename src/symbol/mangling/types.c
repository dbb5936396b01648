/* <type> */
#include "symbol/mangling/parser.h"

/* Types that a substitution never stands for. */
static const struct production builtin_types[] = {
    {"Da", ""},  {"Dc", ""},  {"Dd", ""},  {"De", ""}, {"Df", ""},  {"Dh", ""},
    {"Di", ""},  {"Dn", ""},  {"Ds", ""},  {"Du", ""}, {"Dk", "n"}, {"DK", "n"},
    {"DS", "t"}, {"DA", "t"}, {"DR", "t"}, {"", ""},
};

static const struct production compound_types[] = {
    {"P", "t"},   {"R", "t"},   {"O", "t"},  {"A", "x_t"}, {"M", "tt"},   {"Dp", "t"},
    {"DT", "eE"}, {"Dt", "eE"}, {"C", "t"},  {"G", "t"},   {"Dv", "x_t"}, {"DB", "x_"},
    {"DU", "x_"}, {"Ts", "n"},  {"Tu", "n"}, {"Te", "n"},  {"", ""},
};

static const struct production exception_specifications[] = {
    {"Do", ""}, {"DO", "eE"}, {"Dw", "*tE"}, {"Dx", ""}, {"", ""},
};

struct shape mangling_cv_qualifiers(struct mangling *m)
{
    const char *start = m->at;
    take(m, 'r');
    take(m, 'V');
    take(m, 'K');
    return code_since(m, start);
}

static bool at_function_type(const struct mangling *m)
{
    return peek(m, 0) == 'F' || mangling_match(m, exception_specifications);
}

static struct shape function_type(struct mangling *m, struct shape qualifiers)
{
    struct shape shape = shape_append(CODE("F"), qualifiers);
    for (const struct production *row; (row = mangling_match(m, exception_specifications));)
        shape = shape_append(shape, mangling_production(m, row));
    expect(m, 'F');
    take(m, 'Y'); /* extern "C" does not overload */
    while (more_before(m, 'E')) {
        bool ref_qualifier = is_one_of(peek(m, 0), "RO") && peek(m, 1) == 'E';
        shape = shape_append(shape, ref_qualifier ? take_code(m, 1) : mangling_type(m));
    }
    return shape;
}

/* All the qualifiers of a type together make one candidate for substitution. */
static struct shape qualified_type(struct mangling *m)
{
    if (peek(m, 0) == 'U' && is_digit(peek(m, 1))) {
        struct shape qualifier = take_code(m, 1);
        qualifier = shape_append(qualifier, mangling_identifier(m));
        if (peek(m, 0) == 'I')
            qualifier = mangling_specialise(m, qualifier, NULL);
        bool has_more = is_one_of(peek(m, 0), "UrVK");
        struct shape type = has_more ? mangling_descend(m, qualified_type) : mangling_type(m);
        return complete(m, shape_append(qualifier, type));
    }
    struct shape qualifiers = mangling_cv_qualifiers(m);
    return complete(m, at_function_type(m) ? function_type(m, qualifiers)
                                           : mangling_operands(m, qualifiers, "t"));
}

static struct shape vendor_type(struct mangling *m)
{
    struct shape name = mangling_source_name(m);
    return peek(m, 0) == 'I' ? mangling_specialise(m, name, NULL) : name;
}

static struct shape parameter_type(struct mangling *m)
{
    struct shape parameter = mangling_template_parameter(m);
    if (peek(m, 0) != 'I' || m->in_conversion_type)
        return parameter;
    return mangling_specialise(m, mangling_remember(m, parameter), NULL);
}

static struct shape substitutable_type(struct mangling *m)
{
    char first = peek(m, 0);
    if (first == 'N' || first == 'S' || is_digit(first))
        return mangling_name(m, NULL);
    const struct production *compound = mangling_match(m, compound_types);
    if (compound)
        return complete(m, mangling_production(m, compound));
    if (is_one_of(first, "rVK") || (first == 'U' && is_digit(peek(m, 1))) || at_function_type(m))
        return qualified_type(m);
    if (take(m, 'u'))
        return vendor_type(m);
    return first == 'T' ? parameter_type(m) : mangling_name(m, NULL);
}

/* _FloatN ends in "_", _FloatNx in "x" and bfloat16 in "b". */
static struct shape sized_float_type(struct mangling *m)
{
    struct shape width = mangling_operands(m, CODE("DF"), "#");
    return is_one_of(peek(m, 0), "_xb") ? shape_append(width, take_code(m, 1)) : reject(m);
}

static struct shape type(struct mangling *m)
{
    char first = peek(m, 0);
    if (first >= 'a' && is_one_of(first, "abcdefghijlmnopstvwxyz"))
        return complete(m, take_code(m, 1));
    if (first == 'S' && peek(m, 1) != 't')
        return mangling_substituted_type(m);
    if (first == 'D') {
        if (take_text(m, "DF"))
            return complete(m, sized_float_type(m));
        const struct production *builtin = mangling_match(m, builtin_types);
        if (builtin)
            return complete(m, mangling_production(m, builtin));
    }
    return mangling_remember(m, substitutable_type(m));
}

struct shape mangling_type(struct mangling *m)
{
    return mangling_descend(m, type);
}

struct shape mangling_conversion_type(struct mangling *m)
{
    bool was_in_conversion = m->in_conversion_type;
    m->in_conversion_type = true;
    struct shape shape = mangling_type(m);
    m->in_conversion_type = was_in_conversion;
    return shape;
}
