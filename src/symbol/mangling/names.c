/* <name> and its parts: scopes, substitutions, operators, constructors and closures. */
#include "symbol/mangling/parser.h"

struct shape mangling_source_name(struct mangling *m)
{
    return complete(m, mangling_identifier(m));
}

struct shape mangling_std(struct mangling *m)
{
    return complete(m, shape_of_identifier("std", 3));
}

struct shape mangling_member(struct mangling *m, struct shape scope, struct shape name)
{
    return shape_exists(scope) ? complete(m, shape_append(scope, name)) : name;
}

static struct shape abi_tags(struct mangling *m, struct shape name)
{
    while (take(m, 'B'))
        name = complete(m, shape_append(name, shape_append(CODE("B"), mangling_identifier(m))));
    return name;
}

struct shape mangling_substitution(struct mangling *m)
{
    if (peek(m, 0) == 'S' && is_one_of(peek(m, 1), "abdios")) {
        struct shape abbreviation = complete(m, take_code(m, 2));
        return peek(m, 0) == 'B' ? mangling_remember(m, abi_tags(m, abbreviation)) : abbreviation;
    }
    expect(m, 'S');
    size_t index = mangling_index(m, 36);
    return index < m->substitution_count ? m->substitutions[index] : reject(m);
}

/* Extends `module`, which may be absent, by the module names that follow. */
struct shape mangling_module(struct mangling *m, struct shape module)
{
    while (peek(m, 0) == 'W') {
        struct shape head = shape_append(take_code(m, peek(m, 1) == 'P' ? 2 : 1), module);
        module = mangling_remember(m, shape_as_module(mangling_operands(m, head, "s")));
    }
    return module;
}

struct shape mangling_operator_name(struct mangling *m, struct signature_hints *hints)
{
    if (take_text(m, "cv")) {
        bool was_unbound = m->unbound_parameters;
        if (hints) {
            /* The operator's own template arguments come after its type. */
            m->unbound_parameters = true;
            hints->never_returns_type = true;
        }
        struct shape type = mangling_conversion_type(m);
        m->unbound_parameters = was_unbound;
        return complete(m, shape_append(CODE("cv"), type));
    }
    if (looking_at(m, "li") || (peek(m, 0) == 'v' && is_digit(peek(m, 1))))
        return complete(m, mangling_operands(m, take_code(m, 2), "s"));
    return complete(m, mangling_operands(m, NO_SHAPE, "o"));
}

static struct shape closure_signature(struct mangling *m)
{
    bool was_unbound = m->unbound_parameters;
    m->unbound_parameters = true;
    struct shape shape = CODE("Ul");
    while (mangling_at_parameter_declaration(m))
        shape = mangling_operands(m, shape, "d");
    shape = mangling_optional_constraint(m, shape);
    while (more_before(m, 'E'))
        shape = mangling_optional_constraint(m, mangling_operands(m, shape, "t"));
    m->unbound_parameters = was_unbound;
    return shape;
}

static struct shape unnamed_type(struct mangling *m)
{
    if (take_text(m, "Ul"))
        return mangling_operands(m, closure_signature(m), "#_");
    return is_one_of(peek(m, 1), "tb") ? mangling_operands(m, take_code(m, 2), "#_") : reject(m);
}

static struct shape structor(struct mangling *m, struct signature_hints *hints)
{
    if (hints)
        hints->never_returns_type = true;
    if (looking_at(m, "CI") && is_digit(peek(m, 2))) {
        /* Which base the constructor is inherited from only tells equivalent symbols apart. */
        struct shape variant = take_code(m, 3);
        struct shape base = mangling_name(m, NULL);
        m->detail = shape_append(m->detail, base);
        return variant;
    }
    return is_digit(peek(m, 1)) ? take_code(m, 2) : reject(m);
}

static struct shape bare_name(struct mangling *m, bool scoped, struct signature_hints *hints)
{
    char first = peek(m, 0);
    if (is_digit(first))
        return mangling_source_name(m);
    if (first == 'U')
        return complete(m, unnamed_type(m));
    if (take_text(m, "DC"))
        return complete(m, mangling_operands(m, CODE("DC"), "*sE"));
    if (first == 'C' || first == 'D')
        return scoped ? structor(m, hints) : reject(m);
    return mangling_operator_name(m, hints);
}

