/* Tokens, and the interpreter of productions that are regular enough to be rows of a table. */
#include "symbol/mangling/parser.h"

/* Larger than any text or table that an index can refer to, and far from overflow. */
enum { MAX_INDEX = 1 << 26 };

void mangling_start(struct mangling *m, struct str text, struct shape_filter filter)
{
    /* The two tables are large, and are written before they are read. */
    memset(m, 0, offsetof(struct mangling, substitutions));
    m->at = text.data;
    m->end = text.data + text.size;
    m->filter = filter;
}

/*
 * Every cycle of the grammar passes through here or through mangling_name(), which bounds the
 * stack.
 */
struct shape mangling_descend(struct mangling *m, struct shape (*parse)(struct mangling *))
{
    if (m->depth == MANGLING_MAX_DEPTH || m->at == m->end)
        return reject(m);
    m->depth++;
    struct shape shape = parse(m);
    m->depth--;
    return shape;
}

/* A signed decimal number, which may be absent. */
struct shape mangling_number(struct mangling *m)
{
    const char *start = m->at;
    if (peek(m, 0) == 'n' && is_digit(peek(m, 1)))
        m->at++;
    while (is_digit(peek(m, 0)))
        m->at++;
    return code_since(m, start);
}

static size_t read_digits(struct mangling *m, unsigned radix)
{
    size_t value = 0;
    for (char c = peek(m, 0); is_digit(c) || (radix > 10 && c >= 'A' && c <= 'Z'); c = peek(m, 0)) {
        value = value * radix + (size_t)(is_digit(c) ? c - '0' : c - 'A' + 10);
        m->at++;
        if (value > MAX_INDEX)
            reject(m);
    }
    return value;
}

/* "_" is 0, "0_" is 1, and so on. */
size_t mangling_index(struct mangling *m, unsigned radix)
{
    if (take(m, '_'))
        return 0;
    size_t index = read_digits(m, radix) + 1;
    expect(m, '_');
    return index;
}

struct shape mangling_identifier(struct mangling *m)
{
    /* Compilers follow this with text of their own choosing. */
    static const char anonymous_namespace[] = "_GLOBAL__N";

    size_t length = read_digits(m, 10);
    if (length == 0 || length > (size_t)(m->end - m->at))
        return reject(m);
    const char *text = m->at;
    bool anonymous = length >= strlen(anonymous_namespace) && looking_at(m, anonymous_namespace);
    m->at += length;
    return shape_of_identifier(text, anonymous ? strlen(anonymous_namespace) : length);
}

/* Makes `shape` the next candidate for substitution. */
struct shape mangling_remember(struct mangling *m, struct shape shape)
{
    if (m->substitution_count == MANGLING_MAX_SUBSTITUTIONS)
        return reject(m);
    m->substitutions[m->substitution_count++] = shape;
    return shape;
}

static struct shape dimension(struct mangling *m)
{
    return is_digit(peek(m, 0)) || peek(m, 0) == '_' ? mangling_number(m) : mangling_expression(m);
}

static struct shape operator_code(struct mangling *m)
{
    return mangling_at_operator(m) ? take_code(m, 2) : reject(m);
}

static struct shape operand(struct mangling *m, char kind)
{
    switch (kind) {
    case 'a':
        return mangling_template_argument(m);
    case 'c':
        return mangling_encoding(m);
    case 'd':
        return mangling_parameter_declaration(m);
    case 'e':
        return mangling_expression(m);
    case 'n':
        return mangling_name(m, NULL);
    case 'o':
        return operator_code(m);
    case 'q':
        return mangling_cv_qualifiers(m);
    case 's':
        return mangling_source_name(m);
    case 't':
        return mangling_type(m);
    case 'x':
        return dimension(m);
    default:
        return mangling_number(m);
    }
}

/*
 * Appends to `head` the operands that follow, spelled one letter each: a template argument c
 * encoding d template parameter declaration e expression n name o operator q cv-qualifiers s source
 * name t type x dimension # number "E", "_" and "p" stand for themselves. "*tE" is any number of
 * types, up to an "E".
 */
struct shape mangling_operands(struct mangling *m, struct shape head, const char *operands)
{
    for (const char *kind = operands; *kind; kind++) {
        if (*kind == '*') {
            while (more_before(m, kind[2]))
                head = shape_append(head, operand(m, kind[1]));
            head = shape_append(head, NO_SHAPE);
            kind += 2;
        } else if (*kind == 'E' || *kind == '_' || *kind == 'p') {
            expect(m, *kind);
        } else {
            head = shape_append(head, operand(m, *kind));
        }
    }
    return head;
}

/* The first row whose code comes next, or NULL. An empty code ends the table. */
const struct production *mangling_match(const struct mangling *m, const struct production *table)
{
    char first = peek(m, 0);
    for (; table->code[0]; table++)
        if (table->code[0] == first && looking_at(m, table->code))
            return table;
    return NULL;
}

struct shape mangling_production(struct mangling *m, const struct production *production)
{
    if (!production)
        return reject(m);
    return mangling_operands(m, take_code(m, strlen(production->code)), production->operands);
}
