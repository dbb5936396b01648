/*
 * What compilers put around a function's symbol in a profile: a file before the symbol, and
 * suffixes after it. The suffix rules differ on purpose. Each must give the name that one part of
 * LLVM gives, or a profile would not match the program.
 */
#ifndef SYMBOL_NAME_H
#define SYMBOL_NAME_H

#include "base/str.h"

/* A static function is "FILE;SYMBOL", or "FILE:SYMBOL" in front-end and older profiles. */
struct split_name {
    struct str file, symbol;
    char separator; /* 0 if the name has no file, and is all symbol */
};

struct split_name split_name(struct str name);

static inline struct str without_file_prefix(struct str name)
{
    return split_name(name).symbol;
}

/* The first field of the name that starts with "_Z", or else the whole name. For remapping. */
struct str mangled_part(struct str name);

/* -funique-internal-linkage-names appends this, and the MD5 of the file's name, to a symbol. */
#define UNIQUE_MARK STR(".__uniq.")

/* Where UNIQUE_MARK starts, or name.size. */
size_t find_unique_mark(struct str name);

static inline bool has_unique_mark(struct str name)
{
    return find_unique_mark(name) < name.size;
}

/* Cuts ".llvm.N" and ".part.N". Follows FunctionSamples::getCanonicalFnName. */
struct str strip_clone_suffixes(struct str name);
/* Cuts ".__uniq.N", which that function does next unless the profile has such names. */
struct str strip_unique_suffix(struct str name);
/* Also cuts the suffixes of coroutines, split functions and GCC's clones, as llvm-profgen does. */
struct str strip_symbol_suffixes(struct str name);
/* Cuts at the first dot, but keeps ".__uniq.N". Follows InstrProfSymtab::getCanonicalName. */
struct str strip_data_suffixes(struct str name);

#endif
