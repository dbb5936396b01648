/* Remapping rules, and the key that a symbol has under them. */
#ifndef SYMBOL_MANGLING_RULES_H
#define SYMBOL_MANGLING_RULES_H

#include "base/error.h"
#include "base/str.h"
#include "symbol/mangling/shape.h"

/* {0} has no rules. */
struct mangling_rules {
    struct shape_map replaced; /* to an index into `replacements` */
    VEC(struct shape) replacements;
};

/* Reads "name|type|encoding FRAGMENT FRAGMENT" lines. Errors give the line. */
MUST_USE pk_error *mangling_rules_parse(struct mangling_rules *rules, struct str text);
void mangling_rules_free(struct mangling_rules *rules);

struct symbol_key {
    struct shape loose;  /* equal for equivalent symbols */
    struct shape strict; /* also tells apart the thunks and overloads that `loose` joins */
};

/* Allocates nothing. A symbol that does not parse is equivalent only to itself. */
struct symbol_key mangling_key(const struct mangling_rules *rules, struct str name);

#endif
