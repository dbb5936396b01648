/* The names that callers pass to look-ups. */
#ifndef OPS_LOOKUP_SYMBOL_H
#define OPS_LOOKUP_SYMBOL_H

#include "base/str.h"

#include "profkit/lookup_sample.h"

static inline struct str symbol_text(pk_symbol symbol)
{
    return (struct str){symbol.text, symbol.size};
}

static inline bool symbol_is_hottest(pk_symbol symbol)
{
    return symbol.text && !symbol.size;
}

struct suffix_rules {
    pk_suffix_policy policy;
    bool keep_unique; /* the profile may have names with .__uniq.N */
};

/* The name that a sample profile has for a function which the compiler has renamed. */
struct str strip_suffixes(struct suffix_rules rules, struct str name);

static inline pk_symbol symbol_stripped(struct suffix_rules rules, pk_symbol symbol)
{
    if (symbol.text)
        symbol.size = strip_suffixes(rules, symbol_text(symbol)).size;
    return symbol;
}

#endif
