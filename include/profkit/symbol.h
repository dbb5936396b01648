/* How a look-up names a function. Include <profkit.h>. */
#ifndef PROFKIT_SYMBOL_H
#define PROFKIT_SYMBOL_H

#include "sample.h"

#include <string.h>

/*
 * `size` bytes of borrowed `text` or, if that is NULL, the `md5` of a name.
 * A name that a sample profile hands out can be passed back as it is.
 */
typedef pk_sample_name pk_symbol;

static inline pk_symbol pk_named(const char *text)
{
    pk_symbol symbol = {text, strlen(text), 0};
    return symbol;
}

static inline pk_symbol pk_hashed(uint64_t md5)
{
    pk_symbol symbol = {NULL, 0, md5};
    return symbol;
}

/* The 64 bits of MD5 that stand for a name in profiles: LLVM's GUID. Safe on any thread. */
PK_API uint64_t pk_symbol_md5(pk_symbol symbol);

#endif