static struct shape unqualified_name(struct mangling *m, struct shape scope, struct shape module,
                                     struct signature_hints *hints)
{
    module = mangling_module(m, module);
    bool is_friend = shape_exists(scope) && take(m, 'F');
    take(m, 'L'); /* internal linkage does not change which entity is meant */
    struct shape name = bare_name(m, shape_exists(scope), hints);
    if (shape_exists(module))
        name = complete(m, shape_append(module, name));
    name = abi_tags(m, name);
    return mangling_member(m, scope, is_friend ? shape_append(CODE("F"), name) : name);
}

/* Adds one component to `scope`. Sets *is_new unless it was itself an abbreviation. */
static struct shape extend_prefix(struct mangling *m, struct shape scope,
                                  struct signature_hints *hints, bool *is_new)
{
    char first = peek(m, 0);
    bool outermost = !shape_exists(scope);
    *is_new = true;
    if (first == 'I')
        return outermost ? reject(m) : mangling_specialise(m, scope, hints);
    if (hints)
        hints->is_template = false;
    if (outermost && first == 'T')
        return mangling_template_parameter(m);
    if (outermost && first == 'D' && is_one_of(peek(m, 1), "tT")) {
        *is_new = false; /* remembered as a type */
        return mangling_type(m);
    }
    if (first != 'S')
        return unqualified_name(m, scope, NO_SHAPE, hints);
    struct shape known = take_text(m, "St") ? mangling_std(m) : mangling_substitution(m);
    if (shape_is_module(known))
        return unqualified_name(m, scope, known, hints);
    *is_new = false;
    return outermost ? known : reject(m);
}

static struct shape nested_name(struct mangling *m, struct signature_hints *hints)
{
    const char *qualifiers = m->at;
    while (is_one_of(peek(m, 0), "rVKROH"))
        m->at++;
    if (hints && m->at != qualifiers)
        hints->qualifiers = code_since(m, qualifiers);

    struct shape name = NO_SHAPE;
    for (;;) {
        bool is_new;
        name = extend_prefix(m, name, hints, &is_new);
        take(m, 'M'); /* marks a data member whose initialiser holds a closure */
        if (!more_before(m, 'E'))
            return name;
        if (is_new)
            mangling_remember(m, name);
    }
}

/* Numbers the entities of one function that have the same name. */
static struct shape discriminated(struct mangling *m, struct shape entity)
{
    if (peek(m, 0) == '_' && is_digit(peek(m, 1)))
        return complete(m, shape_append(entity, take_code(m, 2)));
    if (looking_at(m, "__") && is_digit(peek(m, 2)))
        return complete(m, mangling_operands(m, entity, "__#_"));
    return entity;
}

static struct shape local_name(struct mangling *m, struct signature_hints *hints)
{
    struct shape function = mangling_operands(m, CODE("Z"), "cE");
    if (take(m, 's'))
        return discriminated(m, mangling_member(m, function, CODE("s")));
    if (peek(m, 0) == 'd' && (peek(m, 1) == '_' || is_digit(peek(m, 1))))
        function = mangling_operands(m, shape_append(function, take_code(m, 1)), "#_");
    return discriminated(m, mangling_member(m, function, mangling_name(m, hints)));
}

/* A name outside any scope but std, which is remembered before its template arguments. */
static struct shape unscoped_name(struct mangling *m, struct shape module,
                                  struct signature_hints *hints)
{
    struct shape scope = take_text(m, "St") ? mangling_std(m) : NO_SHAPE;
    if (peek(m, 0) == 'S')
        module = mangling_substitution(m);
    if (shape_exists(module) && !shape_is_module(module))
        return mangling_specialise(m, module, hints); /* it names a template instead */
    struct shape name = unqualified_name(m, scope, module, hints);
    return peek(m, 0) == 'I' ? mangling_specialise(m, mangling_remember(m, name), hints) : name;
}

/* A type that starts with a substitution. It is remembered only if more follows. */
struct shape mangling_substituted_type(struct mangling *m)
{
    struct shape known = mangling_substitution(m);
    if (shape_is_module(known) || (peek(m, 0) == 'I' && !m->in_conversion_type))
        return mangling_remember(m, unscoped_name(m, known, NULL));
    return known;
}

struct shape mangling_name(struct mangling *m, struct signature_hints *hints)
{
    if (m->depth == MANGLING_MAX_DEPTH)
        return reject(m);
    m->depth++;
    struct shape name = take(m, 'N')   ? nested_name(m, hints)
                        : take(m, 'Z') ? local_name(m, hints)
                                       : unscoped_name(m, NO_SHAPE, hints);
    m->depth--;
    return name;
}
