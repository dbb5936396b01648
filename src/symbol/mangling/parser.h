/*
 * The parser of Itanium C++ ABI manglings, private to this directory. Grammar:
 * https://itanium-cxx-abi.github.io/cxx-abi/abi.html#mangling Each function consumes one production
 * and returns its shape. Failure is sticky and moves to the end of the text, where every loop
 * stops, so callers test it once. Nothing backtracks.
 */
#ifndef SYMBOL_MANGLING_PARSER_H
#define SYMBOL_MANGLING_PARSER_H

#include "base/str.h"
#include "symbol/mangling/shape.h"

enum {
    MANGLING_MAX_DEPTH = 512,
    MANGLING_MAX_SUBSTITUTIONS = 2048,
    MANGLING_MAX_TEMPLATE_ARGUMENTS = 512,
};

/* Sees each complete name, type and encoding, and returns the shape that stands for it. */
struct shape_filter {
    struct shape (*apply)(void *context, struct shape shape);
    void *context;
};

struct mangling {
    const char *at, *end;
    struct shape_filter filter;
    /*
     * What tells apart symbols that count as equivalent: thunk offsets, and where a template
     * parameter stood in place of its argument.
     */
    struct shape detail;
    bool failed;
    bool in_conversion_type; /* "I" after a type opens the operator's arguments, not the type's */
    bool unbound_parameters; /* template parameters have no arguments yet and stand as written */
    unsigned depth;
    size_t substitution_count;
    size_t first_argument, end_argument; /* those of the innermost encoding */
    struct shape substitutions[MANGLING_MAX_SUBSTITUTIONS];
    struct shape arguments[MANGLING_MAX_TEMPLATE_ARGUMENTS];
};

/* What the name of an encoding says about the signature that follows it. */
struct signature_hints {
    struct shape qualifiers;
    bool is_template;
    bool never_returns_type; /* a constructor, destructor or conversion */
};

/* A regular production: its code, then operands as mangling_operands() spells them. */
struct production {
    char code[4];
    char operands[8];
};

#define CODE(literal) shape_of_code(literal, sizeof(literal) - 1)

/* For a literal set this unrolls, which beats a call of strchr(). */
static ALWAYS_INLINE bool is_one_of(char c, const char *set)
{
    bool found = false;
#pragma GCC unroll 32
    for (size_t i = 0; i < strlen(set); i++)
        found |= set[i] == c;
    return found;
}

static inline char peek(const struct mangling *m, size_t ahead)
{
    return (size_t)(m->end - m->at) > ahead ? m->at[ahead] : '\0';
}

static inline bool take(struct mangling *m, char c)
{
    if (m->at == m->end || *m->at != c)
        return false;
    m->at++;
    return true;
}

static inline bool looking_at(const struct mangling *m, const char *text)
{
    size_t length = strlen(text);
    return (size_t)(m->end - m->at) >= length && memcmp(m->at, text, length) == 0;
}

static inline bool take_text(struct mangling *m, const char *text)
{
    if (!looking_at(m, text))
        return false;
    m->at += strlen(text);
    return true;
}

static inline struct shape reject(struct mangling *m)
{
    m->failed = true;
    m->at = m->end;
    return NO_SHAPE;
}

static inline void expect(struct mangling *m, char c)
{
    if (!take(m, c))
        reject(m);
}

/* The condition of a loop over a list that `terminator` ends. */
static inline bool more_before(struct mangling *m, char terminator)
{
    return !take(m, terminator) && !m->failed;
}

static inline struct shape code_since(const struct mangling *m, const char *start)
{
    return shape_of_code(start, (size_t)(m->at - start));
}

/* Consumes `length` characters that the caller has peeked at. */
static inline struct shape take_code(struct mangling *m, size_t length)
{
    m->at += length;
    return code_since(m, m->at - length);
}

static inline struct shape complete(struct mangling *m, struct shape shape)
{
    return m->failed ? shape : m->filter.apply(m->filter.context, shape);
}

static inline bool parsed_whole(const struct mangling *m)
{
    return !m->failed && m->at == m->end;
}

/* parser.c */
void mangling_start(struct mangling *m, struct str text, struct shape_filter filter);
struct shape mangling_descend(struct mangling *m, struct shape (*parse)(struct mangling *));
struct shape mangling_number(struct mangling *m);
size_t mangling_index(struct mangling *m, unsigned radix);
struct shape mangling_identifier(struct mangling *m);
struct shape mangling_remember(struct mangling *m, struct shape shape);
struct shape mangling_operands(struct mangling *m, struct shape head, const char *operands);
const struct production *mangling_match(const struct mangling *m, const struct production *table);
struct shape mangling_production(struct mangling *m, const struct production *production);

/* names.c. `hints` is NULL unless the name is that of an encoding. */
struct shape mangling_name(struct mangling *m, struct signature_hints *hints);
struct shape mangling_source_name(struct mangling *m);
struct shape mangling_operator_name(struct mangling *m, struct signature_hints *hints);
struct shape mangling_substitution(struct mangling *m);
struct shape mangling_substituted_type(struct mangling *m);
struct shape mangling_module(struct mangling *m, struct shape module);
struct shape mangling_std(struct mangling *m);
struct shape mangling_member(struct mangling *m, struct shape scope, struct shape name);

/* templates.c */
struct shape mangling_specialise(struct mangling *m, struct shape name,
                                 struct signature_hints *hints);
struct shape mangling_template_argument(struct mangling *m);
struct shape mangling_template_parameter(struct mangling *m);
bool mangling_at_parameter_declaration(const struct mangling *m);
struct shape mangling_parameter_declaration(struct mangling *m);
struct shape mangling_optional_constraint(struct mangling *m, struct shape head);

/* types.c */
struct shape mangling_type(struct mangling *m);
struct shape mangling_conversion_type(struct mangling *m);
struct shape mangling_cv_qualifiers(struct mangling *m);

/* expressions.c */
struct shape mangling_expression(struct mangling *m);
bool mangling_at_operator(const struct mangling *m);

/* encodings.c */
struct shape mangling_encoding(struct mangling *m);
struct shape mangling_symbol(struct mangling *m);

#endif
