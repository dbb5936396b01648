/* The suffixes that compilers append to the names of functions. */
#ifndef SYMBOL_NAME_SUFFIX_H
#define SYMBOL_NAME_SUFFIX_H

#include "base/str.h"

/* Cuts off a last suffix such as ".part.1", given as ".part.". */
static inline struct str strip_numbered(struct str name, struct str marker)
{
    size_t dot = str_find_last(name, '.');
    if (dot == name.size || !str_ends_with(str_before(name, dot + 1), marker))
        return name;
    return str_before(name, dot + 1 - marker.size);
}

/*
 * The function that this one is a copy or a part of. Compilers append these in the opposite order.
 */
static inline struct str strip_clone_suffixes(struct str name)
{
    return strip_numbered(strip_numbered(name, STR(".llvm.")), STR(".part."));
}

#endif
