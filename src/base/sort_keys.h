/* Keys that make sort_keyed() order fractions. */
#ifndef BASE_SORT_KEYS_H
#define BASE_SORT_KEYS_H

#include "base/common.h"

/* The larger the number, the smaller the key. */
static inline uint64_t falling_key(double number)
{
    uint64_t bits = load_u64(&number);
    return bits >> 63 ? bits : bits ^ (UINT64_MAX >> 1);
}

#endif
