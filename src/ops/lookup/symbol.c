#include "ops/lookup/symbol.h"

#include "base/md5.h"
#include "symbol/name.h"

uint64_t pk_symbol_md5(pk_symbol symbol)
{
    return symbol.text ? md5_key(symbol_text(symbol)) : symbol.md5;
}

struct str strip_suffixes(struct suffix_rules rules, struct str name)
{
    if (rules.policy == PK_STRIP_NO_SUFFIXES)
        return name;
    if (rules.policy == PK_STRIP_ALL_SUFFIXES)
        return str_before(name, str_find(name, '.'));
    name = strip_clone_suffixes(name);
    return rules.keep_unique ? name : strip_unique_suffix(name);
}
